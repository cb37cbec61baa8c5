/* Answers the calls on one connection: see profd-protocol(7). */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "profd/worker/server/catch_up.h"
#include "store/history.h"

struct service {
	struct catch_up *catch_up;
	struct history *history;
	int64_t call_limit_ns; /* to send a whole call */
	int64_t query_limit_ns;
	int64_t reply_limit_ns;
	/* By whether the caller sees everything, so that others cannot starve those who do. */
	sem_t query_turns[2];
	pthread_mutex_t lock;
	_Atomic uint64_t copy_bytes; /* that the worker holds beside its resident memory */
	uint64_t promised_bytes;     /* to the queries that are running */
};

struct caller {
	int fd;
	uid_t uid;
	bool sees_everything;
};

void service_init(struct service *service, struct catch_up *catch_up, struct history *history);

/* Returns when the caller hangs up, stalls or breaks the protocol. */
void methods_serve(struct service *service, const struct caller *caller);

/* Tells a new connection that there is no room for it. It never blocks. */
void methods_turn_away(int fd, const char *message);
