#include "unwind/arch/arm64.h"

#include <dwarf.h>

enum {
	CLONE = 220,
	CLONE3 = 435,
	FEWEST_ADDRESS_BITS = 36,
};

/* A signature fills the bits above the kernel's size of address space, at whose top a stack begins.
 */
static uint64_t find_signature_mask(uint64_t entry_sp)
{
	uint64_t highest = entry_sp | 1ULL << (FEWEST_ADDRESS_BITS - 1);
	return ~(UINT64_MAX >> __builtin_clzll(highest));
}

/* The wrapper of a clone onto a new stack tests at once for its child: cmp x0, #0 or cbz x0. */
static bool is_new_thread(const struct snapshot *snapshot)
{
	uint32_t next;
	memcpy(&next, snapshot->code, sizeof(next));
	return snapshot->is_newborn && (next == 0xf100001f || (next & 0xff00001f) == 0xb4000000);
}

static void read_registers(const __u64 *saved, bool is_in_kernel, struct snapshot *ret)
{
	memcpy(ret->registers, saved, (ARM64_PC + 1) * sizeof(*saved));
	ret->signature_mask = find_signature_mask(ret->entry_sp);
	int32_t call = is_in_kernel ? (int32_t)saved[ARM64_SYSCALL] : -1;
	if (saved[ARM64_STATE] & ARM64_STATE_32_BIT) {
		ret->registers[ARM64_SP] = (uint32_t)saved[ARM64_32_BIT_SP];
		ret->registers[ARM64_FP] = ret->registers[ARM64_LR] = 0;
		call = -1;
	}
	/* An exec ends with the new program's registers, which are empty. */
	ret->in_system_call = call >= 0 && saved[ARM64_LR];
	ret->is_newborn = !saved[0] && (call == CLONE || call == CLONE3);
	/* x30 is still its parent's. */
	if (is_new_thread(ret)) {
		ret->registers[ARM64_LR] = 0;
		ret->fiber_sp = ret->registers[ARM64_SP];
	}
}

const struct architecture arm64_architecture = {
	.word_size = ARM64_WORD,
	.n_registers = ARM64_PC + 1,
	.sp = ARM64_SP,
	.fp = ARM64_FP,
	.pc = ARM64_PC,
	.return_column = ARM64_LR,
	.n_preserved = 2,
	.preserved = { ARM64_FP, ARM64_X19 },
	.forgotten = ((2ULL << ARM64_X28) - (2ULL << ARM64_X19)) | 1ULL << ARM64_LR,
	.exception = { 0, 1 },
	.own_cfi_opcode = DW_CFA_AARCH64_negate_ra_state,
	.frameless = { .kind = RULE_OFFSET, .base_register = ARM64_SP },
	.frame_pointer = { .kind = RULE_OFFSET,
			   .base_register = ARM64_FP,
			   .offset = 2 * ARM64_WORD,
			   .return_slot = 1,
			   .slots = { 2, SLOT_LOST } },
	.perf_order =
		(const int[]){ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			       17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.first_tracker_version = 195,
	/* A 32-bit program's files get no table, so its stacks end at their leaves. */
	.narrow = &arm64_architecture,
	.read_registers = read_registers,
	.stub_rule = arm64_stub_rule,
	.in_signal_stub = arm64_in_signal_stub,
	.in_entry_code = arm64_in_entry_code,
	.jumps_on = arm64_jumps_on,
	.is_landing = arm64_is_landing,
	.follows_call = arm64_follows_call,
	.infer_rule = arm64_infer_rule,
	.refute_rule = arm64_refute_rule,
	.step_signal_stub = arm64_step_signal_stub,
	.find_sp = arm64_find_sp,
	.search_for_frame = arm64_search_for_frame,
	.search_in_file = arm64_search_in_file,
	.search_in_compiled = arm64_search_in_compiled,
};
