/*
 * The layout of a frame. On Linux too, each function has Windows' unwind codes, which describe its
 * prologue. They say nothing of its epilogues, so those are found among its instructions.
 */
#include "base/reader.h"
#include "managed/dotnet/clr.h"
#include "unwind/arch/x86_decode.h"

enum {
	WORD = 8,
	SP = 4, /* as instructions number them */
	BP = 5,
	POP = 0x58,
	MAX_EPILOGUE_INSTRUCTIONS = 16,
	MAX_FRAME_BYTES = 256 * MIB,
	CHAINED_INFO = 4 << 3,
};

enum unwind_operation {
	PUSH_REGISTER,
	ALLOCATE_LARGE,
	ALLOCATE_SMALL,
	SET_FRAME_POINTER,
	SAVE_REGISTER,
	SAVE_REGISTER_FAR,
	SET_FRAME_POINTER_LARGE = 11,
};

/* In bytes from the stack pointer, or from the frame pointer. */
struct frame {
	int64_t size; /* below the return address */
	int64_t saved_fp;
	bool has_saved_fp, is_from_fp;
};

static void undo_push(struct frame *frame, unsigned number)
{
	if (number == BP) {
		frame->saved_fp = frame->size;
		frame->has_saved_fp = true;
	}
	frame->size += WORD;
}

static bool undo(struct frame *frame, struct reader *codes, int64_t fp_distance)
{
	unsigned byte = reader_uint(codes, 1), detail = byte >> 4;
	switch (byte % 16) {
	case PUSH_REGISTER:
		undo_push(frame, detail);
		return true;
	case ALLOCATE_LARGE:
		frame->size +=
			(int64_t)(detail ? reader_uint(codes, 4) : WORD * reader_uint(codes, 2));
		return true;
	case ALLOCATE_SMALL:
		frame->size += WORD * (detail + 1LL);
		return true;
	case SET_FRAME_POINTER_LARGE:
		fp_distance = 16 * (int64_t)reader_uint(codes, 4);
		/* fall through */
	case SET_FRAME_POINTER:
		*frame = (struct frame){ .size = -fp_distance, .is_from_fp = true };
		return true;
	case SAVE_REGISTER:
	case SAVE_REGISTER_FAR:
		reader_bytes(codes, byte % 16 == SAVE_REGISTER ? 2 : 4);
		return detail != BP;
	default:
		return false;
	}
}

/* The codes run backwards, and each has the offset at which its instruction has been done. */
static bool undo_prologue(struct memory *memory, const struct clr_function *function,
			  uint64_t address, struct frame *ret, uint64_t *ret_end)
{
	struct {
		uint8_t flags, prologue_bytes, n_codes, frame_register;
	} head;
	uint16_t words[UINT8_MAX];
	if (!memory_read(memory, function->unwind_info, &head, sizeof(head)) ||
	    head.flags % 8 != 1 || head.flags & CHAINED_INFO ||
	    !memory_read(memory, function->unwind_info + sizeof(head), words, 2UL * head.n_codes))
		return false;
	*ret = (struct frame){ 0 };
	*ret_end = function->start + head.prologue_bytes;
	struct reader codes = reader_over(words, 2UL * head.n_codes);
	while (reader_left(&codes)) {
		struct frame ignored = { 0 };
		bool is_done = function->start + reader_uint(&codes, 1) <= address;
		if (!undo(is_done ? ret : &ignored, &codes, 16LL * (head.frame_register >> 4)))
			return false;
	}
	return !codes.failed;
}

/* The function's instructions in turn. */
struct cursor {
	struct memory *memory;
	uint64_t address, end;
	uint64_t window_start, window_end;
	uint8_t window[256];
};

