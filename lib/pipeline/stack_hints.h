/* Teaches the BPF program how much of a process's stacks of unknown size is worth copying. */
#pragma once

#include "abi/record.h"
#include "unwind/unwinder.h"

/* Zeroed but for the first field, it is ready. */
struct stack_hints {
	struct stack_hint *shared;     /* the BPF program's */
	uint32_t needs[N_STACK_HINTS]; /* behind each of those */
};

/* @user is the walk of @record, one of whose stacks had no known top. */
void stack_hints_update(struct stack_hints *hints, const struct sample_record *record,
			const struct unwind_result *user);
