/* How a client's thread has the draining thread catch up, and gets the status from it. */
#pragma once

#include <pthread.h>

#include "base/macro.h"

struct catch_up {
	pthread_mutex_t lock;
	pthread_cond_t answered;
	int notify_fd;
	int64_t oldest_question_ns;   /* CLOCK_BOOTTIME; 0 if nobody waits */
	int64_t measures_question_ns; /* the oldest of those that need the measures too */
	int64_t answered_ns;
	char *status;
};

void catch_up_init(struct catch_up *catch_up, int notify_fd);

/*
 * Waits until every sample so far is in the history, and with @needs_measures a fresh reading of
 * those. Returns the status as JSON, to free, or NULL.
 */
char *catch_up_ask(struct catch_up *catch_up, bool needs_measures);

/* The time of the oldest question that waits, or 0. */
int64_t catch_up_question(struct catch_up *catch_up);
int64_t catch_up_measures_question(struct catch_up *catch_up);

/* Takes @status, and answers the questions up to @until_ns. */
void catch_up_answer(struct catch_up *catch_up, int64_t until_ns, char *status);
