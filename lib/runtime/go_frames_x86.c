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

const struct go_frame_shape x86_64_go_frame_shape = {
	.entry_points = { "_rt0_amd64_linux", "_rt0_amd64" },
	.rule = rule_64,
	.old_system_sp_offset = 0,
};

const struct go_frame_shape i386_go_frame_shape = {
	.entry_points = { "_rt0_386_linux", "_rt0_386" },
	.rule = rule_32,
	.old_system_sp_offset = 0,
};
