#include "runtime/go_frames.h"
#include "unwind/arch/arm64.h"

#define READ_THREAD_POINTER 0xd53bd040U /* mrs x0, tpidr_el0 */
#define LOAD_G 0xf87b681cU		/* ldr x28, [x0, x27] */

/* A frame has its return address at the bottom, and the caller's frame pointer just below that. */
static struct rule rule_of(const char *function, int sp_offset)
{
	/* C's way into Go has a frame of C's shape, which its instructions show. */
	if (strcmp(function, "crosscall2") == 0 || sp_offset % ARM64_WORD)
		return (struct rule){ .kind = RULE_NONE };
	struct rule rule = { .kind = RULE_OFFSET, .base_register = ARM64_SP, .offset = sp_offset };
	int n_words = sp_offset / ARM64_WORD;
	if (n_words + 1 >= SLOT_LOST) {
		rule.kind = RULE_WIDE;
		n_words = WIDE_SLOTS_WORDS;
	}
	rule.return_slot = n_words;
	rule.slots[0] = n_words ? n_words + 1 : 0;
	return rule;
}

static uint32_t take(struct reader *code)
{
	return reader_uint(code, ARM64_INSTRUCTION_BYTES);
}

/* That of runtime.load_g. The linker sets the offset in one instruction or two. */
static uint64_t find_g_load(struct reader code)
{
	if (take(&code) != READ_THREAD_POINTER)
		return 0;
	uint64_t offset = 0;
	uint32_t next = take(&code);
	while (arm64_moves_number(next, &offset) || next == ARM64_NOP)
		next = take(&code);
	return next == LOAD_G ? offset : 0;
}

/* adrp, maybe an add, and ldr or ldp. */
static struct go_load find_variable_load(struct reader code, uint64_t address)
{
	uint32_t next = take(&code);
	unsigned base = arm64_rd(next);
	uint64_t page;
	int64_t added = 0, offset;
	if (!arm64_makes_page(next, address, &page))
		return (struct go_load){ 0 };
	next = take(&code);
	if (arm64_adds(next, &offset) && arm64_rd(next) == base && arm64_rn(next) == base) {
		added = offset;
		next = take(&code);
	}
	bool is_pair = (next & 0xffc00000) == 0xa9400000;
	if (arm64_rn(next) != base || (!arm64_loads(next, &offset) && !is_pair))
		return (struct go_load){ 0 };
	if (is_pair)
		offset = arm64_signed_bits(next, 15, 7) * ARM64_WORD;
	return (struct go_load){ page + added + offset, 1 + is_pair };
}

const struct go_frame_shape arm64_go_frame_shape = {
	.entry_points = { "_rt0_arm64_linux", "_rt0_arm64" },
	.rule = rule_of,
	.find_g_load = find_g_load,
	.find_variable_load = find_variable_load,
	.old_system_sp_offset = 2 * ARM64_WORD,
	.injected_bytes = 2 * ARM64_WORD,
};
