/* Rules for code that was made at run time, where the frame pointer would skip a caller or fail. */
#include "unwind/arch/x86.h"
#include "unwind/arch/x86_decode.h"

enum {
	SP = 4, /* as instructions number them */
	BP = 5,
	PUSH = 0x50,
	POP = 0x58,
	MOVE_TO_OPERAND = 0x89,
	MOVE_FROM_OPERAND = 0x8b,
	RETURN_AND_POP = 0xc2,
	LEAVE = 0xc9,
	MAX_SHORT_FRAME = 4096,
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

/* What @next adds to a register, if it is an addition or subtraction of a number. */
static int64_t addend(const struct x86_instruction *next, unsigned register_number)
{
	enum {
		ADD = 0,
		SUBTRACT = 5
	};
	if ((next->opcode != 0x81 && next->opcode != 0x83) || !next->is_register ||
	    next->operand != register_number)
		return 0;
	return next->extension == ADD	     ? next->immediate
	       : next->extension == SUBTRACT ? -next->immediate
					     : 0;
}

static bool decode_at(const struct snapshot *snapshot, size_t offset, struct x86_instruction *ret)
{
	return x86_decode(snapshot->code + offset, sizeof(snapshot->code) - offset,
			  snapshot->architecture->word_size == 8, ret);
}

/*
 * Follows a prologue to where it will put the frame pointer, or an epilogue to its return.
 * HotSpot's shorter prologue makes room first, and then sets the pointer in two steps.
 */
bool x86_jit_frameless_rule(const struct snapshot *snapshot, struct rule *ret)
{
	const struct architecture *architecture = snapshot->architecture;
	const int word = architecture->word_size;
	struct x86_instruction next;
	*ret = architecture->frameless;
	if (decode_at(snapshot, 0, &next) && addend(&next, BP) > 0 &&
	    addend(&next, BP) < MAX_SHORT_FRAME) {
		*ret = architecture->frame_pointer;
		ret->offset += (int32_t)addend(&next, BP);
		return true;
	}
	int64_t pushed = 0;
	for (size_t offset = 0; decode_at(snapshot, offset, &next); offset += next.size) {
		if (next.opcode == X86_RETURN || next.opcode == RETURN_AND_POP)
			return !pushed;
		if (sets_frame_pointer(&next)) {
			if (!decode_at(snapshot, offset + next.size, &next))
				return false;
			int64_t cfa = addend(&next, BP) + 2 * word - pushed;
			ret->offset = (int32_t)cfa;
			return cfa > 0 && cfa < MAX_SHORT_FRAME;
		}
		if (next.opcode == PUSH + BP && next.named_register == BP)
			pushed += word;
		else if (addend(&next, SP) < 0)
			pushed -= addend(&next, SP);
		else if (ends_evidence(&next))
			return false;
	}
	return false;
}

/*
 * Each of its frames has one size, and near its top a record for the vmprof profiler, which holds
 * the frame's own address. Its helpers and the arguments of calls lie below.
 */
bool x86_jit_pypy_rule(const struct frame_state *frame, struct stack_reader *stack,
		       struct rule *ret)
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
		*ret = (struct rule)X86_RULE(architecture->sp, (n + FRAME_WORDS) * WORD);
		/* It saves the other preserved registers right above, in the same order as ours. */
		for (int i = 0; i < architecture->n_preserved; i++)
			ret->slots[i] = FRAME_WORDS - SAVED_BP_WORD - i;
		return true;
	}
	return false;
}

/*
 * Below the frame pointer lie the caller's stack pointer, and then the frame's own, which is
 * cleared when the call returns. Newer releases store that one as a count of words from the frame
 * pointer.
 */
uint64_t x86_jit_hotspot_call_sp(const struct snapshot *snapshot, uint64_t fp)
{
	enum {
		WORD = 8,
		MIN_FRAME_WORDS = 8,
		MAX_FRAME_WORDS = 1 << 16,
	};
	uint64_t own, callers;
	if (snapshot->architecture->word_size != WORD ||
	    !stack_peek(snapshot, fp - 2ULL * WORD, &own))
		return 0;
	uint64_t words = -own < MAX_FRAME_WORDS ? -own : (fp - own) / WORD;
	bool is_calling = words >= MIN_FRAME_WORDS && words < MAX_FRAME_WORDS &&
			  stack_peek(snapshot, fp - WORD, &callers) &&
			  (callers - fp) / WORD < MAX_FRAME_WORDS;
	return is_calling ? fp - words * WORD : 0;
}
