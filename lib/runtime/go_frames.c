#include "runtime/go_frames.h"

#include "abi/record.h"
#include "object/go_table.h"
#include "object/machine.h"
#include "runtime/go_parked.h"
#include "unwind/table.h"

/* Of a RULE_RUNTIME. Where its condition does not hold, the step is an ordinary one. */
enum action {
	GO_SWITCH,    /* the frame is on whichever of Go's stacks holds it */
	GO_MORESTACK, /* off the goroutine's stack, the caller is where the goroutine stopped */
	GO_CALLBACK,  /* on the goroutine's stack, the caller is on the system stack */
	GO_MCALL,     /* off the goroutine's stack, there is no caller */
	GO_SCHEDULE,  /* the thread may have taken up another goroutine */
	GO_INJECTED,  /* the interrupted function's link register lies above the frame */
};

static const struct {
	const char *name;
	uint8_t kind;
	uint8_t action;
	uint8_t flags;
} special_functions[] = {
	{ "runtime.goexit", .kind = RULE_ROOT },
	{ "runtime.mstart", .kind = RULE_ROOT },
	{ "runtime.rt0_go", .kind = RULE_ROOT },
	{ "runtime.mcall", RULE_RUNTIME, .action = GO_MCALL },
	{ "runtime.morestack", RULE_RUNTIME, .action = GO_MORESTACK },
	{ "runtime.systemstack", RULE_RUNTIME, .action = GO_SWITCH },
	{ "runtime.cgocallback", RULE_RUNTIME, .action = GO_CALLBACK },
	{ "runtime.schedule", RULE_RUNTIME, .action = GO_SCHEDULE },
	/* A signal handler makes these look as if the interrupted instruction had called them. */
	{ "runtime.asyncPreempt", RULE_RUNTIME, GO_INJECTED, .flags = RULE_INTERRUPTS },
	{ "runtime.sigpanic", RULE_RUNTIME, GO_INJECTED, .flags = RULE_INTERRUPTS },
};

struct go_binary {
	struct go_table *table;
	const struct go_frame_shape *shape;
	uint64_t goroutine_list;
};

struct go_walk {
	struct sample_goroutine goroutine; /* as it was when the current frame made its call */
	bool met_scheduler;
};
_Static_assert(sizeof(struct go_walk) <= sizeof(struct stepper_state), "");

static int load(const struct object_file *file, void **ret)
{
	CLEANUP(free) struct go_binary *binary = malloc(sizeof(*binary));
	int err = binary ? go_table_load(file, &binary->table) : -ENOMEM;
	if (err < 0)
		return err;
	binary->shape = MACHINE_PART(go_frame_shape, file->header.e_machine);
	binary->goroutine_list = go_find_goroutine_list(file, binary->table, binary->shape);
	*ret = TAKE(binary);
	return 0;
}

uint64_t go_goroutine_list(const struct unwind_table *table)
{
	const struct go_binary *binary = table->stepper_table;
	return table->stepper == &go_stepper ? binary->goroutine_list : 0;
}

static void release(void *table)
{
	go_table_free(((struct go_binary *)table)->table);
	free(table);
}

static size_t bytes(const void *table)
{
	return go_table_bytes(((const struct go_binary *)table)->table);
}

static bool find_function(const void *table, uint64_t address, uint64_t *ret_start)
{
	struct go_function function;
	if (!go_table_find(((const struct go_binary *)table)->table, address, &function))
		return false;
	*ret_start = function.start;
	return true;
}

static struct rule find_rule(const void *table, uint64_t address)
{
	const struct go_binary *binary = table;
	struct go_function function;
	int offset = go_table_find(binary->table, address, &function)
			     ? go_table_sp_offset(binary->table, &function, address)
			     : -1;
	if (offset < 0 || offset > INT32_MAX / 2)
		return (struct rule){ .kind = RULE_NONE };

	/* It is the stub that a handler returns to, whatever the table says. */
	if (strncmp(function.name, "runtime.sigreturn", strlen("runtime.sigreturn")) == 0)
		return (struct rule){ .kind = RULE_NONE };

	struct rule rule = binary->shape->rule(function.name, offset);
	if (rule.kind == RULE_NONE || (rule.kind == RULE_WIDE && (function.flags & GO_WRITES_SP)))
		return (struct rule){ .kind = RULE_NONE };
	rule.kind = function.flags & GO_WRITES_SP ? RULE_RUNTIME : rule.kind;
	rule.action = GO_SWITCH;
	rule.source = RULE_FROM_RUNTIME;
	rule.flags = RULE_BEYOND_TRACKER;
	for (size_t i = 0; i < ARRAY_SIZE(binary->shape->entry_points); i++)
		if (strcmp(function.name, binary->shape->entry_points[i]) == 0)
			rule.kind = RULE_ROOT;
	for (size_t i = 0; i < ARRAY_SIZE(special_functions); i++) {
		if (strcmp(function.name, special_functions[i].name) == 0) {
			rule.kind = special_functions[i].kind;
			rule.action = special_functions[i].action;
			rule.flags |= special_functions[i].flags;
		}
	}
	return rule;
}

