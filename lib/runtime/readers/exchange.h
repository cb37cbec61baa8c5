/*
 * One round of questions to a reader, which is started first if need be. It runs on a job's thread,
 * and ends within seconds whatever the reader does.
 */
#pragma once

#include "managed/protocol.h"
#include "proc/host.h"

/* Before it runs, its owner sets all but the results. */
struct exchange {
	struct host *host;
	struct lineage lineage;
	int fd; /* the reader's socket; or -1, as it is after any failure */
	struct questions_head head;
	ARRAY(struct question) questions;

	int err;
	int64_t duration_ns;
	struct answers_head last; /* but with the number of all the answers, which may be too few */
	byte_array answers;
};

void exchange_run(struct exchange *exchange);

/* The reader ends when its socket is closed. */
void exchange_close(struct exchange *exchange);
