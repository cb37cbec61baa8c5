#include "unwind/arch/x86.h"

#include "arch/x86_64_registers.h"

enum {
	X86_64_CLONE = 56,
	I386_CLONE = 120,
	CLONE3 = 435, /* on both */
};

static void read_registers(const __u64 *saved, bool is_in_kernel, struct snapshot *ret)
{
	/* Where each DWARF register was saved. */
	static const uint8_t saved_as[2][X86_64_IP + 1] = {
		{ SAVED_AX, SAVED_DX, SAVED_CX, SAVED_BX, SAVED_SI, SAVED_DI, SAVED_BP, SAVED_SP,
		  SAVED_R8, SAVED_R9, SAVED_R10, SAVED_R11, SAVED_R12, SAVED_R13, SAVED_R14,
		  SAVED_R15, SAVED_IP },
		{ SAVED_AX, SAVED_CX, SAVED_DX, SAVED_BX, SAVED_SP, SAVED_BP, SAVED_SI, SAVED_DI,
		  SAVED_IP },
	};
	bool is_32_bit = ret->architecture->word_size == 4;
	for (size_t i = 0; i < ARRAY_SIZE(*saved_as); i++)
		ret->registers[i] =
			saved[saved_as[is_32_bit][i]] & (is_32_bit ? UINT32_MAX : UINT64_MAX);
	ret->signature_mask = 0;

	/* syscall leaves its return address in rcx. Starting a handler changes only rip. */
	int64_t call = is_in_kernel ? (int64_t)saved[SAVED_SYSCALL] : -1;
	ret->in_system_call = call >= 0 && !is_32_bit && saved[SAVED_CX] == saved[SAVED_IP];
	ret->is_newborn = !saved[SAVED_AX] &&
			  (call == CLONE3 || call == (is_32_bit ? I386_CLONE : X86_64_CLONE));
}

#define OPERATIONS                                                                          \
	.first_tracker_version = 193, .read_registers = read_registers,                     \
	.stub_rule = x86_stub_rule, .in_signal_stub = x86_in_signal_stub,                   \
	.in_entry_code = x86_in_entry_code, .jumps_on = x86_jumps_on,                       \
	.is_landing = x86_is_landing, .follows_call = x86_follows_call,                     \
	.infer_rule = x86_infer_rule, .refute_rule = x86_refute_rule,                       \
	.step_signal_stub = x86_step_signal_stub, .search_for_frame = x86_search_for_frame, \
	.search_in_file = x86_search_in_file, .search_in_compiled = x86_search_in_compiled

const struct architecture i386_architecture = {
	.word_size = 4,
	.n_registers = I386_IP + 1,
	.sp = I386_SP,
	.fp = I386_BP,
	.pc = I386_IP,
	.return_column = I386_IP,
	.n_preserved = 4,
	.preserved = { I386_BP, I386_BX, I386_SI, I386_DI },
	.forgotten = 1ULL << I386_IP,
	.exception = { I386_AX, I386_DX },
	.frameless = X86_RULE(I386_SP, 4),
	.frame_pointer = X86_RULE(I386_BP, 8, .slots = { 2 }),
	.perf_order = (const int[]){ 0, 3, 1, 2, 6, 7, 5, 4, 8 },
	OPERATIONS,
};

const struct architecture x86_64_architecture = {
	.word_size = 8,
	.n_registers = X86_64_IP + 1,
	.sp = X86_64_SP,
	.fp = X86_64_BP,
	.pc = X86_64_IP,
	.return_column = X86_64_IP,
	.n_preserved = 6,
	.preserved = { X86_64_BP, X86_64_BX, X86_64_R12, X86_64_R12 + 1, X86_64_R12 + 2,
		       X86_64_R12 + 3 },
	.forgotten = 1ULL << X86_64_IP,
	.exception = { X86_64_AX, X86_64_DX },
	.frameless = X86_RULE(X86_64_SP, 8),
	.frame_pointer = X86_RULE(X86_64_BP, 16, .slots = { 2 }),
	.perf_order = (const int[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 },
	.narrow = &i386_architecture,
	OPERATIONS,
};