static void begin(void *state, struct reader section)
{
	struct go_walk *walk = state;
	*walk = (struct go_walk){ 0 };
	if (section.size == sizeof(walk->goroutine))
		memcpy(&walk->goroutine, section.data, section.size);
}

/* Whether @frame is on the stack of the goroutine, and not on the thread's system stack. */
static bool is_on_goroutine(const struct frame_state *frame,
			    const struct sample_goroutine *goroutine)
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
	    !region->table->architecture->follows_call(region, caller.pc - region->bias, &target) ||
	    target != function)
		return step_fails(stack, UNWIND_NO_RULE);
	*frame = caller;
	return true;
}

/*
 * The table does not say whether the function has switched stacks yet. So its frame is sought
 * where it would be if not, where the goroutine stopped, and at the frame pointer.
 */
static bool step_switch(struct frame_state *frame, struct stack_reader *stack,
			const struct rule *rule, const struct code_region *region,
			const struct sample_goroutine *goroutine)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	uint64_t fp = 0, above_fp = rule->slots[0] ? rule->slots[0] * architecture->word_size
						   : architecture->frame_pointer.offset;
	frame_register(frame, stack, architecture->fp, &fp);
	return step_if_called(frame, stack, rule, region, frame->sp + rule->offset) ||
	       step_if_called(frame, stack, rule, region, goroutine->saved_sp + rule->offset) ||
	       step_if_called(frame, stack, rule, region, fp + above_fp);
}

/*
 * cgocallback has a frame on each stack. The one on the goroutine's lies right below where that had
 * stopped, and the one on the system stack holds where that had been left before. This steps to
 * the C code that called Go, and puts @goroutine back as it was before that call.
 */
static bool step_callback(struct frame_state *frame, struct stack_reader *stack,
			  const struct rule *rule, const struct code_region *region,
			  struct sample_goroutine *goroutine)
{
	uint64_t system_sp = frame->sp;
	if (is_on_goroutine(frame, goroutine)) {
		goroutine->saved_sp = frame->sp + rule->offset;
		system_sp = goroutine->system_sp;
	}
	if (system_sp == goroutine->system_sp) {
		const struct go_binary *binary = region->table->stepper_table;
		uint64_t before;
		if (!stack_read(stack, system_sp + binary->shape->old_system_sp_offset, &before))
			return false;
		goroutine->system_sp = before;
	}
	return step_if_called(frame, stack, rule, region, system_sp + rule->offset);
}

static bool step_injected(struct frame_state *frame, struct stack_reader *stack,
			  const struct rule *rule, const struct go_binary *binary)
{
	if (!step_by_offset(frame, stack, rule))
		return false;
	if (binary->shape->injected_bytes)
		frame_set_saved(frame, stack->snapshot->architecture->return_column, frame->sp);
	frame->sp += binary->shape->injected_bytes;
	return true;
}

static enum stepper_result step(void *state, struct frame_state *frame, struct stack_reader *stack,
				const struct rule *rule, const struct code_region *region)
{
	struct go_walk *walk = state;
	struct sample_goroutine *goroutine = &walk->goroutine;
	if ((rule->action == GO_MCALL || rule->action == GO_MORESTACK) &&
	    !is_on_goroutine(frame, goroutine)) {
		/* Once the thread has left a goroutine for good, these frames belong to none. */
		if (rule->action == GO_MCALL || walk->met_scheduler || !goroutine->saved_sp)
			return STEPPER_AT_ROOT;
		frame_set_caller(frame, goroutine->saved_pc, goroutine->saved_sp);
		if (goroutine->saved_link)
			frame_set_value(frame, stack->snapshot->architecture->return_column,
					goroutine->saved_link);
		return STEPPER_AT_CALLER;
	}
	walk->met_scheduler |= rule->action == GO_SCHEDULE;
	bool has_stepped =
		rule->action == GO_SWITCH     ? step_switch(frame, stack, rule, region, goroutine)
		: rule->action == GO_CALLBACK ? step_callback(frame, stack, rule, region, goroutine)
		: rule->action == GO_INJECTED
			? step_injected(frame, stack, rule, region->table->stepper_table)
			: step_by_offset(frame, stack, rule);
	return has_stepped ? STEPPER_AT_CALLER : STEPPER_FAILED;
}

const struct stepper go_stepper = {
	.runtime = RUNTIME_GO,
	.section = SECTION_GOROUTINE,
	.load = load,
	.release = release,
	.bytes = bytes,
	.find_function = find_function,
	.find_rule = find_rule,
	.begin = begin,
	.step = step,
};
