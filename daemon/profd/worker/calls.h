/* Answers the calls on one connection: see profd-protocol(7). */
#pragma once

#include <semaphore.h>

#include "profd/worker/mailbox.h"
#include "store/history.h"

struct service {
	struct mailbox *mailbox;
	struct history *history;
	sem_t query_turns[2]; /* by whether the caller sees everything, so that others cannot starve
				 those who do */
};

struct caller {
	int fd;
	uid_t uid;
	bool sees_everything;
};

void service_init(struct service *service, struct mailbox *mailbox, struct history *history);

/* Returns when the caller hangs up, stalls or breaks the protocol. */
void calls_serve(struct service *service, const struct caller *caller);

/* @error is an RPC_ERROR_. */
PRINTF(3) void calls_refuse(int fd, const char *error, const char *format, ...);
