/* clang before 15 describes only a function's body, and much assembly says nothing of its frame. */
#include "unwind/arch/arm64_explorer.h"

enum {
	MAX_INSTRUCTIONS_TO_REFUTE = 512,
	MAX_RUN = 16, /* instructions, in a prologue or an epilogue */
};

/* Where the run of instructions begins that leads to @address with no branch, if it is short. */
static uint64_t find_run(struct arm64_code *code, uint64_t address)
{
	uint64_t function = 0, first = address - MAX_RUN * (uint64_t)STEP;
	unwind_table_function(code->region->table, address, &function);
	if (first < function || first > address)
		first = function;
	for (uint64_t at = first; at < address; at += STEP)
		if (arm64_may_jump(arm64_fetch(code, at)))
			first = at + STEP;
	return first;
}

static void follow_run(struct arm64_explorer *explorer, struct arm64_path *path, uint64_t end)
{
	for (uint32_t next;
	     path->address < end && (next = arm64_fetch(&explorer->code, path->address)) &&
	     !arm64_may_jump(next);
	     path->address += STEP)
		arm64_path_execute(path, next);
}

/* For a function that never returns, so that only what it has just done can tell. */
static struct rule rule_in_prologue(struct arm64_explorer *explorer, uint64_t address)
{
	struct arm64_path path;
	arm64_path_begin(&path, find_run(&explorer->code, address));
	follow_run(explorer, &path, address);
	struct arm64_value sp = path.registers[ARM64_SP];
	if (sp.form != FORM_SUM || sp.base != ARM64_SP || sp.offset >= 0 ||
	    !arm64_is_unchanged(&path, ARM64_LR))
		return (struct rule){ .kind = RULE_NONE };
	struct rule rule = { .kind = RULE_OFFSET,
			     .source = RULE_FROM_CODE,
			     .base_register = ARM64_SP,
			     .offset = -sp.offset,
			     .slots = { arm64_is_unchanged(&path, ARM64_FP) ? 0 : SLOT_LOST,
					SLOT_LOST } };
	for (size_t i = 0; i < path.n_stores; i++) {
		struct arm64_store *store = &path.stores[i];
		store->place.form = FORM_WORD;
		if (store->value.base == ARM64_FP)
			rule.slots[0] = arm64_slot_of(store->place, ARM64_SP, 0);
	}
	return rule;
}

/* As swapcontext does, with the address at which it will go on. */
static bool has_replaced_link(struct arm64_explorer *explorer, uint64_t address)
{
	struct arm64_path path;
	uint64_t function;
	if (!unwind_table_function(explorer->code.region->table, address, &function) ||
	    address - function > sizeof(explorer->code.instructions))
		return false;
	arm64_path_begin(&path, function);
	follow_run(explorer, &path, address);
	while (path.address < address &&
	       arm64_is_conditional(arm64_fetch(&explorer->code, path.address))) {
		path.address += STEP;
		follow_run(explorer, &path, address);
	}
	return path.address == address && !arm64_is_unchanged(&path, ARM64_LR);
}

static struct rule refute_frameless(struct arm64_explorer *explorer, uint64_t address)
{
	/* libgcc has just moved to the frame that catches. A large frame is freed with x12 or
	 * above. */
	if ((arm64_fetch(&explorer->code, address - STEP) & 0xfff8ffff) == 0x8b2063ff)
		return (struct rule){ .kind = RULE_LEAVING };
	struct arm64_path path;
	arm64_path_begin(&path, address);
	enum arm64_outcome outcome = GOES_ON;
	for (int n = 0; n < MAX_INSTRUCTIONS_TO_REFUTE && outcome == GOES_ON; n++)
		outcome = arm64_explorer_step(explorer, &path);
	struct rule rule = outcome == RETURNS ? arm64_rule_at_return(&path)
					      : (struct rule){ .kind = RULE_NONE };
	if (rule.kind != RULE_NONE && (rule.return_slot || !arm64_is_unchanged(&path, ARM64_SP)))
		return rule;
	if (has_replaced_link(explorer, address))
		return (struct rule){ .kind = RULE_LEAVING };
	if (rule.kind != RULE_NONE)
		return (struct rule){ .kind = RULE_NONE };

	/* Midway in a switch of contexts, the stack and the return address are of different ones.
	 */
	struct arm64_value sp = path.registers[ARM64_SP];
	bool switches_sp = sp.form != FORM_SUM || sp.base != ARM64_SP;
	if (outcome == RETURNS && !path.has_called &&
	    switches_sp == arm64_is_unchanged(&path, ARM64_LR))
		return (struct rule){ .kind = RULE_LEAVING };
	return rule_in_prologue(explorer, address);
}

static struct rule refute_in_epilogue(struct arm64_explorer *explorer, uint64_t address,
				      const struct rule *claim)
{
	const struct rule none = { .kind = RULE_NONE };
	const uint64_t end = address + MAX_RUN * (uint64_t)STEP;
	struct arm64_path path;
	arm64_path_begin(&path, find_run(&explorer->code, address));
	follow_run(explorer, &path, end);
	uint32_t last = arm64_fetch(&explorer->code, path.address);
	struct arm64_value link = path.registers[ARM64_LR];
	/* x30 may be a variable too, but then the stack pointer stays. */
	bool is_tail_call = (arm64_is_jump(last) || arm64_is_indirect_jump(last)) &&
			    link.form == FORM_WORD && !arm64_is_unchanged(&path, ARM64_SP);
	if (!arm64_is_return(last) && !is_tail_call)
		return none;

	arm64_path_begin(&path, address);
	follow_run(explorer, &path, end);
	struct rule rule = arm64_rule_at_return(&path);
	bool holds = claim->base_register == ARM64_FP
			     ? !arm64_is_unchanged(&path, ARM64_FP)
			     : rule.base_register != ARM64_SP || rule.offset == claim->offset;
	return holds ? none : rule;
}

struct rule arm64_refute_rule(const struct code_region *region, uint64_t address,
			      const struct rule *rule)
{
	struct arm64_explorer explorer;
	arm64_explorer_begin(&explorer, region);
	if ((rule->kind != RULE_OFFSET && rule->kind != RULE_WIDE) || (rule->flags & RULE_RESUMES))
		return (struct rule){ .kind = RULE_NONE };
	return rule_is_frameless(rule, region->table->architecture)
		       ? refute_frameless(&explorer, address)
		       : refute_in_epilogue(&explorer, address, rule);
}

bool arm64_find_fp_offset(const struct code_region *region, uint64_t function, uint64_t *ret)
{
	struct arm64_explorer explorer;
	struct arm64_path path;
	arm64_explorer_begin(&explorer, region);
	arm64_path_begin(&path, function);
	follow_run(&explorer, &path, function + 2ULL * MAX_RUN * STEP);
	struct arm64_value sp = path.registers[ARM64_SP], fp = path.registers[ARM64_FP];
	*ret = (int64_t)fp.offset - sp.offset;
	return sp.form == FORM_SUM && fp.form == FORM_SUM && sp.base == fp.base &&
	       fp.offset >= sp.offset;
}
