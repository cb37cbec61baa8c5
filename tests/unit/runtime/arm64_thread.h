/*
 * A made-up arm64 thread, which runs just the instructions that make and take down frames. An
 * emulator's timer seldom stops a real one among them.
 */
#pragma once

#include <elf.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "arch/arm64_registers.h"
#include "object/arm64_instruction.h"
#include "unwind/frame_state.h"

#define PAIR(form, first, second, base, offset) \
	((form) | ((offset) / 8 & 0x7f) << 15 | (second) << 10 | (base) << 5 | (first))
#define STP(first, second, offset) PAIR(0xa9000000, first, second, ARM64_SP, offset)
#define LDP(first, second, offset) PAIR(0xa9400000, first, second, ARM64_SP, offset)
#define PUSH(first, second, bytes) PAIR(0xa9800000, first, second, ARM64_SP, -(bytes))
#define POP(first, second) PAIR(0xa8c00000, first, second, ARM64_SP, 16)
#define ADD(to, from, number) (0x91000000 | (number) << 10 | (from) << 5 | (to))
#define SUB(to, from, number) (ADD(to, from, number) | 1 << 30)
#define ALIGN_SP(from) (0x927cec1f | (from) << 5)
#define BR(to) (0xd61f0000 | (to) << 5)
#define ENTER PUSH(ARM64_FP, ARM64_LR, 16), ADD(ARM64_FP, ARM64_SP, 0)
#define LEAVE ADD(ARM64_SP, ARM64_FP, 0), POP(ARM64_FP, ARM64_LR)
#define CALL 0x94001000
#define JUMP 0x14001000
#define BRANCH 0x54001008
#define RET 0xd65f03c0
#define SIGN 0xd503231f
#define AUTHENTICATE 0xd503239f
#define WORK 0x0b020021
#define LONG_WORK WORK, WORK, WORK, WORK, WORK, WORK, WORK, WORK, WORK, WORK, WORK, WORK, WORK

#define CODE(...)                          \
	(const uint32_t[]){ __VA_ARGS__ }, \
		sizeof((const uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t)

#define STACK_BOTTOM 0xffff80000000ULL
#define SIGNATURE (0x2aULL << 48)

enum {
	STACK_BYTES = 4096,
	RED_ZONE_BYTES = 16,
	XZR = 31,
};

static struct snapshot thread;
static uint64_t stack_words[STACK_BYTES / 8];

static inline uint64_t *stack_at(uint64_t address)
{
	assert_in_range(address - STACK_BOTTOM, 0, STACK_BYTES - 8);
	return &stack_words[(address - STACK_BOTTOM) / 8];
}

static inline void begin_thread(uint64_t sp, uint64_t fp, uint64_t link)
{
	memset(stack_words, 0, sizeof(stack_words));
	thread = (struct snapshot){ .architecture = architecture_of(EM_AARCH64),
				    .registers = { [ARM64_FP] = fp, link, sp },
				    .signature_mask = UINT64_MAX << 48 };
}

static inline void transfer_pair(uint32_t instruction)
{
	uint64_t *registers = thread.registers, *base = &registers[arm64_rn(instruction)];
	unsigned mode = arm64_bits(instruction, 23, 2);
	uint64_t moved = *base + 8 * arm64_signed_bits(instruction, 15, 7);
	uint64_t *words = stack_at(mode == 1 ? *base : moved);
	*base = mode & 1 ? moved : *base;
	for (unsigned i = 0; i < 2; i++) {
		unsigned number = arm64_bits(instruction, 10 * i, 5);
		if (!arm64_bits(instruction, 22, 1))
			words[i] = number == XZR ? 0 : registers[number];
		else if (number != XZR)
			registers[number] = words[i];
	}
}

static inline void execute(uint32_t instruction)
{
	uint64_t *registers = thread.registers;
	int64_t added;
	registers[ARM64_PC] += ARM64_INSTRUCTION_BYTES;
	if (arm64_adds(instruction, &added))
		registers[arm64_rd(instruction)] = registers[arm64_rn(instruction)] + added;
	else if (instruction == ALIGN_SP(arm64_rn(instruction)))
		registers[ARM64_SP] = registers[arm64_rn(instruction)] & -16ULL;
	else if (instruction >> 25 == 0x54)
		transfer_pair(instruction);
	else if (instruction == CALL)
		registers[ARM64_LR] = registers[ARM64_PC];
	else if (instruction == SIGN || instruction == AUTHENTICATE)
		registers[ARM64_LR] ^= SIGNATURE;
}

/* Takes a sample that has @n instructions of @code next, and returns its innermost frame. */
static inline struct frame_state take_sample(const uint32_t *code, size_t n)
{
	uint64_t sp = thread.registers[ARM64_SP], start = sp - RED_ZONE_BYTES;
	memset(thread.code, 0, sizeof(thread.code));
	memcpy(thread.code, code, MIN(n * sizeof(*code), sizeof(thread.code)));
	thread.stacks[0] = (struct stack_copy){ start, STACK_BOTTOM + STACK_BYTES - start,
						.bytes = (const void *)stack_at(start) };
	struct frame_state frame = { thread.registers[ARM64_PC], sp, .known = UINT32_MAX };
	memcpy(frame.values, thread.registers, sizeof(frame.values));
	return frame;
}

static inline uint64_t fp_of(const struct frame_state *frame)
{
	uint64_t fp = 0;
	assert_true(frame_register(frame, &(struct stack_reader){ .snapshot = &thread }, ARM64_FP,
				   &fp));
	return fp;
}
