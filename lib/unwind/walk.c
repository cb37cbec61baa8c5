/* The walk by cached rules. */
#include "unwind/walk.h"

#include "unwind/guess.h"

enum region_status walk_find_region(struct walk *walk, uint64_t runtime_address,
				    const struct code_region **ret)
{
	size_t index = walk->n_regions_found++ % N_RECENT_REGIONS;
	struct code_region *region = &walk->recent[index];
	*region = CODE_REGION_EMPTY;
	enum region_status status = walk->code->find(walk->code->context, runtime_address, region);
	if (status == REGION_FOUND && region->table->architecture != walk->snapshot->architecture)
		status = REGION_NO_FILE;
	if (status != REGION_FOUND)
		region->table = NULL;
	walk->is_pending |= status == REGION_PENDING;
	walk->recent_status[index] = status;
	*ret = region;
	return status;
}

bool walk_returns_to_own_start(const struct walk *walk, const struct site *site)
{
	const struct unwound_frame *last =
		walk->n_frames ? &walk->frames[walk->n_frames - 1] : NULL;
	uint64_t start;
	return last && last->has_table && last->owner == site->region->owner &&
	       unwind_table_function(site->region->table, last->address, &start) &&
	       start == walk->frame.pc - site->region->bias;
}

/* Whether the current frame's address lay in the frame that has just been left. */
static bool came_from_frame(const struct walk *walk)
{
	const struct snapshot *snapshot = walk->snapshot;
	const struct architecture *architecture = snapshot->architecture;
	const struct frame_state *frame = &walk->frame;
	uint64_t depth = walk->return_depth ?: (uint64_t)architecture->frameless.offset, pc;
	/* A rule program notes where it found the address, and the tracker does not. */
	uint64_t address = frame->on_stack & register_bit(architecture->pc)
				   ? frame->values[architecture->pc]
				   : frame->sp - depth;
	return address >= walk->frames[walk->n_frames - 1].sp && address < frame->sp &&
	       stack_peek(snapshot, address, &pc) && (pc & ~snapshot->signature_mask) == frame->pc;
}

bool walk_is_looping(struct walk *walk)
{
	const struct frame_state *frame = &walk->frame;
	struct leap leap = { frame->pc, frame->sp };
	if (frame->sp > walk->frames[walk->n_frames - 1].sp && frame->is_return) {
		if (came_from_frame(walk))
			return false;
		/* An address that is taken from elsewhere could be taken again, all the way up. */
		leap.sp = 0;
	}
	struct leaps *leaps = walk->leaps;
	if (!leaps->n)
		leaps->n_frames_before = walk->n_frames;
	size_t i = 0;
	while (i < leaps->n && (leaps->targets[i].pc != leap.pc || leaps->targets[i].sp != leap.sp))
		i++;
	if (i == leaps->n && i < MAX_LEAPS) {
		leaps->targets[leaps->n++] = leap;
		return false;
	}
	walk->n_frames = leaps->n_frames_before;
	walk->stop = i == MAX_LEAPS ? UNWIND_TOO_DEEP : UNWIND_BAD_RULE;
	return true;
}

static bool step_in_runtime(struct walk *walk, const struct site *site)
{
	const struct rule *rule = &site->entry->rule;
	if (LIKELY(rule->kind == RULE_OFFSET))
		return step_by_offset(&walk->frame, &walk->stack, rule);
	if (rule->kind == RULE_WIDE)
		return step_by_inferred(&walk->frame, &walk->stack, rule);

	const struct stepper *stepper = site->region->table->stepper;
	struct stepper_state *state = &walk->states[stepper->runtime];
	const struct snapshot *snapshot = walk->snapshot;
	if (!(walk->begun_states >> stepper->runtime & 1))
		stepper->begin(state,
			       snapshot->find_section
				       ? snapshot->find_section(snapshot->record, stepper->section)
				       : (struct reader){ 0 });
	walk->begun_states |= 1U << stepper->runtime;
	enum stepper_result result =
		stepper->step(state, &walk->frame, &walk->stack, rule, site->region);
	if (result == STEPPER_AT_ROOT)
		walk->stack.failure = UNWIND_COMPLETE;
	return result == STEPPER_AT_CALLER;
}

static enum unwind_step step_without_fp(struct walk *walk, const struct site *site)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	unsigned fp = architecture->fp;
	bool is_lost = site->entry->rule.base_register == fp && !(walk->frame.known >> fp & 1);
	return is_lost && architecture->search_for_frame(walk, site) ? STEP_FRAME_POINTER
								     : STEP_NONE;
}

