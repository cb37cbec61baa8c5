#include "unwind/elfutils/frame_instructions.h"

#include <dwarf.h>

enum {
	PACKED_OPERAND_MASK = 0x3f
};

/* A register, a number, an expression, an address, or so many bytes. */
static const char *const operands[PACKED_OPERAND_MASK + 1] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rr",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "rn",
	[DW_CFA_def_cfa_register] = "r",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "e",
	[DW_CFA_expression] = "re",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "rn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "re",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

static void skip_operand(struct reader *reader, char kind, size_t address_size)
{
	if (kind != 'r' && kind != 'n' && kind != 'e') {
		reader_bytes(reader, kind == 'a' ? address_size : (size_t)(kind - '0'));
		return;
	}
	uint64_t number = reader_uleb(reader);
	if ((kind == 'r' && number > MAX_REGISTER_NUMBER) ||
	    (kind == 'e' && number > MAX_EXPRESSION_BYTES))
		reader_fail(reader);
	else if (kind == 'e')
		reader_bytes(reader, number);
}

bool frame_instructions_are_modest(struct reader reader, size_t address_size, unsigned own_opcode)
{
	if (reader_left(&reader) > MAX_INSTRUCTION_BYTES)
		return false;
	for (unsigned n_saved = 0; reader_left(&reader);) {
		unsigned opcode = reader_uint(&reader, 1);
		if (opcode == own_opcode)
			continue;
		if (opcode > PACKED_OPERAND_MASK) {
			if ((opcode & ~PACKED_OPERAND_MASK) == DW_CFA_offset)
				reader_uleb(&reader);
			continue;
		}
		n_saved += opcode == DW_CFA_remember_state;
		n_saved -= opcode == DW_CFA_restore_state && n_saved;
		if (!operands[opcode] || n_saved > MAX_SAVED_STATES)
			return false;
		for (const char *kind = operands[opcode]; *kind; kind++)
			skip_operand(&reader, *kind, address_size);
	}
	return !reader.failed;
}
