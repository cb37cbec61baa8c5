#include "unwind/rule_program.h"

#include <dwarf.h>

enum {
	MAX_OPERATIONS = 1 << 16, /* in all the programs of a file */
	MAX_DEPTH = 16,
};

int rule_programs_add(struct rule_programs *programs, const struct rule_operation *operations,
		      size_t n)
{
	if (programs->operations.n + n > MAX_OPERATIONS)
		return -E2BIG;
	if (ARRAY_RESERVE(&programs->operations, n) < 0 || ARRAY_RESERVE(&programs->starts, 1) < 0)
		return -ENOMEM;
	uint64_t hash = hash_record(operations, n * sizeof(*operations));
	int id = INTERN(&programs->hashes, &hash);
	if (id == (int)programs->starts.n) {
		programs->starts.items[programs->starts.n++] = programs->operations.n;
		memcpy(programs->operations.items + programs->operations.n, operations,
		       n * sizeof(*operations));
		programs->operations.n += n;
	}
	return id;
}

size_t rule_programs_bytes(const struct rule_programs *programs)
{
	return ARRAY_BYTES(&programs->operations) + INTERNED_BYTES(&programs->hashes) +
	       ARRAY_BYTES(&programs->starts);
}

void rule_programs_release(struct rule_programs *programs)
{
	ARRAY_RELEASE(&programs->operations);
	INTERNED_RELEASE(&programs->hashes);
	ARRAY_RELEASE(&programs->starts);
}

static bool apply_binary(unsigned atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_shr:
		*left >>= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_lt:
		*left = (int64_t)*left < (int64_t)right;
		return true;
	default:
		return false;
	}
}

bool rule_program_supports(unsigned atom)
{
	uint64_t left = 0;
	return atom == DW_OP_constu || atom == DW_OP_bregx || atom == DW_OP_call_frame_cfa ||
	       atom == DW_OP_deref || atom == DW_OP_plus_uconst || atom == DW_OP_drop ||
	       apply_binary(atom, &left, 0);
}

struct evaluation {
	const struct frame_state *callee;
	struct frame_state caller;
	struct stack_reader *stack;
	uint64_t word_mask;
	uint64_t cfa;
	uint64_t values[MAX_DEPTH];
	size_t depth;
};

static bool push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->depth == MAX_DEPTH)
		return step_fails(evaluation->stack, UNWIND_BAD_RULE);
	evaluation->values[evaluation->depth++] = value & evaluation->word_mask;
	return true;
}

/* The operations that pop a value. */
static bool consume(struct evaluation *evaluation, const struct rule_operation *operation,
		    uint64_t top)
{
	switch (operation->atom) {
	case DW_OP_deref:
		return stack_read(evaluation->stack, top, &top) && push(evaluation, top);
	case DW_OP_plus_uconst:
		return push(evaluation, top + operation->operand);
	case DW_OP_drop:
		return true;
	case OP_SET_CFA:
		evaluation->cfa = top;
		break;
	case OP_SET_SAVED:
		frame_set_saved(&evaluation->caller, operation->register_number, top);
		break;
	case OP_SET_VALUE:
		frame_set_value(&evaluation->caller, operation->register_number, top);
		break;
	default:
		if (!evaluation->depth)
			return step_fails(evaluation->stack, UNWIND_BAD_RULE);
		uint64_t left = evaluation->values[--evaluation->depth];
		return apply_binary(operation->atom, &left, top) && push(evaluation, left);
	}
	evaluation->depth = 0;
	return true;
}

static bool execute(struct evaluation *evaluation, const struct rule_operation *operation)
{
	uint64_t value;
	switch (operation->atom) {
	case DW_OP_constu:
		return push(evaluation, operation->operand);
	case DW_OP_call_frame_cfa:
		return push(evaluation, evaluation->cfa);
	case DW_OP_bregx:
		return frame_register(evaluation->callee, evaluation->stack,
				      operation->register_number, &value) &&
		       push(evaluation, value + operation->operand);
	default:
		if (!evaluation->depth)
			return step_fails(evaluation->stack, UNWIND_BAD_RULE);
		return consume(evaluation, operation, evaluation->values[--evaluation->depth]);
	}
}

/* The program counter and the stack pointer are needed at once, so they do not stay on the stack.
 */
static bool settle(struct evaluation *evaluation, unsigned number, uint64_t *ret)
{
	const struct frame_state *caller = &evaluation->caller;
	*ret = caller->values[number];
	return !(caller->on_stack >> number & 1) || stack_read(evaluation->stack, *ret, ret);
}

bool step_by_program(struct frame_state *frame, struct stack_reader *stack,
		     const struct rule_programs *programs, const struct rule *rule)
{
	const struct architecture *architecture = stack->snapshot->architecture;
	struct evaluation evaluation = { .callee = frame,
					 .caller = *frame,
					 .stack = stack,
					 .word_mask =
						 UINT64_MAX >> (64 - 8 * architecture->word_size) };
	struct frame_state *caller = &evaluation.caller;
	caller->known &= ~(register_bit(architecture->sp) | register_bit(architecture->pc));

	const struct rule_operation *operation =
		programs->operations.items + programs->starts.items[rule->offset];
	for (; operation->atom != OP_END; operation++)
		if (!execute(&evaluation, operation))
			return false;

	if (!(caller->known >> architecture->sp & 1))
		frame_set_value(caller, architecture->sp, evaluation.cfa);
	if (!(caller->known >> architecture->pc & 1))
		return step_fails(stack, UNWIND_BAD_RULE);
	if (!settle(&evaluation, architecture->pc, &caller->pc) ||
	    !settle(&evaluation, architecture->sp, &caller->sp))
		return false;
	/* The stack pointer alone may stand still, as in vfork, or move anywhere, as in longjmp. */
	if (caller->pc == frame->pc && caller->sp == frame->sp)
		return step_fails(stack, UNWIND_BAD_RULE);
	caller->is_return = !(rule->flags & RULE_INTERRUPTS);
	if (caller->is_return) {
		caller->pc &= ~stack->snapshot->signature_mask;
		caller->known &= ~register_bit(architecture->return_column);
	}
	*frame = *caller;
	return true;
}
