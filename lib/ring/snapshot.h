/* A sample's record as the unwinder takes it. */
#pragma once

#include "ring/record.h"
#include "unwind/unwinder.h"

/* The snapshot borrows from @record, which has a user context. */
void record_snapshot(const struct sample_record *record, struct snapshot *ret);

/* How far below the top of the thread's own stack @walk reached, after leaving another. */
uint64_t record_own_stack_depth(const struct sample_record *record,
				const struct unwind_result *walk);