static inline __attribute__((always_inline)) enum unwind_step step_placed(struct walk *walk,
									  const struct site *site)
{
	struct frame_state *frame = &walk->frame;
	struct stack_reader *stack = &walk->stack;
	if (!site->entry)
		return guess_in_compiled(walk);
	const struct rule *rule = &site->entry->rule;
	if (LIKELY(rule->kind == RULE_OFFSET && rule->source == RULE_FROM_CFI))
		return step_by_offset(frame, stack, rule) ? STEP_RULE : step_without_fp(walk, site);
	if (rule->source == RULE_FROM_RUNTIME)
		return step_in_runtime(walk, site) ? STEP_RUNTIME : STEP_NONE;

	const struct architecture *architecture = walk->snapshot->architecture;
	switch (rule->kind) {
	case RULE_PROGRAM:
		return step_by_program(frame, stack, &site->region->table->programs, rule)
			       ? STEP_PROGRAM
			       : STEP_NONE;
	case RULE_SIGNAL_STUB:
		return architecture->step_signal_stub(frame, stack, rule->offset) ? STEP_PROGRAM
										  : STEP_NONE;
	case RULE_TRACKER:
		walk->needs_tracker = true;
		stack->failure = UNWIND_BAD_RULE;
		return STEP_NONE;
	case RULE_LANDING:
		return guess_thrower(walk, rule) ? STEP_CODE : STEP_NONE;
	case RULE_LEAVING:
		stack->failure = UNWIND_NO_RULE;
		return STEP_NONE;
	case RULE_WIDE:
		if (rule->source == RULE_FROM_CFI)
			return step_by_inferred(frame, stack, rule) ? STEP_RULE : STEP_NONE;
		return guess_in_file(walk, rule);
	case RULE_OFFSET:
	case RULE_SAVED_SP:
		return guess_in_file(walk, rule);
	default:
		return guess_in_file(walk, NULL);
	}
}

/* For a frame that only a frame pointer has led to. */
static enum unwind_step step_vague(struct walk *walk, const struct site *site)
{
	walk->frame.has_vague_sp = false;
	if (!site->entry)
		return guess_in_compiled(walk);
	if (site->entry->rule.kind == RULE_NONE)
		return guess_in_file(walk, NULL);
	walk->stack.failure = UNWIND_NO_RULE;
	if (!walk->snapshot->architecture->find_sp(walk, site))
		return STEP_NONE;
	walk->frames[walk->n_frames - 1].sp = walk->frame.sp;
	/* That may have looked up others in its place. */
	const struct site again = walk_locate(walk, &walk->frame);
	return step_placed(walk, &again);
}

static enum unwind_step step(struct walk *walk, const struct site *site)
{
	return UNLIKELY(walk->frame.has_vague_sp) ? step_vague(walk, site)
						  : step_placed(walk, site);
}

static enum unwind_step step_with_guide(struct walk *walk, const struct site *site)
{
	struct guide *guide = walk->code->guide;
	struct unwound_frame *unwound = &walk->frames[walk->n_frames - 1];
	enum guided_step result = guide->step(guide, &walk->frame, &walk->stack, unwound);
	if (result == GUIDED_BY_GUESS)
		return step(walk, site);
	return result == GUIDED_TO_CALLER ? STEP_GUIDE : STEP_NONE;
}

/* The copy has long left the cache. Each step needs the one before, so its misses would not
 * overlap. */
static void prefetch_stack(const struct stack_copy *copy)
{
	enum {
		LINE_BYTES = 64,
		MAX_BYTES = 8192
	};
	for (size_t offset = 0; offset < MIN(copy->size, MAX_BYTES); offset += LINE_BYTES)
		prefetch(copy->bytes + offset);
}

/* Whether the step from @left, which no table gave, proves that the walk is on the true stack. */
static bool is_borne_out(struct walk *walk, const struct frame_head *left,
			 struct unwound_frame *unwound)
{
	struct guide *guide = walk->code->guide;
	return guide && guide->see_step ? guide->see_step(guide, left, walk->frame.sp, unwound)
					: unwound->step == STEP_GUIDE;
}

void walk_by_rules(struct walk *walk)
{
	prefetch_stack(&walk->snapshot->stacks[0]);
	size_t n_certain = SIZE_MAX;
	for (;;) {
		struct site site = walk_locate(walk, &walk->frame);
		if (!walk_add_frame(walk, &site))
			break;
		bool is_bare = !site.entry || (site.entry->rule.flags & RULE_BEYOND_TRACKER);
		const struct frame_head head = { walk->frame.pc, walk->frame.sp,
						 walk->frame.is_return };
		enum unwind_step taken = UNLIKELY(is_bare && walk->code->guide)
						 ? step_with_guide(walk, &site)
						 : step(walk, &site);
		if (UNLIKELY(taken == STEP_NONE)) {
			/* A new thread has no caller, and libc's table for clone leaves it out. */
			bool is_new_thread =
				is_bare && walk->n_frames == 1 && walk->snapshot->is_newborn;
			walk->stop = is_new_thread ? UNWIND_COMPLETE : walk->stack.failure;
			break;
		}
		struct unwound_frame *left = &walk->frames[walk->n_frames - 1];
		left->step = taken;
		if (UNLIKELY(taken >= STEP_GUIDE)) {
			n_certain = is_borne_out(walk, &head, left)
					    ? SIZE_MAX
					    : MIN(n_certain, walk->n_frames);
			walk->stack.missed_address = 0;
		}
		if (UNLIKELY(taken == STEP_PROGRAM || walk->frame.sp <= left->sp) &&
		    walk_is_looping(walk))
			break;
	}

	/* A guess stands only if the walk went on to a real root. */
	if (walk->stop != UNWIND_COMPLETE && n_certain != SIZE_MAX) {
		walk->n_frames = MIN(walk->n_frames, n_certain);
		walk->stop = UNWIND_NO_RULE;
	}
	walk->n_frames -= walk->n_frames > 1 && walk->frames[walk->n_frames - 1].is_left_out;
	walk->frames[walk->n_frames - 1].step = STEP_NONE;
}
