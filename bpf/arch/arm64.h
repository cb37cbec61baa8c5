/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* arm64. x86_64.h says what each name means. */
#pragma once

#include "arch/arm64_registers.h"

#define ARCH_NAME "arm64"

enum {
	ARCH_N_REGISTERS = N_ARM64_SAVED,
	ARCH_N_CONTEXT_REGISTERS = ARM64_STATE + 1,
	ARCH_ADDRESS_BITS = 48, /* a program gets more only by asking */
	ARCH_MIN_PAGE_BYTES = 4096,
	ARCH_HAS_LINK_REGISTER = 1,
};

#ifdef __bpf__

#include "core/target.h"

enum {
	ARCH_RED_ZONE_BYTES = 16, /* Go saves the frame pointer there */
	ARCH_GLIBC_KEYS = 0x110,
	ARCH_MUSL_KEYS_POINTER = 0x70,
	ARCH_GLIBC_MODULES = 0,
	ARCH_MUSL_MODULES = -8,
	ARCH_MIN_DESCRIPTOR_BYTES = 0x6e0,
	ARCH_MAX_DESCRIPTOR_BYTES = 0x800,
	ARCH_PHP_FRAME = 27,
	ARCH_PHP_INSTRUCTION = 28,
	ARCH_USUAL_G_OFFSET = 8, /* where no variable can lie, so it stands for the register */
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___arm64 {
	struct thread_struct thread;
	void *robust_list;
};

#pragma clang attribute pop

static __always_inline bool arch_is_32_bit(const __u64 *registers)
{
	return registers[ARM64_STATE] & ARM64_STATE_32_BIT;
}

static __always_inline __u64 arch_sp(const __u64 *registers)
{
	/* Both are loaded first, for a context cannot be read at a computed offset. */
	__u64 wide = registers[ARM64_SP], narrow = (__u32)registers[ARM64_32_BIT_SP];
	barrier_var(wide);
	barrier_var(narrow);
	return arch_is_32_bit(registers) ? narrow : wide;
}

static __always_inline __u64 arch_fp(const __u64 *registers)
{
	return registers[ARM64_FP];
}

static __always_inline __u64 arch_ip(const __u64 *registers)
{
	return registers[ARM64_PC];
}

static __always_inline bool arch_in_kernel(const __u64 *registers)
{
	return registers[ARM64_STATE] & ARM64_STATE_LEVEL;
}

static __always_inline __u64 arch_argument(const __u64 *registers, int n)
{
	return registers[n];
}

static __always_inline long arch_polled_descriptors(const __u64 *registers)
{
	enum {
		PSELECT = 72,
		PPOLL = 73,
	};
	int call = arch_is_32_bit(registers) ? 0 : *(const int *)&registers[ARM64_SYSCALL];
	if (call == PPOLL)
		return (__u32)registers[1];
	long end = (__u32)registers[ARM64_FIRST_ARGUMENT];
	return call != PSELECT ? -1 : end ? end + 1 : 0;
}

/*
 * A program sets it without the kernel, which notices at the next switch of tasks. Until then a
 * new main thread shows that of the program before, so what it leads to is always checked.
 */
static __always_inline __u64 arch_thread_pointer(struct task_struct *task, bool is_32_bit)
{
	(void)is_32_bit;
	return ((struct task_struct___arm64 *)task)->thread.uw.tp_value;
}

/*
 * It ends at the thread pointer. musl's has one size, and points at itself. glibc's grows with each
 * release, but every thread tells the kernel of a list within it.
 */
static __always_inline __u64 arch_thread_descriptor(struct target target)
{
	const __u64 musl_bytes = 200, glibc_robust_list = 0xe0;
	struct task_struct___arm64 *task = (void *)target.task;
	__u64 musls = task->thread.uw.tp_value - musl_bytes;
	if (user_word(target, musls) == musls)
		return musls;
	__u64 list = (__u64)BPF_CORE_READ(task, robust_list);
	return list ? list - glibc_robust_list : 0;
}

/* A runtime that makes its own threads leaves the register at 0. */
static __always_inline bool arch_is_library_thread(struct target target, __u64 thread_pointer)
{
	(void)target;
	return thread_pointer;
}

static __always_inline __u64 arch_thread_local(__u64 thread_pointer, __u64 offset)
{
	return thread_pointer + offset;
}

/* Go's own code keeps it in a register. Only a program that has C in it stores a copy. */
static __always_inline __u64 arch_current_g(struct target target, const __u64 *registers,
					    __u64 thread_pointer, __u64 offset, bool is_32_bit)
{
	if (is_32_bit)
		return 0;
	if (offset == ARCH_USUAL_G_OFFSET)
		return registers[ARM64_X28];
	return thread_pointer ? user_word(target, arch_thread_local(thread_pointer, offset)) : 0;
}

/* The ABI reserves the second word at the thread pointer, and neither glibc nor musl uses it. */
static __always_inline __u64 arch_labels_word(struct target target)
{
	__u64 thread_pointer = arch_thread_pointer(target.task, false);
	return thread_pointer ? user_word(target, thread_pointer + sizeof(__u64)) : 0;
}

/* That word outlives its thread when a stack is used again, which a main thread's never is. */
static __always_inline bool arch_owns_labels(struct task_struct *task, __u64 owner)
{
	return task->pid == task->tgid ||
	       owner == (__u32)BPF_CORE_READ(innermost_id(task, false), nr);
}

/* A frame record lies at the top, and the frame below. Only the widest vectors make that larger. */
static __always_inline __u64 arch_interrupted_sp(struct target target, __u64 top, bool is_32_bit)
{
	const __u64 record_bytes = 16, frame_bytes = 4688, first_register = 312;
	__u64 record = (top - record_bytes) & -record_bytes;
	__u64 saved = record - frame_bytes + first_register;
	if (is_32_bit || user_word(target, saved + 8 * ARM64_LR) != user_word(target, record + 8))
		return 0;
	return user_word(target, saved + 8 * ARM64_SP);
}

#endif
