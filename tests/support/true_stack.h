/*
 * Single-steps a program, keeps its true stack by watching calls and returns, and compares the
 * unwinder with that at every step.
 */
#pragma once

#include "object/arm64_instruction.h"
#include "tracee.h"

enum {
	MAX_CALLS = 256,
	MAX_REPORTS = 10,
	MAX_STEPS = 1000000,
};

struct true_stack {
	struct {
		uint64_t return_address, slot;
	} calls[MAX_CALLS];
	size_t n;
	bool is_leaving;		/* several frames at once, and it has yet to land */
	uint64_t promise, promise_slot; /* see is_returning_into() */
};

struct tally {
	unsigned steps, complete, wrong, compared, disagreed;
};

static inline void add_call(struct true_stack *truth, uint64_t return_address, uint64_t slot)
{
	if (truth->n == MAX_CALLS)
		abort();
	truth->calls[truth->n].return_address = return_address;
	truth->calls[truth->n++].slot = slot;
}

/* Here a call's slot is the stack pointer that it was made with. */
static inline void follow_arm64_step(struct true_stack *truth, const struct tracee *tracee,
				     uint64_t old_pc, uint64_t pc, uint64_t sp)
{
	uint32_t instruction = 0;
	tracee_read(tracee, old_pc, &instruction, sizeof(instruction));
	/* QEMU's step over a system call takes in the next instruction. */
	if (instruction == ARM64_SYSTEM_CALL && pc != old_pc + sizeof(instruction))
		tracee_read(tracee, old_pc += sizeof(instruction), &instruction,
			    sizeof(instruction));
	for (; truth->n && truth->calls[truth->n - 1].slot < sp; truth->n--)
		truth->is_leaving = true;
	if (arm64_is_call(instruction)) {
		add_call(truth, old_pc + sizeof(instruction), sp);
	} else if (truth->n &&
		   (arm64_is_return(instruction) || arm64_is_indirect_jump(instruction))) {
		truth->n -= truth->is_leaving || truth->calls[truth->n - 1].return_address == pc;
		truth->is_leaving = false;
	}
}

static inline void follow_step(struct true_stack *truth, const struct tracee *tracee,
			       const struct snapshot *before, const struct snapshot *after)
{
	const struct architecture *machine = after->architecture;
	uint64_t sp = after->registers[machine->sp], old_pc = before->registers[machine->pc],
		 top = 0;
	if (tracee->debugger)
		return follow_arm64_step(truth, tracee, old_pc, after->registers[machine->pc], sp);
	while (truth->n && truth->calls[truth->n - 1].slot < sp)
		truth->n--;
	tracee_read(tracee, sp, &top, machine->word_size);
	if (sp == before->registers[machine->sp] - machine->word_size && top > old_pc &&
	    top - old_pc < 16 && after->registers[machine->pc] - old_pc > top - old_pc)
		add_call(truth, top, sp);
}

static inline bool is_true(const struct unwind_result *result, const struct true_stack *truth)
{
	if (result->n_frames > truth->n + 1 ||
	    (result->stop == UNWIND_COMPLETE && result->n_frames != truth->n + 1))
		return false;
	for (size_t i = 1; i < result->n_frames; i++) {
		const struct tracee_code *code = result->frames[i].owner;
		if (!code || result->frames[i].address + code->region.bias + 1 !=
				     truth->calls[truth->n - i].return_address)
			return false;
	}
	return true;
}

/*
 * setcontext ends by pushing an address and returning to it, and from then on looks as if it had
 * been called from there. Notes that address, so that the thread can be held to it.
 */
static inline bool is_returning_into(const struct unwind_result *result, struct true_stack *truth)
{
	struct unwind_result rest = *result;
	rest.frames++;
	if (rest.n_frames-- < 2 || !rest.frames->owner || !is_true(&rest, truth))
		return false;
	const struct tracee_code *code = rest.frames->owner;
	truth->promise = rest.frames->address + code->region.bias + 1;
	truth->promise_slot = result->frames->sp;
	return true;
}

static inline bool breaks_promise(struct true_stack *truth, const struct snapshot *now)
{
	const struct architecture *machine = now->architecture;
	if (!truth->promise || now->registers[machine->sp] == truth->promise_slot)
		return false;
	bool is_broken = now->registers[machine->pc] != truth->promise;
	truth->promise = 0;
	return is_broken;
}

static inline void trust(struct true_stack *truth, const struct unwind_result *result,
			 size_t pushed_bytes)
{
	for (size_t i = result->n_frames - 1; i > 0; i--) {
		const struct tracee_code *code = result->frames[i].owner;
		add_call(truth, result->frames[i].address + code->region.bias + 1,
			 result->frames[i].sp - pushed_bytes);
	}
}

static inline void report(const char *fault, const struct unwind_result *result,
			  const struct true_stack *truth)
{
	const struct tracee_code *code = result->frames[0].owner;
	fprintf(stderr, "%s at %s+%#lx: %zu frames of %zu, %s\n", fault, code ? code->name : "",
		result->frames[0].address, result->n_frames, truth->n + 1,
		unwind_stop_name(result->stop));
}

/*
 * From where @tracee is stopped to its end. The stack that it starts with is taken on trust.
 * @on_load, which may be NULL, is called when new code has been loaded.
 */
static inline struct tally step_to_end(struct tracee *tracee, enum unwind_mode mode,
				       void (*on_load)(struct tracee *))
{
	static uint8_t stack[TRACEE_MAX_STACK];
	uint64_t busy_tag;
	CLEANUP(unwinder_free) struct unwinder *unwinder = unwinder_new(&busy_tag);
	struct true_stack truth = { 0 };
	struct tally tally = { 0 };

	for (struct snapshot now = tracee_snapshot(tracee, stack);;) {
		struct code_region region;
		if (tracee_find_code(tracee, now.registers[now.architecture->pc], &region) ==
		    REGION_UNMAPPED) {
			tracee_load_code(tracee);
			if (on_load)
				on_load(tracee);
		}

		struct unwind_result result;
		if (unwind(unwinder, mode, &now,
			   &(struct code_map){ tracee_find_code, .context = tracee }, &result) < 0)
			abort();
		if (!tally.steps++)
			trust(&truth, &result, now.architecture->frameless.offset);
		tally.complete += result.stop == UNWIND_COMPLETE;
		tally.compared += result.comparison != COMPARISON_NONE;
		if (result.comparison == COMPARISON_DISAGREED && tally.disagreed++ < MAX_REPORTS)
			report("disagreed", &result, &truth);
		/* On i386, _start calls a few bytes within itself, and its table rightly ignores
		 * that. */
		bool is_in_start =
			result.n_frames == 1 && truth.n == 1 && now.architecture->word_size == 4;
		bool is_wrong = breaks_promise(&truth, &now) ||
				!(is_in_start || is_true(&result, &truth) ||
				  (!tracee->debugger && is_returning_into(&result, &truth)));
		if (is_wrong && tally.wrong++ < MAX_REPORTS)
			report("wrong", &result, &truth);

		if (tally.steps > MAX_STEPS) {
			report("endless", &result, &truth);
			abort();
		}
		if (!tracee->step(tracee))
			return tally;
		struct snapshot before = now;
		now = tracee_snapshot(tracee, stack);
		follow_step(&truth, tracee, &before, &now);
	}
}