static bool next_instruction(struct cursor *cursor, struct x86_instruction *ret)
{
	if (cursor->window_end < MIN(cursor->address + X86_MAX_INSTRUCTION_SIZE, cursor->end)) {
		size_t size = MIN(cursor->end - cursor->address, sizeof(cursor->window));
		if (!memory_read(cursor->memory, cursor->address, cursor->window, size))
			return false;
		cursor->window_start = cursor->address;
		cursor->window_end = cursor->address + size;
	}
	if (!x86_decode(cursor->window + (cursor->address - cursor->window_start),
			cursor->window_end - cursor->address, true, ret))
		return false;
	cursor->address += ret->size;
	return true;
}

static bool is_pop(const struct x86_instruction *instruction)
{
	return instruction->opcode >= POP && instruction->opcode < POP + 8;
}

static bool frees_stack(const struct x86_instruction *instruction)
{
	return (instruction->opcode == 0x81 || instruction->opcode == 0x83) &&
	       instruction->is_register && instruction->operand == SP && !instruction->extension;
}

static bool is_indirect(const struct x86_instruction *instruction, unsigned extension)
{
	return instruction->opcode == X86_INDIRECT && instruction->extension == extension;
}

static bool is_call(const struct x86_instruction *instruction)
{
	return instruction->opcode == X86_CALL || is_indirect(instruction, X86_INDIRECT_CALL);
}

/* Only an epilogue pops. Where a frame can grow, its body may free stack too. */
static bool is_in_epilogue(const struct frame *body, const struct x86_instruction *previous,
			   const struct x86_instruction *next)
{
	return is_pop(next) || is_pop(previous) || next->opcode == X86_RETURN ||
	       (frees_stack(previous) && !body->is_from_fp);
}

/* It ends in a return, or in the jump of a tail call. */
static bool finish_epilogue(struct cursor *cursor, struct x86_instruction next, struct frame *ret)
{
	*ret = (struct frame){ 0 };
	for (size_t i = 0; i < MAX_EPILOGUE_INSTRUCTIONS; i++) {
		if (is_pop(&next))
			undo_push(ret, next.named_register);
		else if (frees_stack(&next))
			ret->size += next.immediate;
		else
			return next.opcode == X86_RETURN || next.opcode == X86_JUMP ||
			       is_indirect(&next, X86_INDIRECT_JUMP);
		if (!next_instruction(cursor, &next))
			break;
	}
	return false;
}

static bool set_layout(const struct frame *frame, struct answer *answer)
{
	answer->frame_bytes = frame->size + WORD;
	answer->offset = frame->has_saved_fp ? (int32_t)(frame->size + WORD - frame->saved_fp) : 0;
	answer->has_frame_pointer = frame->is_from_fp;
	return frame->size >= 0 && frame->size < MAX_FRAME_BYTES;
}

const bool clr_knows_frames = true;

bool clr_describe_frame(struct memory *memory, const struct clr_function *function,
			uint64_t address, bool is_return, struct finding *ret)
{
	struct frame frame;
	uint64_t first; /* of the stretch in which the frame is whole */
	if (!undo_prologue(memory, function, address, &frame, &first))
		return false;
	struct cursor cursor = { memory, function->start, .end = function->end };
	struct x86_instruction previous = { 0 }, next;
	for (; cursor.address < address; previous = next) {
		if (!next_instruction(&cursor, &next))
			return false;
		if (is_in_epilogue(&frame, &previous, &next))
			first = MAX(first, cursor.address);
	}
	if (cursor.address != address)
		return false;
	if (is_return)
		return is_call(&previous) && set_layout(&frame, &ret->answer);

	uint64_t end = address;
	for (; end <= address + UINT8_MAX && next_instruction(&cursor, &next); previous = next) {
		if (!is_in_epilogue(&frame, &previous, &next))
			end = cursor.address;
		else if (end > address)
			break;
		else
			return finish_epilogue(&cursor, next, &frame) &&
			       set_layout(&frame, &ret->answer);
	}
	if (first <= address && address < end)
		finding_set_range(ret, address, first, end);
	return set_layout(&frame, &ret->answer);
}
