/*
 * Unwinds code that has no table, such as musl, the vDSO and hand-written assembly. It runs the
 * function forward to a return, and sees where the stack pointer and the link register come from.
 */
#include "unwind/arch/arm64_explorer.h"

#define ENTER_RESOLVER 0xa9bf7bf0U /* stp x16, x30, [sp, #-16]! */

enum {
	MAX_INSTRUCTIONS = 8192
};

/* The first stub of a PLT pushes two words, which the loader's function pops. */
static bool is_entering_resolver(struct arm64_code *code, uint64_t address, struct rule *ret)
{
	enum {
		STUB_INSTRUCTIONS = 5
	};
	for (uint64_t n = STUB_INSTRUCTIONS; n-- > 0;)
		if (arm64_fetch(code, address - n * STEP) == ENTER_RESOLVER) {
			*ret = (struct rule){ .kind = RULE_OFFSET,
					      .source = RULE_FROM_CODE,
					      .base_register = ARM64_SP,
					      .offset = n ? 2 * ARM64_WORD : 0 };
			return true;
		}
	return false;
}

struct rule arm64_infer_rule(const struct code_region *region, uint64_t address, bool is_return)
{
	struct arm64_explorer explorer;
	struct arm64_path path;
	struct rule rule = { .kind = RULE_NONE };
	arm64_explorer_begin(&explorer, region);
	if (!is_return && is_entering_resolver(&explorer.code, address, &rule))
		return rule;
	arm64_path_begin(&path, address);
	if (is_return && arm64_is_call(arm64_fetch(&explorer.code, address - STEP)))
		arm64_path_call(&path);

	for (int n = 0; n < MAX_INSTRUCTIONS; n++) {
		enum arm64_outcome outcome = arm64_explorer_step(&explorer, &path);
		if (outcome == GOES_ON)
			continue;
		/* A new thread's first frame ends like this, at once and with nothing else to say.
		 */
		if (outcome == EXITS && !path.has_branched && n < 4 && path.has_called &&
		    path.registers[0].form == FORM_UNKNOWN)
			return (struct rule){ .kind = RULE_ROOT, .source = RULE_FROM_CODE };
		if (outcome == RETURNS)
			rule = arm64_rule_at_return(&path);
		if (rule.kind != RULE_NONE || !explorer.n_waiting)
			break;
		path = explorer.waiting[--explorer.n_waiting];
	}
	return rule;
}

enum arm64_leaf arm64_examine_leaf(const struct snapshot *snapshot, struct rule *ret)
{
	struct arm64_explorer explorer;
	struct arm64_path path;
	arm64_explorer_begin(&explorer, NULL);
	explorer.code.start = snapshot->registers[ARM64_PC];
	explorer.code.n = sizeof(snapshot->code) / STEP;
	memcpy(explorer.code.instructions, snapshot->code, sizeof(snapshot->code));
	arm64_path_begin(&path, explorer.code.start);

	enum arm64_outcome outcome = GOES_ON;
	for (size_t n = 0; n < explorer.code.n && outcome == GOES_ON && !path.has_called; n++) {
		uint32_t next = arm64_fetch(&explorer.code, path.address);
		outcome = arm64_explorer_step(&explorer, &path);
		struct arm64_value fp = path.registers[ARM64_FP];
		if (fp.form == FORM_SUM && fp.base == ARM64_SP &&
		    arm64_is_unchanged(&path, ARM64_LR))
			return ARM64_LEAF_ENTERING;
		/* A compiler's own jumps within its code go through x16 and x17 too. */
		if (arm64_is_indirect_jump(next))
			return ARM64_LEAF_UNKNOWN;
	}
	*ret = outcome == RETURNS ? arm64_rule_at_return(&path)
				  : (struct rule){ .kind = RULE_NONE };
	return ret->kind == RULE_NONE ? ARM64_LEAF_UNKNOWN : ARM64_LEAF_RETURNING;
}
