/* How a client's thread has the draining thread catch up, and gets the status from it. */
#pragma once

#include <pthread.h>

#include "base/macro.h"

struct mailbox {
	pthread_mutex_t lock;
	pthread_cond_t answered;
	int notify_fd;
	int64_t oldest_question_ns; /* CLOCK_BOOTTIME; 0 if nobody waits */
	int64_t answered_ns;
	char *status;
};

void mailbox_init(struct mailbox *mailbox, int notify_fd);

/* Waits until every sample so far is in the history. Returns the status as JSON, to free, or NULL.
 */
char *mailbox_ask(struct mailbox *mailbox);

/* The time of the oldest question that waits, or 0. */
int64_t mailbox_question(struct mailbox *mailbox);

/* Takes @status, and answers the questions up to @until_ns. */
void mailbox_answer(struct mailbox *mailbox, int64_t until_ns, char *status);
