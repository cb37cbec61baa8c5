/* From a reader's reply to stacks and labels in the live table. */
#pragma once

#include "pipeline/unwinding.h"

/* The goroutines that wait in one place. */
struct parked_sum {
	struct stack_and_labels where;
	double n_goroutines; /* an estimate, if only some were chosen */
	bool is_idle;
	double held_ns; /* counted, but in no sample yet */
	int64_t time_ns;
};

/* Zeroed, it is empty. */
struct parked {
	ARRAY(struct parked_sum) sums;
	uint32_t n_chosen;
	uint64_t period_ns; /* of its samples: that of the threads' waits, whose lot they share */
};

/* Forgets where the goroutines are, but not what has been counted. */
void parked_clear(struct parked *parked);

/*
 * Fills the cleared @parked from @reply, which is foreign bytes. @labels are those of any sample of
 * @process. -EAGAIN if its binary is not at hand; -EBADMSG or -ENOMEM. It then has no goroutines.
 */
int parked_learn(struct parked *parked, struct reader reply, struct unwinding *unwinding,
		 struct process *process, uint32_t labels, int64_t now_ns);

/* Adds samples for the time from @start_ns to @end_ns. Those of the idle wait for a flush. */
void parked_count(struct parked *parked, struct live_table *live, int64_t start_ns, int64_t end_ns);

void parked_flush(struct parked *parked, struct live_table *live);
