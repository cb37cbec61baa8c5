#include "debuginfo/dwarf_lines.h"

#include <dwarf.h>

struct line_program {
	struct reader code;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t first_special;
	const uint8_t *n_operands; /* of each standard opcode, from 1 */
	struct reader tables;	   /* of directories and files; empty before DWARF 5 */
	size_t offset_size;
};

struct registers {
	uint64_t address;
	uint64_t file;
	uint32_t line;
	uint32_t column;
};

enum outcome {
	NO_ROW,
	ROW,
	LAST_ROW,
};

static const struct registers initial_registers = { .file = 1, .line = 1 };

static bool read_header(struct reader section, struct line_program *ret)
{
	size_t offset_size = 4;
	uint64_t length = reader_uint(&section, offset_size);
	if (length == DWARF3_LENGTH_64_BIT) {
		offset_size = 8;
		length = reader_uint(&section, offset_size);
	}
	const void *bytes = reader_bytes(&section, length);
	if (!bytes)
		return false;

	struct reader header = reader_over(bytes, length);
	uint64_t version = reader_uint(&header, 2);
	if (version >= 5)
		reader_bytes(&header, 2); /* the sizes of an address and of a segment */
	uint64_t header_length = reader_uint(&header, offset_size);
	ret->code = header;
	reader_bytes(&ret->code, header_length);

	ret->instruction_size = reader_uint(&header, 1);
	bool is_vliw = version >= 4 && reader_uint(&header, 1) > 1;
	reader_bytes(&header, 1); /* default_is_stmt */
	ret->line_base = reader_int(&header, 1);
	ret->line_range = reader_uint(&header, 1);
	ret->first_special = reader_uint(&header, 1);
	ret->n_operands = reader_bytes(&header, ret->first_special - 1);
	ret->tables = version >= 5 ? header : (struct reader){ 0 };
	ret->offset_size = offset_size;
	return !header.failed && version >= 2 && version <= 5 && !is_vliw && ret->line_range;
}

static int64_t read_sleb(struct reader *code)
{
	size_t start = code->position;
	uint64_t value = reader_uleb(code);
	size_t n_bits = 7 * (code->position - start);
	if (n_bits && n_bits < 64 && value >> (n_bits - 1))
		value |= UINT64_MAX << n_bits;
	return (int64_t)value;
}

static enum outcome run_extended(struct reader *code, struct registers *registers)
{
	uint64_t length = reader_uleb(code);
	const void *bytes = reader_bytes(code, length);
	struct reader operation = reader_over(bytes, bytes ? length : 0);
	uint64_t opcode = reader_uint(&operation, 1);
	if (opcode == DW_LNE_set_address)
		registers->address = reader_uint(&operation, MIN(reader_left(&operation), 8));
	return opcode == DW_LNE_end_sequence ? LAST_ROW : NO_ROW;
}

static uint64_t special_advance(const struct line_program *program, unsigned opcode)
{
	return (opcode - program->first_special) / program->line_range * program->instruction_size;
}

static enum outcome run_one(struct line_program *program, struct registers *registers)
{
	struct reader *code = &program->code;
	unsigned opcode = reader_uint(code, 1);
	if (opcode >= program->first_special) {
		registers->address += special_advance(program, opcode);
		registers->line += program->line_base +
				   (opcode - program->first_special) % program->line_range;
		return ROW;
	}
	switch (opcode) {
	case 0:
		return run_extended(code, registers);
	case DW_LNS_copy:
		return ROW;
	case DW_LNS_advance_pc:
		registers->address += reader_uleb(code) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		registers->line += (uint32_t)read_sleb(code);
		break;
	case DW_LNS_set_file:
		registers->file = reader_uleb(code);
		break;
	case DW_LNS_set_column:
		registers->column = reader_uleb(code);
		break;
	case DW_LNS_const_add_pc:
		registers->address += special_advance(program, UINT8_MAX);
		break;
	case DW_LNS_fixed_advance_pc:
		registers->address += reader_uint(code, 2);
		break;
	default:
		for (unsigned i = 0; i < program->n_operands[opcode - 1]; i++)
			reader_uleb(code);
	}
	return NO_ROW;
}

int dwarf_lines_visit(struct reader unit, line_visitor *visit, void *context)
{
	struct line_program program;
	if (!read_header(unit, &program))
		return 0;

	struct registers registers = initial_registers;
	struct line_row row = { 0 };
	bool in_sequence = false;
	while (reader_left(&program.code)) {
		enum outcome outcome = run_one(&program, &registers);
		if (outcome == NO_ROW)
			continue;
		row.end = registers.address;
		int err = in_sequence && row.end > row.start ? visit(context, &row) : 0;
		if (err < 0)
			return err;
		if (!in_sequence)
			row.sequence_start = registers.address;
		row.start = registers.address;
		row.file = registers.file;
		row.line = registers.line;
		row.column = registers.column;
		in_sequence = outcome == ROW;
		if (!in_sequence)
			registers = initial_registers;
	}
	return 0;
}

/* Returns the value's bytes if its form is that of a checksum. Each value takes at least one. */
static const uint8_t *read_value(struct line_program *program, uint64_t form)
{
	struct reader *tables = &program->tables;
	switch (form) {
	case DW_FORM_data16:
		return reader_bytes(tables, MD5_SIZE);
	case DW_FORM_string:
		reader_string(tables);
		break;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
	case DW_FORM_strp_sup:
		reader_bytes(tables, program->offset_size);
		break;
	case DW_FORM_udata:
		reader_uleb(tables);
		break;
	case DW_FORM_data1:
		reader_bytes(tables, 1);
		break;
	case DW_FORM_data2:
		reader_bytes(tables, 2);
		break;
	case DW_FORM_data4:
		reader_bytes(tables, 4);
		break;
	case DW_FORM_data8:
		reader_bytes(tables, 8);
		break;
	case DW_FORM_block:
		reader_bytes(tables, reader_uleb(tables));
		break;
	default:
		reader_fail(tables);
	}
	return NULL;
}

/* A table begins with what each entry holds: pairs of a meaning and a form. */
static int read_table(struct line_program *program, digest_visitor *visit, void *context)
{
	static const uint8_t none[MD5_SIZE]; /* assemblers give a file with no checksum this */
	struct reader *tables = &program->tables;
	size_t n_fields = reader_uint(tables, 1);
	struct reader layout = *tables;
	for (size_t i = 0; i < 2 * n_fields; i++)
		reader_uleb(tables);
	uint64_t n_entries = reader_uleb(tables);
	for (uint64_t entry = 0; n_fields && entry < n_entries && !tables->failed; entry++) {
		struct reader fields = layout;
		for (size_t i = 0; i < n_fields; i++) {
			bool is_digest = reader_uleb(&fields) == DW_LNCT_MD5;
			const uint8_t *md5 = read_value(program, reader_uleb(&fields));
			int err = visit && is_digest && md5 && memcmp(md5, none, MD5_SIZE) != 0
					  ? visit(context, entry, md5)
					  : 0;
			if (err < 0)
				return err;
		}
	}
	return 0;
}

int dwarf_lines_visit_digests(struct reader unit, digest_visitor *visit, void *context)
{
	struct line_program program;
	if (!read_header(unit, &program))
		return 0;
	read_table(&program, NULL, NULL);
	return read_table(&program, visit, context);
}
