#include "runtime/go_frames.h"
#include "unwind/arch/x86.h"

static struct rule rule_64(const char *function, int sp_offset)
{
	struct rule rule = X86_RULE(X86_64_SP, sp_offset + 8);
	/* Every frame starts with the caller's frame pointer. */
	if (sp_offset)
		rule.slots[0] = 2;
	/* C's way into Go saves C's other registers below that, rbx lowest. */
	if (sp_offset >= N_RULE_SLOTS * 8 && strcmp(function, "crosscall2") == 0)
		memcpy(rule.slots, (uint8_t[]){ 2, 7, 6, 5, 4, 3 }, sizeof(rule.slots));
	return rule;
}

static struct rule rule_32(UNUSED const char *function, int sp_offset)
{
	return (struct rule)X86_RULE(I386_SP, sp_offset + 4);
}

/* The next three bytes are a 64-bit instruction's prefix, @opcode, and a ModRM of this form. */
static bool takes(struct reader *code, uint8_t opcode, uint8_t mask, uint8_t form)
{
	return (reader_uint(code, 1) & 0xfa) == 0x48 && reader_uint(code, 1) == opcode &&
	       (reader_uint(code, 1) & mask) == form;
}

/* Go's own code uses the FS segment for nothing else. */
static uint64_t find_g_load(struct reader code)
{
	enum {
		FS = 0x64,
		LOAD = 0x8b,
		SET = 0xc7,
		NO_BASE_OR_INDEX = 0x25,
	};
	struct reader other = code;
	int32_t offset = 0;
	if (reader_uint(&code, 1) == FS) {
		/* mov %fs:OFFSET, %reg */
		if (takes(&code, LOAD, 0xc7, 0x04) && reader_uint(&code, 1) == NO_BASE_OR_INDEX)
			offset = (int32_t)reader_uint(&code, 4);
	} else if (takes(&other, SET, 0xf8, 0xc0)) {
		/* In a position-independent program: mov $OFFSET, %reg; mov %fs:(%reg), %reg */
		int32_t value = (int32_t)reader_uint(&other, 4);
		if (reader_uint(&other, 1) == FS && takes(&other, LOAD, 0xc0, 0))
			offset = value;
	}
	return offset < 0 && offset % 8 == 0 ? -(int64_t)offset : 0;
}

/* mov OFFSET(%rip), %reg */
static struct go_load find_variable_load(struct reader code, uint64_t address)
{
	if (!takes(&code, 0x8b, 0xc7, 0x05))
		return (struct go_load){ 0 };
	int64_t offset = reader_int(&code, 4);
	return (struct go_load){ address + code.position + offset, !code.failed };
}

const struct go_frame_shape x86_64_go_frame_shape = {
	.entry_points = { "_rt0_amd64_linux", "_rt0_amd64" },
	.rule = rule_64,
	.find_g_load = find_g_load,
	.find_variable_load = find_variable_load,
	.old_system_sp_offset = 0,
};

const struct go_frame_shape i386_go_frame_shape = {
	.entry_points = { "_rt0_386_linux", "_rt0_386" },
	.rule = rule_32,
	.old_system_sp_offset = 0,
};
