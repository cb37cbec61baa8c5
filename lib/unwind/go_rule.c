#include "unwind/go_rule.h"

#include "unwind/x86.h"

static const struct {
	const char *name;
	uint8_t kind;
	uint8_t flags;
} special_functions[] = {
	{ "_rt0_amd64_linux", RULE_ROOT, 0 },
	{ "_rt0_amd64", RULE_ROOT, 0 },
	{ "_rt0_386_linux", RULE_ROOT, 0 },
	{ "_rt0_386", RULE_ROOT, 0 },
	{ "runtime.goexit", RULE_ROOT, 0 },
	{ "runtime.mstart", RULE_ROOT, 0 },
	{ "runtime.rt0_go", RULE_ROOT, 0 },
	{ "runtime.mcall", RULE_GO_MCALL, 0 },
	{ "runtime.morestack", RULE_GO_MORESTACK, 0 },
	{ "runtime.systemstack", RULE_GO_SWITCH, 0 },
	{ "runtime.schedule", RULE_OFFSET, RULE_GO_SCHEDULER },
	/* A signal handler makes these look as if the interrupted instruction had called them. */
	{ "runtime.asyncPreempt", RULE_OFFSET, RULE_INTERRUPTS },
	{ "runtime.sigpanic", RULE_OFFSET, RULE_INTERRUPTS },
};

struct rule go_rule(const struct unwind_table *table, uint64_t address)
{
	struct go_function function;
	int offset = table->go && go_table_find(table->go, address, &function)
			     ? go_table_sp_offset(table->go, &function, address)
			     : -1;
	if (offset < 0 || offset > INT32_MAX / 2)
		return (struct rule){ .kind = RULE_NONE };

	/* It is the stub that a handler returns to, whatever the table says. */
	if (strncmp(function.name, "runtime.sigreturn", strlen("runtime.sigreturn")) == 0)
		return (struct rule){ .kind = RULE_NONE };

	const struct architecture *architecture = table->architecture;
	struct rule rule = { .kind = function.flags & GO_WRITES_SP ? RULE_GO_SWITCH : RULE_OFFSET,
			     .source = SOURCE_GO_TABLE,
			     .flags = RULE_BEYOND_TRACKER,
			     .base_register = architecture->sp,
			     .offset = offset + architecture->word_size };
	/* On x86-64, every frame starts with the caller's frame pointer. */
	if (offset && architecture->word_size == 8)
		rule.slots[0] = 2;
	for (size_t i = 0; i < ARRAY_SIZE(special_functions); i++) {
		if (strcmp(function.name, special_functions[i].name) == 0) {
			rule.kind = special_functions[i].kind;
			rule.flags |= special_functions[i].flags;
		}
	}
	return rule;
}

bool go_on_goroutine(const struct frame_state *frame, const struct snapshot *snapshot)
{
	return frame->sp >= snapshot->goroutine.stack_low &&
	       frame->sp < snapshot->goroutine.stack_high;
}

/*
 * The table does not say whether the function has switched stacks yet. So its frame is sought
 * where it would be if not, where the goroutine stopped, and at the frame pointer. It is there if
 * the return address follows a call of this very function.
 */
bool go_step_switch(struct frame_state *frame, struct stack_reader *stack, const struct rule *rule,
		    const struct code_region *region, uint64_t address)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	uint64_t function, fp = 0;
	if (!unwind_table_function(region->table, address, &function))
		return step_fails(stack, UNWIND_NO_RULE);
	frame_register(frame, stack, architecture->fp, &fp);
	const uint64_t candidates[] = { frame->sp + rule->offset,
					stack->snapshot->goroutine.saved_sp + rule->offset,
					fp + 2ULL * architecture->word_size };

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		struct frame_state caller = *frame;
		caller.sp = 0; /* the other stack may lie below this one */
		uint64_t target;
		if (step_to_cfa(&caller, stack, candidates[i], rule) &&
		    x86_follows_call(region, caller.pc - region->bias, &target) &&
		    target == function) {
			*frame = caller;
			return true;
		}
	}
	return step_fails(stack, UNWIND_NO_RULE);
}

void go_resume(struct frame_state *frame, const struct snapshot *snapshot)
{
	*frame = (struct frame_state){ .pc = snapshot->goroutine.saved_pc,
				       .sp = snapshot->goroutine.saved_sp,
				       .is_return = true };
}
