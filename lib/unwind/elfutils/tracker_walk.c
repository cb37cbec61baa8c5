/* The walk by elfutils' tracker. It ends where the tracker would have to guess. */
#include "unwind/walk.h"

static const struct code_region *visit(void *context, uint64_t pc, uint64_t sp)
{
	struct walk *walk = context;
	struct frame_state *frame = &walk->frame;
	if (walk->n_frames) {
		walk->frames[walk->n_frames - 1].step = STEP_TRACKER;
		frame->pc = pc;
		frame->sp = sp;
		/* The tracker has no guard against loops, and does not say why it stops. */
		if (walk_is_looping(walk))
			return NULL;
	}
	struct site site = walk_locate(walk, frame);
	if (!walk_add_frame(walk, &site))
		return NULL;
	const struct rule *rule = site.entry ? &site.entry->rule : NULL;
	if (!rule || (rule->flags & RULE_BEYOND_TRACKER)) {
		walk->stop = UNWIND_NO_RULE;
		return NULL;
	}
	frame->is_return = !(rule->flags & RULE_INTERRUPTS);
	unsigned word_size = walk->snapshot->architecture->word_size;
	walk->return_depth = (uint64_t)rule->return_slot * word_size + rule->offset -
			     rule_slots_top(rule, word_size);

	const struct stack_copy *copy = &walk->snapshot->stacks[0];
	walk->stack.bytes_used = MIN(sp - copy->address, copy->size);
	bool is_cut = rule->kind == RULE_OFFSET &&
		      rule->base_register == walk->snapshot->architecture->sp &&
		      sp + rule->offset - copy->address >= copy->size;
	walk->stop = walk->stack.failure = is_cut ? UNWIND_STACK_SHORT : UNWIND_BAD_RULE;
	return site.region;
}

void walk_by_tracker(struct walk *walk, struct tracker *tracker)
{
	const struct frame_state leaf_frame = walk->frame;
	struct site leaf = walk_locate(walk, &leaf_frame);
	struct code_region region = leaf.entry ? *leaf.region : (struct code_region){ 0 };
	for (int attempt = 0; leaf.entry && attempt < 2; attempt++) {
		walk->n_frames = walk->leaps->n = 0;
		walk->frame = leaf_frame;
		if (tracker_walk(tracker, walk->snapshot, &region, visit, walk) != -ESTALE)
			break;
	}
	if (!walk->n_frames) {
		walk->frame = leaf_frame;
		visit(walk, leaf_frame.pc, leaf_frame.sp);
	}
	walk->frames[walk->n_frames - 1].step = STEP_NONE;
}
