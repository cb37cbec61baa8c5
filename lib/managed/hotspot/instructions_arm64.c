#include "managed/hotspot/instructions_arm64.h"

#include "managed/hotspot/instructions.h"

enum {
	MAX_RESTORING_INSTRUCTIONS = 64, /* that bring back saved registers */
	MAX_PUSHED_BYTES = 1 << 16,
};

/* An ldp or stp of x29 and x30, by way of the stack pointer. */
static bool find_record(uint32_t instruction, const struct arm64_path *path,
			uint32_t small_frame_bytes, struct arm64_value *ret)
{
	enum {
		AFTER = 1, /* the base moves, and the offset counts only then */
		PLAIN = 2,
	};
	unsigned mode = arm64_bits(instruction, 23, 2);
	int32_t offset = (int32_t)arm64_signed_bits(instruction, 15, 7) * ARM64_WORD;
	*ret = path->registers[ARM64_SP];
	ret->offset += mode == AFTER ? 0 : offset;
	return (instruction & 0xfe007fff) == 0xa8007bfd && ret->form == FORM_SUM &&
	       (!small_frame_bytes ||
		(mode == PLAIN && offset + RECORD_BYTES == (int64_t)small_frame_bytes));
}

/* What "ld1 {...}, [sp], #N" pops. */
static int32_t popped_vector_bytes(uint32_t instruction)
{
	static const uint8_t n_registers[16] = { [2] = 4, [6] = 3, [10] = 2, [7] = 1 };
	if ((instruction & 0xbfff03e0) != 0x0cdf03e0)
		return 0;
	return n_registers[arm64_bits(instruction, 12, 4)] * (8 << arm64_bits(instruction, 30, 1));
}

void hotspot_look_ahead(const uint32_t *code, size_t n, uint32_t small_frame_bytes,
			struct outlook *ret)
{
	struct arm64_path *path = &ret->path;
	struct arm64_value *sp = &path->registers[ARM64_SP];
	ret->event = EVENT_NONE;
	ret->popped_bytes = 0;
	arm64_path_begin(path, 0);
	for (const uint32_t *next = code; next < code + n; next++) {
		bool has_link = arm64_is_unchanged(path, ARM64_LR);
		bool loads = arm64_bits(*next, 22, 1);
		if ((loads || has_link) &&
		    find_record(*next, path, small_frame_bytes, &ret->record)) {
			ret->event = loads ? EVENT_RESTORES : EVENT_SAVES;
			return;
		}
		if (arm64_is_return(*next) || arm64_is_indirect_jump(*next)) {
			if (has_link)
				ret->event =
					arm64_rn(*next) == ARM64_LR ? EVENT_RETURNS : EVENT_JUMPS;
			return;
		}
		/* udf, brk and the like. */
		if (arm64_is_jump(*next) || *next >> 16 == 0 || *next >> 24 == 0xd4)
			return;
		if (arm64_is_call(*next))
			arm64_path_call(path);
		else if (popped_vector_bytes(*next))
			sp->offset += popped_vector_bytes(*next);
		else if (!arm64_is_conditional(*next))
			arm64_path_execute(path, *next);
		if (sp->form != FORM_SUM)
			continue;
		if (sp->offset > MAX_PUSHED_BYTES || sp->offset < -MAX_PUSHED_BYTES)
			return;
		if (sp->base == ARM64_SP)
			ret->popped_bytes = MAX(ret->popped_bytes, sp->offset);
	}
}

struct call_site hotspot_examine_call(struct memory *memory, uint64_t return_address,
				      uint32_t frame_bytes)
{
	uint32_t code[1 + MAX_RESTORING_INSTRUCTIONS];
	if (return_address % ARM64_INSTRUCTION_BYTES)
		return (struct call_site){ 0 };
	memory_read(memory, return_address - ARM64_INSTRUCTION_BYTES, code, sizeof(code));
	struct outlook outlook;
	hotspot_look_ahead(code + 1, MAX_RESTORING_INSTRUCTIONS,
			   frame_bytes < LARGE_FRAME_BYTES ? frame_bytes : 0, &outlook);
	int64_t pushed = outlook.popped_bytes;
	if (outlook.event == EVENT_RESTORES && outlook.record.base == ARM64_SP)
		pushed = MAX((int64_t)outlook.record.offset + RECORD_BYTES - frame_bytes, 0);
	return (struct call_site){ arm64_is_call(code[0]), (int32_t)pushed };
}

/* JDK 9 added the class's mirror, and a word that keeps the frame aligned. */
uint32_t hotspot_position_slot(unsigned release)
{
	return release > 8 ? 9 : 7;
}
