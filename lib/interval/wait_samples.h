/* Makes off-cpu samples of the time that threads have waited, each with its label "wait". */
#pragma once

#include "interval/wait_kind.h"
#include "profile/live_table.h"

enum {
	N_WAIT_MEMOS = 1024
};

/* Zeroed but for the table, it is ready. */
struct wait_samples {
	struct live_table *live;
	struct wait_memo {
		uint64_t key, value;
	} kinds[N_WAIT_MEMOS], labels[N_WAIT_MEMOS];
};

/* A stretch of one wait. */
struct wait_slice {
	struct stack_and_labels where;
	unsigned flags; /* enum wait_flag */
	int64_t age_ns; /* of the wait, as the stretch began */
	int64_t time_ns;
	uint64_t weight_ns;
	uint64_t period_ns; /* of its event */
	uint32_t count;
	uint16_t cpu;
};

enum wait_kind wait_samples_kind(struct wait_samples *samples, uint32_t stack, unsigned flags,
				 int64_t age_ns);

int wait_samples_add(struct wait_samples *samples, const struct wait_slice *slice);
