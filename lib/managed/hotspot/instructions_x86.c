#include <inttypes.h>

#include "managed/hotspot/instructions.h"
#include "managed/hotspot/instructions_x86.h"
#include "unwind/arch/x86_decode.h"

enum {
	WORD = 8,
	SP = 4, /* as instructions number them */
	BP = 5,
	PUSH = 0x50,
	POP = 0x58,
	PUSH_FLAGS = 0x9c,
	POP_FLAGS = 0x9d,
	POP_TO_OPERAND = 0x8f,
	STORE = 0x89,
	LOAD = 0x8b,
	LEAVE = 0xc9,
	MAX_CALL_BYTES = 7,
	MAX_RESTORING_BYTES = 768, /* of the code that brings back saved vector registers */
	MAX_PUSHED_BYTES = 1 << 16,
};

static int64_t added_to_sp(const struct x86_instruction *next)
{
	enum {
		ADD = 0,
		SUBTRACT = 5
	};
	unsigned opcode = next->opcode;
	if ((opcode & ~7) == PUSH || opcode == 0x68 || opcode == 0x6a || opcode == PUSH_FLAGS ||
	    (opcode == X86_INDIRECT && next->extension == X86_INDIRECT_PUSH))
		return -WORD;
	if ((opcode & ~7) == POP || opcode == POP_FLAGS || opcode == POP_TO_OPERAND)
		return WORD;
	if ((opcode != 0x81 && opcode != 0x83) || !next->is_register || next->operand != SP)
		return 0;
	return next->extension == ADD	     ? next->immediate
	       : next->extension == SUBTRACT ? -next->immediate
					     : 0;
}

static bool is_jump(const struct x86_instruction *next)
{
	return next->opcode == X86_JUMP || next->opcode == X86_SHORT_JUMP ||
	       (next->opcode == X86_INDIRECT && next->extension == X86_INDIRECT_JUMP);
}

static bool is_call(const struct x86_instruction *next)
{
	return next->opcode == X86_CALL ||
	       (next->opcode == X86_INDIRECT && next->extension == X86_INDIRECT_CALL);
}

/* Whether what follows it says nothing of the stack as it is now. */
static bool ends_evidence(const struct x86_instruction *next)
{
	bool sets_sp =
		next->opcode == LOAD || next->opcode == 0x8d
			? next->named_register == SP
			: (next->opcode == STORE || next->opcode == 0x81 || next->opcode == 0x83) &&
				  next->is_register && next->operand == SP;
	return sets_sp || next->opcode == LEAVE || next->opcode == X86_HALT || next->opcode == 0xcc;
}

/*
 * A prologue is "push rbp; sub rsp" or "sub rsp; mov [rsp + N], rbp", and an epilogue "add rsp; pop
 * rbp" and a return. Whatever else is pushed is popped before the next jump.
 */
struct frame_shape hotspot_frame_shape(struct reader code, uint32_t frame_bytes)
{
	const int64_t body = (int64_t)frame_bytes - 2 * WORD;
	int64_t sum = 0;
	bool has_called = false;
	struct x86_instruction next;
	for (bool is_first = true;
	     x86_decode(code.data + code.position, reader_left(&code), true, &next) &&
	     imaxabs(sum) < MAX_PUSHED_BYTES;
	     is_first = false, reader_bytes(&code, next.size)) {
		int64_t added = added_to_sp(&next);
		bool is_bp = next.named_register == BP;
		if (next.opcode == X86_RETURN)
			return (struct frame_shape){ sum < 0 ? STAGE_BUILT : STAGE_ABSENT,
						     (int32_t)MAX(sum, 0) };
		if (!sum && !has_called &&
		    ((next.opcode == PUSH + BP && is_bp) ||
		     (body >= 0 && added == -body - WORD && next.size > 2)))
			return (struct frame_shape){ STAGE_ABSENT, 0 };
		if (!sum && !has_called &&
		    ((body > 0 && added == -body && next.size > 2) ||
		     (is_first && next.opcode == POP + BP && is_bp)))
			return (struct frame_shape){ STAGE_PUSHED, 0 };
		if (is_first && next.opcode == STORE && is_bp && !next.is_register &&
		    next.operand == SP && next.displacement == body)
			return (struct frame_shape){ STAGE_UNSAVED, 0 };
		/* A stub with no frame passes its caller on to a method. */
		if (!frame_bytes && !sum && !has_called && next.opcode == X86_INDIRECT &&
		    is_jump(&next))
			return (struct frame_shape){ STAGE_ABSENT, 0 };
		bool may_pop_bp = reader_left(&code) == next.size ||
				  code.data[code.position + next.size] == POP + BP;
		if ((body > 0 && added == body && next.size > 2 && sum >= 0 &&
		     (!has_called || may_pop_bp)) ||
		    is_jump(&next))
			break;
		if (!added && ends_evidence(&next))
			return (struct frame_shape){ STAGE_BUILT, 0 };
		has_called |= is_call(&next);
		sum += added;
	}
	return (struct frame_shape){ STAGE_BUILT, (int32_t)MAX(MIN(sum, MAX_PUSHED_BYTES), 0) };
}

/* "mov rsp, [rbp - 16]", or from JDK 21 on "mov rcx, [rbp - 16]; lea rsp, [rbp + rcx * 8]". */
bool hotspot_is_back_from_call(struct reader code)
{
	static const char *const starts[] = { "\x48\x8b\x65\xf0", "\x48\x8b\x4d\xf0",
					      "\x48\x8d\x64\xcd" };
	const void *next = reader_bytes(&code, 4);
	for (size_t i = 0; next && i < ARRAY_SIZE(starts); i++)
		if (memcmp(next, starts[i], 4) == 0)
			return true;
	return false;
}

struct call_site hotspot_examine_call(struct memory *memory, uint64_t return_address,
				      uint32_t frame_bytes)
{
	struct call_site site = { 0 };
	uint8_t code[MAX_CALL_BYTES + MAX_RESTORING_BYTES];
	memory_read(memory, return_address - MAX_CALL_BYTES, code, sizeof(code));
	for (size_t size = 2; size <= MAX_CALL_BYTES; size++) {
		struct x86_instruction before;
		site.is_call |= x86_decode(code + MAX_CALL_BYTES - size, size, true, &before) &&
				before.size == size && is_call(&before);
	}
	struct frame_shape shape = hotspot_frame_shape(
		reader_over(code + MAX_CALL_BYTES, MAX_RESTORING_BYTES), frame_bytes);
	site.pushed_bytes = shape.bytes;
	return site;
}

uint32_t hotspot_position_slot(unsigned release)
{
	return release > 8 ? 8 : 7;
}
