/* The forms of arm64's instructions that several layers look for. */
#pragma once

#include "base/macro.h"

enum {
	ARM64_INSTRUCTION_BYTES = 4
};

#define ARM64_NOP 0xd503201fU
#define ARM64_SYSTEM_CALL 0xd4000001U

static inline uint32_t arm64_bits(uint32_t instruction, unsigned lowest, unsigned n)
{
	return instruction >> lowest & ((1U << n) - 1);
}

static inline int64_t arm64_signed_bits(uint32_t instruction, unsigned lowest, unsigned n)
{
	int64_t sign = 1LL << (n - 1);
	return (arm64_bits(instruction, lowest, n) ^ sign) - sign;
}

/* The register that it writes, loads or stores. */
static inline unsigned arm64_rd(uint32_t instruction)
{
	return arm64_bits(instruction, 0, 5);
}

/* Its first operand, or its base. */
static inline unsigned arm64_rn(uint32_t instruction)
{
	return arm64_bits(instruction, 5, 5);
}

/* nop, bti, and what signs or checks the link register. */
static inline bool arm64_is_hint(uint32_t instruction)
{
	return (instruction & 0xfffff01f) == ARM64_NOP;
}

static inline bool arm64_is_jump(uint32_t instruction)
{
	return instruction >> 26 == 0x05;
}

static inline bool arm64_is_direct_call(uint32_t instruction)
{
	return instruction >> 26 == 0x25;
}

/* These three take in the forms that authenticate the address. */
static inline bool arm64_is_indirect_jump(uint32_t instruction)
{
	return (instruction & 0xfefff000) == 0xd61f0000;
}

static inline bool arm64_is_indirect_call(uint32_t instruction)
{
	return (instruction & 0xfefff000) == 0xd63f0000;
}

static inline bool arm64_is_return(uint32_t instruction)
{
	return (instruction & 0xfffff000) == 0xd65f0000;
}

static inline bool arm64_is_call(uint32_t instruction)
{
	return arm64_is_direct_call(instruction) || arm64_is_indirect_call(instruction);
}

static inline bool arm64_is_conditional(uint32_t instruction)
{
	return instruction >> 24 == 0x54 || (instruction & 0x7c000000) == 0x34000000;
}

static inline bool arm64_may_jump(uint32_t instruction)
{
	return arm64_is_jump(instruction) || arm64_is_direct_call(instruction) ||
	       arm64_is_conditional(instruction) || instruction >> 25 == 0x6b;
}

/* Of a direct jump or call, or a conditional branch, at @address. */
static inline uint64_t arm64_target(uint32_t instruction, uint64_t address)
{
	bool tests_bit = (instruction & 0x7e000000) == 0x36000000;
	int64_t distance = arm64_is_conditional(instruction)
				   ? arm64_signed_bits(instruction, 5, tests_bit ? 14 : 19)
				   : arm64_signed_bits(instruction, 0, 26);
	return address + distance * ARM64_INSTRUCTION_BYTES;
}

/* adrp at @address: the page that it puts in its register. */
static inline bool arm64_makes_page(uint32_t instruction, uint64_t address, uint64_t *ret)
{
	int64_t n_pages =
		arm64_signed_bits(instruction, 5, 19) * 4 + arm64_bits(instruction, 29, 2);
	*ret = (address & ~0xfffULL) + n_pages * 0x1000;
	return (instruction & 0x9f000000) == 0x90000000;
}

/* add or sub of a number, in 64 bits and with no flags. Register 31 is the stack pointer. */
static inline bool arm64_adds(uint32_t instruction, int64_t *ret)
{
	int64_t number = arm64_bits(instruction, 10, 12) << 12 * arm64_bits(instruction, 22, 1);
	*ret = arm64_bits(instruction, 30, 1) ? -number : number;
	return (instruction & 0xbf800000) == 0x91000000;
}

/* ldr of 64 bits, from its base and an offset. */
static inline bool arm64_loads(uint32_t instruction, int64_t *ret_offset)
{
	*ret_offset = arm64_bits(instruction, 10, 12) * 8LL;
	return (instruction & 0xffc00000) == 0xf9400000;
}

/* movz or movk, which change *@value. */
static inline bool arm64_moves_number(uint32_t instruction, uint64_t *value)
{
	if ((instruction & 0x5f800000) != 0x52800000)
		return false;
	unsigned shift = 16 * arm64_bits(instruction, 21, 2);
	uint64_t kept = arm64_bits(instruction, 29, 1) ? *value & ~(0xffffULL << shift) : 0;
	*value = kept | (uint64_t)arm64_bits(instruction, 5, 16) << shift;
	return true;
}
