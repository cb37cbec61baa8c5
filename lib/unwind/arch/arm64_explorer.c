#include "unwind/arch/arm64_explorer.h"

enum {
	MAX_BORROWED_BYTES = 64,
	EXIT_CALL = 93,
};

void arm64_explorer_begin(struct arm64_explorer *explorer, const struct code_region *region)
{
	explorer->code.region = region;
	explorer->code.start = explorer->code.n = explorer->n_targets = explorer->n_waiting = 0;
}

static bool is_new_target(struct arm64_explorer *explorer, uint64_t target)
{
	for (size_t i = 0; i < explorer->n_targets; i++)
		if (explorer->targets[i] == target)
			return false;
	if (explorer->n_targets == MAX_TARGETS)
		return false;
	explorer->targets[explorer->n_targets++] = target;
	return true;
}

static void set_aside(struct arm64_explorer *explorer, const struct arm64_path *path,
		      uint64_t target)
{
	if (explorer->n_waiting == MAX_WAITING || !is_new_target(explorer, target))
		return;
	explorer->waiting[explorer->n_waiting] = *path;
	explorer->waiting[explorer->n_waiting++].address = target;
}

enum arm64_outcome arm64_explorer_step(struct arm64_explorer *explorer, struct arm64_path *path)
{
	uint64_t address = path->address;
	uint32_t next = arm64_fetch(&explorer->code, address);
	struct arm64_value *registers = path->registers;
	path->address += STEP;
	if (arm64_is_return(next)) {
		/* Those that authenticate have 31 for their register. */
		if (arm64_rn(next) < ARM64_LR)
			registers[ARM64_LR] = registers[arm64_rn(next)];
		return RETURNS;
	}
	/* Stubs and tail calls go through x16 or x17, and any other jump has no epilogue. */
	if (arm64_is_indirect_jump(next))
		return arm64_rn(next) / 2 == 8 || registers[ARM64_LR].form == FORM_WORD ? RETURNS
											: JUMPS;
	if (arm64_is_jump(next)) {
		path->address = arm64_target(next, address);
		return is_new_target(explorer, path->address) ? GOES_ON : ENDS;
	}
	if (next == ARM64_SYSTEM_CALL) {
		registers[0].form = FORM_UNKNOWN;
		return registers[8].form == FORM_NUMBER && registers[8].offset == EXIT_CALL
			       ? EXITS
			       : GOES_ON;
	}
	/* udf, brk and hlt. */
	if (next >> 16 == 0 || next >> 24 == 0xd4)
		return ENDS;
	if (arm64_is_call(next)) {
		arm64_path_call(path);
	} else if (arm64_is_conditional(next)) {
		path->has_branched = true;
		set_aside(explorer, path, arm64_target(next, address));
	} else {
		arm64_path_execute(path, next);
	}
	return path->is_lost ? ENDS : GOES_ON;
}

uint8_t arm64_slot_of(struct arm64_value value, unsigned base, int64_t top)
{
	int64_t distance = top - value.offset;
	return value.form == FORM_WORD && value.base == base && distance > 0 &&
			       distance % ARM64_WORD == 0 && distance / ARM64_WORD < SLOT_LOST
		       ? distance / ARM64_WORD
		       : SLOT_LOST;
}

struct rule arm64_rule_at_return(const struct arm64_path *path)
{
	const struct rule none = { .kind = RULE_NONE };
	struct arm64_value cfa = path->registers[ARM64_SP], link = path->registers[ARM64_LR],
			   fp = path->registers[ARM64_FP];
	if (cfa.form != FORM_SUM || (cfa.base == ARM64_SP ? cfa.offset < 0 : cfa.base != ARM64_FP))
		return none;
	/* Assembly may load the halves of one frame record by way of different registers. */
	if (link.form == FORM_WORD && link.base == ARM64_FP && link.offset == ARM64_WORD &&
	    fp.form == FORM_WORD && fp.base == cfa.base)
		link = (struct arm64_value){ FORM_WORD, fp.base, fp.offset + ARM64_WORD };

	struct rule rule = { .kind = RULE_OFFSET,
			     .source = RULE_FROM_CODE,
			     .base_register = cfa.base,
			     .offset = cfa.offset };
	int64_t top = cfa.offset;
	if (!arm64_is_unchanged(path, ARM64_LR)) {
		if (arm64_slot_of(link, cfa.base, top) == SLOT_LOST) {
			rule.kind = RULE_WIDE;
			top = WIDE_SLOTS_WORDS * (int64_t)ARM64_WORD;
		}
		rule.return_slot = arm64_slot_of(link, cfa.base, top);
		/* A subroutine in assembly may borrow a little of its caller's frame. */
		if (rule.return_slot == SLOT_LOST || link.offset >= cfa.offset + MAX_BORROWED_BYTES)
			return none;
	}
	const unsigned preserved[] = { ARM64_FP, ARM64_X19 };
	for (size_t i = 0; i < ARRAY_SIZE(preserved); i++)
		if (!arm64_is_unchanged(path, preserved[i]))
			rule.slots[i] = arm64_slot_of(path->registers[preserved[i]], cfa.base, top);
	return rule;
}
