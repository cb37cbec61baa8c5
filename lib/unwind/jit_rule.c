#include "unwind/jit_rule.h"

#include "unwind/x86_decode.h"

enum {
	SP = 4, /* as instructions number them */
	BP = 5,
	PUSH = 0x50,
	POP = 0x58,
	MOVE_TO_OPERAND = 0x89,
	MOVE_FROM_OPERAND = 0x8b,
	RETURN_AND_POP = 0xc2,
	LEAVE = 0xc9,
};

static bool sets_frame_pointer(const struct x86_instruction *next)
{
	return next->is_register && ((next->opcode == MOVE_TO_OPERAND && next->operand == BP &&
				      next->named_register == SP) ||
				     (next->opcode == MOVE_FROM_OPERAND && next->operand == SP &&
				      next->named_register == BP));
}

/* Whether what follows it says nothing of the stack as it is now. */
static bool ends_evidence(const struct x86_instruction *next)
{
	static const uint8_t opcodes[] = { X86_CALL, X86_JUMP, X86_SHORT_JUMP, X86_INDIRECT,
					   X86_HALT, LEAVE,    0x68,	       0x6a,
					   0x8f,     0xcc };
	bool is_push_or_pop = next->opcode >= PUSH && next->opcode < POP + 8;
	bool may_set_sp = (next->opcode == 0x8d || next->opcode == MOVE_FROM_OPERAND)
				  ? next->named_register == SP
				  : next->is_register && next->operand == SP;
	return is_push_or_pop || may_set_sp ||
	       (next->opcode <= UINT8_MAX && memchr(opcodes, next->opcode, sizeof(opcodes)));
}

bool jit_frameless_rule(const struct snapshot *snapshot, struct rule *ret)
{
	const struct architecture *architecture = snapshot->architecture;
	*ret = (struct rule){ .base_register = architecture->sp,
			      .offset = architecture->word_size };
	bool has_pushed = false;
	struct x86_instruction next;
	for (size_t offset = 0; x86_decode(snapshot->code + offset, sizeof(snapshot->code) - offset,
					   architecture->word_size == 8, &next);
	     offset += next.size) {
		if (sets_frame_pointer(&next)) {
			ret->offset *= has_pushed ? 1 : 2;
			return true;
		}
		/* A function that has a frame may push the register too, so the next step must
		 * follow. */
		if (has_pushed)
			return false;
		if (next.opcode == X86_RETURN || next.opcode == RETURN_AND_POP)
			return true;
		has_pushed = next.opcode == PUSH + BP && next.named_register == BP;
		if (!has_pushed && ends_evidence(&next))
			return false;
	}
	return false;
}

/*
 * Each of its frames has one size, and near its top a record for the vmprof profiler, which holds
 * the frame's own address. Its helpers and the arguments of calls lie below.
 */
bool jit_pypy_rule(const struct frame_state *frame, struct stack_reader *stack, struct rule *ret)
{
	enum {
		WORD = 8,
		FRAME_WORDS = 24, /* with the return address */
		SAVED_BP_WORD = 12,
		OWN_ADDRESS_WORD = 20,
		TAG_WORD = 21,
		COMPILED_TAG = 3,
		MAX_WORDS_BELOW = 32,
	};
	const struct architecture *architecture = stack->snapshot->architecture;
	for (int n = 0; architecture->word_size == WORD && n <= MAX_WORDS_BELOW; n++) {
		uint64_t base = frame->sp + (uint64_t)n * WORD, address, tag;
		if (!stack_read(stack, base + (uint64_t)OWN_ADDRESS_WORD * WORD, &address))
			return false;
		if (address != base || !stack_read(stack, base + (uint64_t)TAG_WORD * WORD, &tag) ||
		    tag != COMPILED_TAG)
			continue;
		*ret = (struct rule){ .base_register = architecture->sp,
				      .offset = (n + FRAME_WORDS) * WORD };
		/* It saves the other preserved registers right above, in the same order as ours. */
		for (int i = 0; i < architecture->n_preserved; i++)
			ret->slots[i] = FRAME_WORDS - SAVED_BP_WORD - i;
		return true;
	}
	return false;
}
