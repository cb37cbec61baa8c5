#include "unwind/go_rule.h"

#include "unwind/arch/x86.h"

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
	{ "runtime.cgocallback", RULE_GO_CALLBACK, 0 },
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
			     .source = RULE_FROM_RUNTIME,
			     .flags = RULE_BEYOND_TRACKER,
			     .return_slot = 1,
			     .base_register = architecture->sp,
			     .offset = offset + architecture->word_size };
	/* On x86-64, every frame starts with the caller's frame pointer. */
	if (offset && architecture->word_size == 8)
		rule.slots[0] = 2;
	/* C's way into Go saves C's other registers below that, rbx lowest. */
	if (offset >= N_RULE_SLOTS * 8 && architecture->word_size == 8 &&
	    strcmp(function.name, "crosscall2") == 0)
		memcpy(rule.slots, (uint8_t[]){ 2, 7, 6, 5, 4, 3 }, sizeof(rule.slots));
	for (size_t i = 0; i < ARRAY_SIZE(special_functions); i++) {
		if (strcmp(function.name, special_functions[i].name) == 0) {
			rule.kind = special_functions[i].kind;
			rule.flags |= special_functions[i].flags;
		}
	}
	return rule;
}

bool go_on_goroutine(const struct frame_state *frame, const struct goroutine *goroutine)
{
	return frame->sp >= goroutine->stack_low && frame->sp < goroutine->stack_high;
}

/* The frame is at @cfa if the return address there follows a call of this very function. */
static bool step_if_called(struct frame_state *frame, struct stack_reader *stack,
			   const struct rule *rule, const struct code_region *region, uint64_t cfa)
{
	struct frame_state caller = *frame;
	uint64_t function, target;
	if (!unwind_table_function(region->table, frame->pc - frame->is_return - region->bias,
				   &function) ||
	    !step_to_cfa(&caller, stack, cfa, rule) ||
	    !x86_follows_call(region, caller.pc - region->bias, &target) || target != function)
		return step_fails(stack, UNWIND_NO_RULE);
	*frame = caller;
	return true;
}

/*
 * The table does not say whether the function has switched stacks yet. So its frame is sought
 * where it would be if not, where the goroutine stopped, and at the frame pointer.
 */
bool go_step_switch(struct frame_state *frame, struct stack_reader *stack, const struct rule *rule,
		    const struct code_region *region, const struct goroutine *goroutine)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	uint64_t fp = 0;
	frame_register(frame, stack, architecture->fp, &fp);
	return step_if_called(frame, stack, rule, region, frame->sp + rule->offset) ||
	       step_if_called(frame, stack, rule, region, goroutine->saved_sp + rule->offset) ||
	       step_if_called(frame, stack, rule, region, fp + 2ULL * architecture->word_size);
}

/*
 * cgocallback has a frame on each stack. The one on the goroutine's lies right below where that had
 * stopped, and the one on the system stack starts with where that had been left before.
 */
bool go_step_callback(struct frame_state *frame, struct stack_reader *stack,
		      const struct rule *rule, const struct code_region *region,
		      struct goroutine *goroutine)
{
	uint64_t system_sp = frame->sp;
	if (go_on_goroutine(frame, goroutine)) {
		goroutine->saved_sp = frame->sp + rule->offset;
		system_sp = goroutine->system_sp;
	}
	if (system_sp == goroutine->system_sp &&
	    !stack_read(stack, system_sp, &goroutine->system_sp))
		return false;
	return step_if_called(frame, stack, rule, region, system_sp + rule->offset);
}

void go_resume(struct frame_state *frame, const struct goroutine *goroutine)
{
	*frame = (struct frame_state){ .pc = goroutine->saved_pc,
				       .sp = goroutine->saved_sp,
				       .is_return = true };
}
