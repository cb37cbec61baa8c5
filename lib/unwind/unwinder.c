#include "unwind/unwinder.h"

#include "unwind/elfutils/stacktrace_compat.h"
#include "unwind/walk.h"

struct unwinder {
	struct tracker *tracker;
	struct rule_cache rules;
	struct leaps leaps;
	struct stepper_state states[MAX_RUNTIME_ID + 1];
	struct unwound_frame frames[MAX_FRAMES];
	struct unwound_frame reference[MAX_FRAMES];
};

struct unwinder *unwinder_new(volatile uint64_t *busy_tag)
{
	CLEANUP(unwinder_free) struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
	if (!unwinder)
		return NULL;
	unwinder->tracker = tracker_new(busy_tag);
	if (!unwinder->tracker || rule_cache_init(&unwinder->rules, unwinder->tracker) < 0)
		return NULL;
	return TAKE(unwinder);
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	rule_cache_release(&unwinder->rules);
	tracker_free(unwinder->tracker);
	free(unwinder);
}

void unwinder_number(struct unwinder *unwinder, struct unwind_table *table)
{
	rule_cache_number(&unwinder->rules, table);
}

/* Its cached rules need no removal: no other table will get its serial number. */
void unwinder_forget(struct unwinder *unwinder, const struct unwind_table *table)
{
	tracker_forget(unwinder->tracker, table);
}

static void begin_walk(struct walk *walk, struct unwinder *unwinder,
		       const struct snapshot *snapshot, const struct code_map *code,
		       struct unwound_frame *frames)
{
	const struct architecture *architecture = snapshot->architecture;
	*walk = (struct walk){ .snapshot = snapshot,
			       .code = code,
			       .rules = &unwinder->rules,
			       .stack = { .snapshot = snapshot },
			       .frames = frames,
			       .leaps = &unwinder->leaps,
			       .states = unwinder->states,
			       .frame = { .pc = snapshot->registers[architecture->pc],
					  .sp = snapshot->registers[architecture->sp],
					  .is_return = snapshot->in_system_call,
					  .known = UINT64_MAX } };
	unwinder->leaps.n = 0;
	memcpy(walk->frame.values, snapshot->registers,
	       architecture->n_registers * sizeof(*snapshot->registers));
}

/* The tracker may stop early, for it cannot read below the stack pointer or on a second stack. */
static bool agrees(const struct walk *ours, const struct walk *reference)
{
	if (ours->n_frames < reference->n_frames ||
	    (reference->stop == UNWIND_COMPLETE &&
	     (ours->stop != UNWIND_COMPLETE || ours->n_frames != reference->n_frames)))
		return false;
	for (size_t i = 0; i < reference->n_frames; i++)
		if (ours->frames[i].address != reference->frames[i].address ||
		    ours->frames[i].owner != reference->frames[i].owner)
			return false;
	return true;
}

int unwind(struct unwinder *unwinder, enum unwind_mode mode, const struct snapshot *snapshot,
	   const struct code_map *code, struct unwind_result *ret)
{
	struct walk ours, reference, *chosen = &ours;
	enum unwind_comparison comparison = COMPARISON_NONE;
	if (mode != UNWIND_LIBDWFL) {
		begin_walk(&ours, unwinder, snapshot, code, unwinder->frames);
		walk_by_rules(&ours);
		if (ours.is_pending)
			return -EAGAIN;
	}
	if (mode != UNWIND_FAST || ours.needs_tracker) {
		begin_walk(&reference, unwinder, snapshot, code, unwinder->reference);
		walk_by_tracker(&reference, unwinder->tracker);
		if (reference.is_pending)
			return -EAGAIN;
		if (mode == UNWIND_LIBDWFL ||
		    (ours.needs_tracker && reference.n_frames > ours.n_frames))
			chosen = &reference;
		else if (mode == UNWIND_VERIFY)
			comparison = agrees(&ours, &reference) ? COMPARISON_AGREED
							       : COMPARISON_DISAGREED;
	}
	*ret = (struct unwind_result){
		.frames = chosen->frames,
		.n_frames = chosen->n_frames,
		.stop = chosen->stop,
		.comparison = comparison,
		.stack_bytes_used = chosen->stack.bytes_used,
		.missed_address =
			chosen->stop == UNWIND_COMPLETE ? 0 : chosen->stack.missed_address,
		.wants_more_stack = chosen->stop != UNWIND_COMPLETE &&
				    chosen->stack.failure == UNWIND_STACK_SHORT,
	};
	return 0;
}

void unwinder_set_note(struct unwinder *unwinder, const struct unwound_frame *frame, uint64_t note)
{
	struct cached_rule *entry =
		frame->key ? rule_cache_peek(&unwinder->rules, frame->key) : NULL;
	if (entry)
		entry->note = note;
}

uint64_t unwinder_rule_misses(const struct unwinder *unwinder)
{
	return unwinder->rules.n_misses;
}

const char *unwind_mode_name(enum unwind_mode mode)
{
	static const char *const names[N_UNWIND_MODES] = { "fast", "libdwfl", "verify" };
	return names[mode];
}

const char *unwind_stop_name(enum unwind_stop stop)
{
	static const char *const names[N_UNWIND_STOPS] = {
		[UNWIND_COMPLETE] = "complete",	   [UNWIND_STACK_SHORT] = "stack-short",
		[UNWIND_NO_RULE] = "no-rule",	   [UNWIND_NO_MAPPING] = "no-mapping",
		[UNWIND_NO_FILE] = "no-file",	   [UNWIND_UNREADABLE] = "unreadable-stack",
		[UNWIND_TOO_DEEP] = "too-deep",	   [UNWIND_BAD_RULE] = "bad-rule",
		[UNWIND_FROZEN] = "frozen-frames", [UNWIND_UNREAD] = "memory-unread",
	};
	return names[stop];
}

const char *unwind_elfutils_version(void)
{
	return dwfl_version(NULL);
}

bool unwind_has_real_tracker(void)
{
	return HAS_REAL_TRACKER;
}
