/*
 * Unwinds code that has no table, such as musl and hand-written assembly. It runs the function
 * forward to a return, and sees where the stack pointer and the preserved registers come from.
 */
#include "unwind/arch/x86.h"
#include "unwind/arch/x86_explorer.h"

enum {
	MAX_INSTRUCTIONS_TO_REFUTE = 512
};

static bool is_unchanged(const struct explorer *explorer, const struct path *path, size_t index)
{
	unsigned number = preserved_register(explorer, index);
	return is_same(path->registers[number], at_start(number));
}

static uint8_t slot_at_return(const struct explorer *explorer, const struct path *path,
			      size_t index, struct value cfa)
{
	if (is_unchanged(explorer, path, index))
		return 0;
	struct value value = path->registers[preserved_register(explorer, index)];
	struct value from = source_of(explorer, value);
	/* Before a tail call, V8 unlinks a frame by its pointer, and drops it by its size. */
	if (!index && !value.offset && cfa.anchor == ANCHOR_SP && is_same(from, at_start(FP)))
		return 2;
	int64_t slot = ((int64_t)cfa.offset - from.offset) / explorer->word_size;
	return !value.offset && from.anchor == cfa.anchor && slot > 1 && slot < SLOT_LOST
		       ? slot
		       : SLOT_LOST;
}

static struct rule rule_at_return(const struct explorer *explorer, const struct path *path)
{
	static const uint8_t dwarf_numbers[N_MACHINE_REGISTERS] = { 0, 2, 1,  3,  7,  6,  4,  5,
								    8, 9, 10, 11, 12, 13, 14, 15 };
	int word_size = explorer->word_size;
	struct value cfa = value_in(path, SP, word_size), source = source_of(explorer, cfa);
	struct value base = source.anchor ? source : cfa;
	unsigned number = base.anchor - FIRST_REGISTER_ANCHOR;
	bool has_no_frame = path->last_call_sp.anchor == cfa.anchor &&
			    path->registers[SP].offset <= path->last_call_sp.offset;
	if (number >= N_MACHINE_REGISTERS || has_no_frame ||
	    (cfa.anchor == ANCHOR_SP && cfa.offset < word_size) ||
	    (source.anchor && (uint32_t)(cfa.offset / word_size) > UINT8_MAX))
		return (struct rule){ .kind = RULE_NONE };

	struct rule rule = { .kind = source.anchor ? RULE_SAVED_SP : RULE_OFFSET,
			     .source = RULE_FROM_CODE,
			     .return_slot = 1,
			     .base_register = word_size == 8 ? dwarf_numbers[number] : number,
			     .offset = base.offset,
			     .words_above = source.anchor ? cfa.offset / word_size : 0 };
	for (size_t i = 0; i < explorer->region->table->architecture->n_preserved; i++)
		rule.slots[i] = slot_at_return(explorer, path, i, cfa);
	return rule;
}

/* What switches has no frame. The registers that it has no need to load, it has loaded already. */
static struct rule rule_before_switch(const struct explorer *explorer, const struct path *path)
{
	const struct architecture *architecture = explorer->region->table->architecture;
	if (!explorer_has_switched(explorer, path))
		return (struct rule){ .kind = RULE_LEAVING };
	struct rule rule =
		X86_RULE(architecture->sp, architecture->word_size, .source = RULE_FROM_CODE);
	for (size_t i = 0; i < architecture->n_preserved; i++)
		rule.slots[i] = is_unchanged(explorer, path, i) ? SLOT_LOST : 0;
	return rule;
}

/* False if it runs out of instructions. */
static bool infer(const struct code_region *region, uint64_t address, bool is_return,
		  bool takes_forward_branches, struct rule *ret)
{
	struct explorer explorer;
	struct path path;
	explorer_begin(&explorer, &path, region, address, is_return);
	explorer.takes_forward_branches = takes_forward_branches;

	*ret = (struct rule){ .kind = RULE_NONE };
	bool is_past_switch = false;
	for (int n = 0; n < MAX_INSTRUCTIONS; n++) {
		enum outcome outcome = explorer_step(&explorer, &path);
		if (outcome == GOES_ON)
			continue;
		/* Start-up code, and a new thread's or coroutine's first frame, end like this. */
		if (outcome == HALTS && !path.has_branched && !explorer.n_targets && n < 8)
			*ret = (struct rule){ .kind = RULE_ROOT, .source = RULE_FROM_CODE };
		else if (outcome == SWITCHES && !path.has_branched && !is_return)
			*ret = rule_before_switch(&explorer, &path);
		else if (outcome == RETURNS)
			*ret = rule_at_return(&explorer, &path);
		if (ret->kind != RULE_NONE) {
			ret->flags = is_past_switch ? RULE_PAST_SWITCH : 0;
			return true;
		}
		if (explorer.n_waiting) {
			path = explorer.waiting[--explorer.n_waiting];
		} else if (explorer.first_case.address) {
			path = explorer.first_case;
			path.has_branched = is_past_switch = true;
			explorer.first_case.address = 0;
		} else {
			return true;
		}
	}
	return false;
}

struct rule x86_infer_rule(const struct code_region *region, uint64_t address, bool is_return)
{
	/* The way out of a long, unrolled kernel is by the branches that skip its parts. */
	struct rule rule;
	if (!infer(region, address, is_return, false, &rule))
		infer(region, address, is_return, true, &rule);
	return rule;
}

struct rule x86_refute_rule(const struct code_region *region, uint64_t address,
			    const struct rule *rule)
{
	if (!rule_is_frameless(rule, region->table->architecture) && !(rule->flags & RULE_RESUMES))
		return (struct rule){ .kind = RULE_NONE };
	struct explorer explorer;
	struct path path;
	explorer_begin(&explorer, &path, region, address, false);
	enum outcome outcome = GOES_ON;
	for (int n = 0; n < MAX_INSTRUCTIONS_TO_REFUTE && outcome == GOES_ON && !path.has_called;
	     n++)
		outcome = explorer_step(&explorer, &path);
	if ((outcome != RETURNS && outcome != SWITCHES) ||
	    (outcome == RETURNS && is_same(path.registers[SP], at_start(SP))))
		return (struct rule){ .kind = RULE_NONE };
	return outcome == RETURNS && !explorer_has_switched(&explorer, &path)
		       ? rule_at_return(&explorer, &path)
		       : rule_before_switch(&explorer, &path);
}

uint64_t x86_frame_size(const struct code_region *region, uint64_t function)
{
	enum {
		MAX_PROLOGUE_INSTRUCTIONS = 32
	};
	struct explorer explorer;
	struct path path;
	explorer_begin(&explorer, &path, region, function, false);
	for (int n = 0; n < MAX_PROLOGUE_INSTRUCTIONS && !path.has_called && !path.has_branched;
	     n++)
		if (explorer_step(&explorer, &path) != GOES_ON)
			return 0;
	struct value sp = path.registers[SP];
	bool is_whole =
		sp.anchor == ANCHOR_SP && sp.offset < 0 && path.registers[FP].anchor == ANCHOR_SP;
	return is_whole ? -(int64_t)sp.offset : 0;
}
