#include "runtime/perl/docatch.h"

enum {
	REX_B = 0x41,
	REX_W = 0x48,
	POP = 0x58,
	ADD_SMALL = 0x83,
	STORE = 0x89,
	LOAD = 0x8b,
	LEA = 0x8d,
	MOVE_CONSTANT = 0xb8,
	CALL = 0xe8,
	JUMP = 0xe9,
	RIP_RELATIVE = 5,
	RSI = 6,
	RDI = 7,
	/* A build that reads its address from a slot inlines nothing into it, so it is short. */
	MAX_SLOT_LOAD_PLACE = 128,
};

/* Takes one instruction. The argument is the second if there are threads, and else the first. */
static bool passes_itself(struct reader *code, uint64_t address)
{
	unsigned first = reader_uint(code, 1);
	if (first == MOVE_CONSTANT + RSI || first == MOVE_CONSTANT + RDI)
		return reader_uint(code, 4) == address;
	unsigned op = reader_uint(code, 1), operands = reader_uint(code, 1);
	int64_t distance = reader_int(code, 4);
	if (first != REX_W ||
	    (operands != (RSI << 3 | RIP_RELATIVE) && operands != (RDI << 3 | RIP_RELATIVE)))
		return false;
	return op == LEA ? distance + (int64_t)code->position == 0
			 : op == LOAD && code->position < MAX_SLOT_LOAD_PLACE;
}

/* Where the call or the jump goes that comes next, or after an epilogue; or 0. */
static uint64_t next_target(struct reader code, uint64_t address)
{
	for (;;) {
		unsigned op = reader_uint(&code, 1);
		if (op == CALL || op == JUMP) {
			int64_t distance = reader_int(&code, 4);
			return code.failed ? 0 : address + code.position + distance;
		}
		if (op == REX_W) {
			op = reader_uint(&code, 1);
			if (op != ADD_SMALL && op != STORE)
				return 0;
			reader_bytes(&code, op == STORE ? 1 : 2);
		} else if (op != REX_B && (op & ~7) != POP) {
			return 0;
		}
	}
}

uint64_t perl_find_docatch(struct reader code, uint64_t address)
{
	uint64_t target = 0;
	for (; !target && reader_left(&code); reader_bytes(&code, 1)) {
		struct reader rest = code;
		if (passes_itself(&rest, address))
			target = next_target(rest, address);
	}
	return target;
}
