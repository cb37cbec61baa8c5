/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The registers of a record from arm64, for the BPF program and the daemon alike. */
#pragma once

/* The order of the kernel's struct pt_regs. Up to the state it is ABI, and DWARF's order too. */
enum arm64_register {
	ARM64_X19 = 19,
	ARM64_X28 = 28,
	ARM64_FP,
	ARM64_LR,
	ARM64_SP,
	ARM64_PC,
	ARM64_STATE,
	ARM64_FIRST_ARGUMENT, /* of a system call */
	ARM64_SYSCALL,	      /* in its low half; negative outside one */
	N_ARM64_SAVED,
};

enum {
	ARM64_STATE_LEVEL = 0xf,
	ARM64_STATE_32_BIT = 0x10,
	ARM64_32_BIT_SP = 13,
};
