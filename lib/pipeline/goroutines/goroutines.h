/*
 * A parked goroutine has no thread, so no event shows its wait. About once a second a reader looks
 * at those of each Go process that has run, and they count as off-cpu since the look before.
 *
 * One look goes on at a time, and all share one allowance. With many processes, each gets fewer.
 */
#pragma once

#include "pipeline/unwinding.h"

/* Zeroed but for the first four fields, it is ready. */
struct goroutines {
	const struct compiler_context *pipeline;
	struct unwinding *unwinding;
	bool is_on;
	bool is_coarse;		      /* the threads are looked at too, and not traced */
	struct go_process *processes; /* the one looked at longest ago first */
	size_t n_processes;
	bool is_looking;
	int64_t next_turn_ns;
	int64_t repaid_ns; /* when the looks so far will have been made up for */
};

/* A sample with @labels has shown @process in a Go binary whose list is at @list_address. */
void goroutines_see(struct goroutines *goroutines, struct process *process, uint64_t list_address,
		    uint32_t labels);

void goroutines_advance(struct goroutines *goroutines);

/* When it wants to advance again, or INT64_MAX. */
int64_t goroutines_deadline_ns(const struct goroutines *goroutines);

/* Every few seconds: adds the waits of the idle, and of the processes that have not run. */
void goroutines_flush(struct goroutines *goroutines);

/* As live_move(), for all the ids that it keeps. */
void goroutines_move(struct goroutines *goroutines, struct importer *importer);
