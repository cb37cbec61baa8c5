/*
 * Leaves V8's frames on arm64. Each has a frame record, so the only doubt is whether a leaf has
 * made its own, or still has its return address in x30.
 */
#include "runtime/v8_frames.h"
#include "runtime/v8_walk.h"
#include "unwind/arch/arm64_explorer.h"
#include "unwind/rule_step.h"

enum {
	TAIL_CALL_REGISTER = 17,
	MAX_INSTRUCTIONS = 192,
};

const struct v8_registers v8_registers = { .function = 1, .position = 19, .bytecode = 20 };

enum stage {
	STAGE_UNKNOWN,
	STAGE_FRAMED,
	STAGE_FRAMELESS,
	STAGE_LINK_SAVED, /* it has no record, and keeps its return address on the stack */
};

/* After @instruction, with which @path came to @outcome. */
static enum stage judge(const struct arm64_path *path, uint32_t instruction,
			enum arm64_outcome outcome, bool is_builtin)
{
	struct arm64_value fp = path->registers[ARM64_FP], link = path->registers[ARM64_LR];
	if (fp.form == FORM_WORD || path->registers[ARM64_SP].base == ARM64_FP)
		return STAGE_FRAMED;
	if (link.form == FORM_WORD)
		return link.base == ARM64_SP ? STAGE_LINK_SAVED : STAGE_UNKNOWN;
	bool has_link = arm64_is_unchanged(path, ARM64_LR);
	for (size_t i = 0; has_link && i < path->n_stores; i++)
		if (path->stores[i].value.base == ARM64_LR)
			return STAGE_FRAMELESS;
	if (path->has_called)
		return STAGE_FRAMED;
	/* Baseline code jumps to a builtin that takes its frame down. */
	bool leaves = arm64_is_return(instruction) || (is_builtin && outcome == RETURNS &&
						       arm64_rn(instruction) == TAIL_CALL_REGISTER);
	bool sets_fp = fp.form == FORM_SUM && fp.base == ARM64_SP;
	return has_link && (leaves || sets_fp) ? STAGE_FRAMELESS : STAGE_UNKNOWN;
}

/* Follows the code until something shows. Generated code has only the sample's instructions. */
static enum stage find_stage(const struct read_walk *walk, uint64_t pc)
{
	const struct snapshot *snapshot = walk->snapshot;
	struct code_region region = CODE_REGION_EMPTY;
	bool is_builtin = walk->code->find(walk->code->context, pc, &region) == REGION_FOUND;
	struct arm64_explorer explorer;
	struct arm64_path path;
	arm64_explorer_begin(&explorer, is_builtin ? &region : NULL);
	arm64_path_begin(&path, is_builtin ? pc - region.bias : pc);
	if (pc == snapshot->registers[ARM64_PC] && snapshot->code[STEP - 1]) {
		explorer.code.start = path.address;
		explorer.code.n = sizeof(snapshot->code) / STEP;
		memcpy(explorer.code.instructions, snapshot->code, sizeof(snapshot->code));
	}
	for (int n = 0; n < MAX_INSTRUCTIONS; n++) {
		uint32_t next = arm64_fetch(&explorer.code, path.address);
		enum arm64_outcome outcome = arm64_explorer_step(&explorer, &path);
		enum stage stage = judge(&path, next, outcome, is_builtin);
		if (stage != STAGE_UNKNOWN || (outcome != GOES_ON && !explorer.n_waiting))
			return stage;
		if (outcome != GOES_ON)
			path = explorer.waiting[--explorer.n_waiting];
	}
	return STAGE_UNKNOWN;
}

static enum stage find_leafs_stage(const struct read_walk *walk, const struct frame_state *frame,
				   struct stack_reader *stack, uint64_t fp, bool is_builtin)
{
	uint64_t link, mask = walk->snapshot->signature_mask;
	if (!frame_register(frame, stack, ARM64_LR, &link))
		return STAGE_UNKNOWN;
	/* No call of a builtin's own returns to generated code. */
	if (is_builtin && ((link ^ peek(walk, fp + WORD)) & ~mask) &&
	    is_generated(walk, link & ~mask))
		return STAGE_FRAMELESS;
	return find_stage(walk, frame->pc);
}

/* DirectCEntry calls C for a regular expression, whose address it keeps on top of the stack. */
static bool has_saved_link(const struct read_walk *walk, const struct frame_state *frame)
{
	uint64_t top = peek(walk, frame->sp) & ~walk->snapshot->signature_mask;
	return top != frame->pc && find_stage(walk, frame->pc) == STAGE_LINK_SAVED;
}

static bool has_closure(const struct read_walk *walk, uint64_t fp)
{
	return v8_is_object(peek(walk, fp - V8_CONTEXT_SLOT)) &&
	       v8_is_object(peek(walk, fp - V8_FUNCTION_SLOT));
}

/* Other code with no table comes here too. A frame's slots are written after its record. */
static bool is_v8s_frame(const struct read_walk *walk, const struct frame_state *frame, uint64_t fp,
			 bool is_builtin)
{
	uint64_t next = peek(walk, fp);
	return has_closure(walk, fp) ||
	       ((!is_builtin || fp < frame->sp + V8_FUNCTION_SLOT || has_marker(walk, fp)) &&
		(has_marker(walk, next) || has_closure(walk, next)));
}

enum guided_step v8_step(struct guide *guide, struct frame_state *frame, struct stack_reader *stack,
			 struct unwound_frame *unwound)
{
	struct read_walk *walk = (struct read_walk *)guide;
	const struct architecture *architecture = walk->snapshot->architecture;
	bool is_builtin = unwound->owner, follows_v8 = frame->sp == walk->own_sp;
	uint64_t fp;
	if (!frame_register(frame, stack, ARM64_FP, &fp) || fp - frame->sp >= MAX_FRAME_BYTES ||
	    !(follows_v8 || is_v8s_frame(walk, frame, fp, is_builtin)))
		return GUIDED_BY_GUESS;
	enum stage stage = STAGE_FRAMED;
	if (!frame->is_return)
		stage = find_leafs_stage(walk, frame, stack, fp, is_builtin);
	if (stage == STAGE_LINK_SAVED ||
	    (frame->is_return && is_builtin && !follows_v8 && has_saved_link(walk, frame)))
		return GUIDED_BY_GUESS;
	if (!step_by_inferred(frame, stack,
			      stage == STAGE_FRAMELESS ? &architecture->frameless
						       : &architecture->frame_pointer))
		return GUIDED_FAILED;
	/* The code that C calls saves C's registers above its record. */
	frame->has_vague_sp = true;
	walk->own_sp = frame->sp;
	return GUIDED_TO_CALLER;
}
