/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* x86-64, with its 32-bit processes. @registers are those of a record or of a program's context. */
#pragma once

#include "arch/x86_64_registers.h"

#define ARCH_NAME "x86"

enum {
	ARCH_N_REGISTERS = N_SAVED_REGISTERS,
	ARCH_N_CONTEXT_REGISTERS =
		N_SAVED_REGISTERS, /* the first of those, in a program's context */
	ARCH_ADDRESS_BITS = 47,	   /* of user space */
	ARCH_MIN_PAGE_BYTES = 4096,
	ARCH_HAS_LINK_REGISTER = 0,
};

#ifdef __bpf__

#include "core/target.h"

enum {
	ARCH_RED_ZONE_BYTES = 128,
	/* Within a thread's descriptor: glibc's first 32 keys, and musl's pointer to its keys. */
	ARCH_GLIBC_KEYS = 0x310,
	ARCH_MUSL_KEYS_POINTER = 0x80,
	/* From the thread pointer: the address of the list of its modules' thread-local blocks. */
	ARCH_GLIBC_MODULES = 8,
	ARCH_MUSL_MODULES = 8,
	/* How far above its descriptor a thread pointer may lie that the kernel has yet to see. */
	ARCH_MIN_DESCRIPTOR_BYTES = 0,
	ARCH_MAX_DESCRIPTOR_BYTES = 0,
	/* Where PHP's interpreter keeps its frame and its instruction, if gcc has built it. */
	ARCH_PHP_FRAME = SAVED_R14,
	ARCH_PHP_INSTRUCTION = SAVED_R15,
	ARCH_USUAL_G_OFFSET = 8, /* for arch_current_g(), when Go's own linker chose it */
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct desc_struct {
	__u16 limit0;
};

struct thread_struct {
	struct desc_struct tls_array[1];
	unsigned long fsbase;
	unsigned long gsbase;
};

struct task_struct___x86 {
	struct thread_struct thread;
};

#pragma clang attribute pop

static __always_inline __u64 arch_sp(const __u64 *registers)
{
	return registers[SAVED_SP];
}

static __always_inline __u64 arch_fp(const __u64 *registers)
{
	return registers[SAVED_BP];
}

static __always_inline __u64 arch_ip(const __u64 *registers)
{
	return registers[SAVED_IP];
}

static __always_inline bool arch_in_kernel(const __u64 *registers)
{
	const __u64 user_privilege = 3;
	return (registers[SAVED_CS] & user_privilege) != user_privilege;
}

static __always_inline bool arch_is_32_bit(const __u64 *registers)
{
	const __u16 user_32_bit_cs = 0x23;
	return (__u16)registers[SAVED_CS] == user_32_bit_cs;
}

/* @n is a constant from 0 to 2. <profd.h> puts a probe's arguments in the same places. */
static __always_inline __u64 arch_argument(const __u64 *registers, int n)
{
	return registers[n == 0 ? SAVED_DI : n == 1 ? SAVED_SI : SAVED_DX];
}

/* How many descriptors a thread that is in poll() or select() may be waiting for; else -1. */
static __always_inline long arch_polled_descriptors(const __u64 *registers)
{
	enum {
		POLL = 7,
		SELECT = 23,
		PSELECT = 270,
		PPOLL = 271,
	};
	__u64 call = arch_is_32_bit(registers) ? 0 : registers[SAVED_SYSCALL];
	if (call == POLL || call == PPOLL)
		return (__u32)registers[SAVED_SI];
	/* It is told only where its sets end. */
	if (call == SELECT || call == PSELECT)
		return (__u32)registers[SAVED_DI] ? (long)(__u32)registers[SAVED_DI] + 1 : 0;
	return -1;
}

/* A thread library puts the stack below it. A 32-bit thread's is the base of a segment. */
static __always_inline __u64 arch_thread_pointer(struct task_struct *task, bool is_32_bit)
{
	struct task_struct___x86 *own = (void *)task;
	if (!is_32_bit)
		return own->thread.fsbase;
	__u64 segment;
	bpf_core_read(&segment, sizeof(segment), &own->thread.tls_array);
	return (segment >> 16 & 0xffffff) | segment >> 56 << 24;
}

/* What pthread_self() returns, in a 64-bit process. Here and for labels, @target has its task. */
static __always_inline __u64 arch_thread_descriptor(struct target target)
{
	return arch_thread_pointer(target.task, false);
}

/* A thread library's descriptor points at itself. A runtime that makes its own threads has none. */
static __always_inline bool arch_is_library_thread(struct target target, __u64 thread_pointer)
{
	return user_word(target, thread_pointer) == thread_pointer;
}

/* The thread-local variable that lies @offset bytes away from the thread pointer. */
static __always_inline __u64 arch_thread_local(__u64 thread_pointer, __u64 offset)
{
	return thread_pointer - offset;
}

/* What would be the g of a Go thread. Its assembly and C code do not keep it in a register. */
static __always_inline __u64 arch_current_g(struct target target, const __u64 *registers,
					    __u64 thread_pointer, __u64 offset, bool is_32_bit)
{
	(void)registers;
	return thread_pointer
		       ? user_pointer(target, arch_thread_local(thread_pointer, offset), is_32_bit)
		       : 0;
}

/* Where <profd.h> publishes the address of a thread's labels. */
static __always_inline __u64 arch_labels_word(struct target target)
{
	return ((struct task_struct___x86 *)target.task)->thread.gsbase;
}

/* A new thread inherits that word, but not the labels, which name their @owner. */
static __always_inline bool arch_owns_labels(struct task_struct *task, __u64 owner)
{
	return owner == arch_thread_pointer(task, false);
}

/*
 * The stack pointer that a signal interrupted, or 0. @top ends the alternate stack. The frame lies
 * at a fixed distance below the saved FPU state, whose size varies, and points to that state.
 */
static __always_inline __u64 arch_interrupted_sp(struct target target, __u64 top, bool is_32_bit)
{
	enum {
		FPU_ALIGNMENT = 64,
		MIN_FPU_BYTES = 512,
		MAX_FPU_BYTES = 12 * 1024,
	};
	/* A 32-bit frame points at the x87's old form of the state, which comes before it. */
	__u64 start_below = is_32_bit ? 112 : 0;
	__u64 pointer_below = is_32_bit ? 148 : 224, sp_below = is_32_bit ? 196 : 288;
	for (int size = MIN_FPU_BYTES; size < MAX_FPU_BYTES; size += FPU_ALIGNMENT) {
		__u64 state = (top - size) & -(__u64)FPU_ALIGNMENT;
		if (user_pointer(target, state - pointer_below, is_32_bit) == state - start_below)
			return user_pointer(target, state - sp_below, is_32_bit);
	}
	return 0;
}

#endif
