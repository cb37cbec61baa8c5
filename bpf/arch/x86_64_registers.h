/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The registers of a record from x86-64, for the BPF program and the daemon alike. */
#pragma once

/* The order of the kernel's struct pt_regs, which is ABI. */
enum saved_register {
	SAVED_R15,
	SAVED_R14,
	SAVED_R13,
	SAVED_R12,
	SAVED_BP,
	SAVED_BX,
	SAVED_R11,
	SAVED_R10,
	SAVED_R9,
	SAVED_R8,
	SAVED_AX,
	SAVED_CX,
	SAVED_DX,
	SAVED_SI,
	SAVED_DI,
	SAVED_SYSCALL,
	SAVED_IP,
	SAVED_CS,
	SAVED_FLAGS,
	SAVED_SP,
	SAVED_SS,
	N_SAVED_REGISTERS,
};
