/* Finds an x86 instruction's length and operands. It does not check that the instruction exists. */
#pragma once

#include "base/macro.h"

enum {
	X86_MAX_INSTRUCTION_SIZE = 15,
	X86_NO_REGISTER = 0xff,

	X86_RETURN = 0xc3,
	X86_CALL = 0xe8,
	X86_JUMP = 0xe9,
	X86_SHORT_JUMP = 0xeb,
	X86_HALT = 0xf4,
	X86_INDIRECT = 0xff, /* with these extensions: */
	X86_INDIRECT_CALL = 2,
	X86_INDIRECT_JUMP = 4,
	X86_INDIRECT_PUSH = 6,

	X86_TWO_BYTE = 0x0f00, /* added to the second byte of such an opcode */
	X86_VECTOR = 0xffff,   /* any longer opcode, VEX or EVEX */
};

/* Registers go by the numbers of the instruction set, not of DWARF. */
struct x86_instruction {
	uint8_t size;
	uint16_t opcode;
	uint8_t extension;	/* the middle field of ModRM */
	uint8_t named_register; /* by that field, or by the opcode's own low bits */
	uint8_t operand;	/* a register, or the base of a plain address, or X86_NO_REGISTER */
	bool is_register;	/* so the operand is no address */
	bool is_absolute;	/* the address has no base, or is relative to the instruction */
	bool is_word_sized;
	int64_t displacement;
	int64_t immediate;
};

/* False if @code ends first. */
bool x86_decode(const uint8_t *code, size_t size, bool is_64_bit, struct x86_instruction *ret);

/* Whether it is a branch, a jump, a call or a return. */
bool x86_may_jump(const struct x86_instruction *instruction);
