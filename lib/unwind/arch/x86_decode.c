#include "unwind/arch/x86_decode.h"

#include "base/reader.h"

/*
 * What follows each opcode: m is ModRM; 1, 2 and 3 are bytes of immediate, z is 2 or 4 of them, v
 * is 2, 4 or 8, j is 4 and a is an address; B is m and 1, Z is m and z. p marks a prefix.
 */
static const char one_byte_forms[] = "mmmm1z..mmmm1z..mmmm1z..mmmm1z.."
				     "mmmm1zp.mmmm1zp.mmmm1zp.mmmm1zp."
				     "................................"
				     "..mmppppzZ1B....1111111111111111"
				     "BZBBmmmmmmmmmmmm................"
				     "aaaa....1z......11111111vvvvvvvv"
				     "BB2.mmBZ3.2..1..mmmm11..mmmmmmmm"
				     "11111111jj.1....p.pp..mm......mm";
static const char two_byte_forms[] = "mmmm.........m.Bmmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm........m.B....."
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
				     "jjjjjjjjjjjjjjjjmmmmmmmmmmmmmmmm"
				     "...mBmmm...mBmmmmmmmmmmmmmBmmmmm"
				     "mmBmBBBm........mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";

enum {
	REX_BASE = 1,
	REX_INDEX = 2,
	REX_REGISTER = 4,
	REX_WIDE = 8,
};

struct decoder {
	struct reader code;
	bool is_64_bit;
	bool short_operand, short_address;
	uint8_t rex;
};

static uint8_t next_byte(struct decoder *decoder)
{
	return reader_uint(&decoder->code, 1);
}

static uint8_t read_prefixes(struct decoder *decoder)
{
	for (;;) {
		uint8_t byte = next_byte(decoder);
		bool is_rex = decoder->is_64_bit && (byte & 0xf0) == 0x40;
		if (!is_rex && one_byte_forms[byte] != 'p')
			return byte;
		decoder->rex = is_rex ? byte : 0;
		decoder->short_operand |= byte == 0x66;
		decoder->short_address |= byte == 0x67;
	}
}

/* On i386 these prefixes are old instructions too, which cannot have a register as operand. */
static bool starts_vector(const struct decoder *decoder, uint8_t byte)
{
	const struct reader *code = &decoder->code;
	return (byte == 0xc4 || byte == 0xc5 || byte == 0x62) &&
	       (decoder->is_64_bit || (reader_left(code) && code->data[code->position] >= 0xc0));
}

/* Returns the opcode's form. */
static char read_opcode(struct decoder *decoder, struct x86_instruction *instruction)
{
	uint8_t byte = read_prefixes(decoder);
	if (starts_vector(decoder, byte)) {
		unsigned map = next_byte(decoder) & 7;
		reader_bytes(&decoder->code, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
		uint8_t opcode = next_byte(decoder);
		instruction->opcode = X86_VECTOR;
		if (byte == 0xc5 || map == 1)
			return two_byte_forms[opcode];
		return map == 3 ? 'B' : 'm';
	}
	if (byte != X86_TWO_BYTE >> 8) {
		instruction->opcode = byte;
		return one_byte_forms[byte];
	}
	byte = next_byte(decoder);
	instruction->opcode = X86_TWO_BYTE + byte;
	if (byte == 0x38 || byte == 0x3a) {
		next_byte(decoder);
		instruction->opcode = X86_VECTOR;
	}
	return two_byte_forms[byte];
}

static void read_modrm(struct decoder *decoder, struct x86_instruction *instruction)
{
	uint8_t modrm = next_byte(decoder), mode = modrm >> 6, base = modrm & 7;
	instruction->extension = modrm >> 3 & 7;
	instruction->named_register =
		instruction->extension | (decoder->rex & REX_REGISTER ? 8 : 0);
	instruction->is_register = mode == 3;

	bool is_indexed = false;
	if (mode != 3 && base == 4) {
		uint8_t sib = next_byte(decoder);
		is_indexed = (sib >> 3 & 7) != 4 || (decoder->rex & REX_INDEX);
		base = sib & 7;
	}
	bool has_base = mode != 0 || base != 5;
	instruction->is_absolute = !has_base && !is_indexed;
	if (has_base && !is_indexed)
		instruction->operand = base | (decoder->rex & REX_BASE ? 8 : 0);
	if (mode == 1 || mode == 2 || !has_base)
		instruction->displacement = reader_int(&decoder->code, mode == 1 ? 1 : 4);
}

static size_t immediate_size(const struct decoder *decoder, char form)
{
	size_t operand_size = decoder->short_operand && !(decoder->rex & REX_WIDE) ? 2 : 4;
	switch (form) {
	case '1':
	case '2':
	case '3':
		return form - '0';
	case 'B':
		return 1;
	case 'z':
	case 'Z':
		return operand_size;
	case 'v':
		return decoder->rex & REX_WIDE ? 8 : operand_size;
	case 'j':
		return 4;
	case 'a':
		return (decoder->is_64_bit ? 8 : 4) >> decoder->short_address;
	default:
		return 0;
	}
}

bool x86_decode(const uint8_t *code, size_t size, bool is_64_bit, struct x86_instruction *ret)
{
	struct decoder decoder = { .code = reader_over(code, MIN(size, X86_MAX_INSTRUCTION_SIZE)),
				   .is_64_bit = is_64_bit };
	*ret = (struct x86_instruction){ .operand = X86_NO_REGISTER };
	char form = read_opcode(&decoder, ret);
	ret->named_register = (ret->opcode & 7) | (decoder.rex & REX_BASE ? 8 : 0);
	if (form == 'm' || form == 'B' || form == 'Z')
		read_modrm(&decoder, ret);
	/* Of the instructions that share these opcodes, only test has an immediate. */
	if ((ret->opcode == 0xf6 || ret->opcode == 0xf7) && ret->extension < 2)
		form = ret->opcode == 0xf6 ? 'B' : 'Z';

	size_t n = immediate_size(&decoder, form);
	if (n)
		ret->immediate = reader_int(&decoder.code, n);
	ret->is_word_sized = is_64_bit ? decoder.rex & REX_WIDE : !decoder.short_operand;
	ret->size = decoder.code.position;
	return !decoder.code.failed;
}

bool x86_may_jump(const struct x86_instruction *instruction)
{
	switch (instruction->opcode) {
	case 0x70 ... 0x7f:
	case 0xc2 ... X86_RETURN:
	case 0xe0 ... 0xe3:
	case X86_CALL:
	case X86_JUMP:
	case X86_SHORT_JUMP:
	case X86_TWO_BYTE + 0x80 ... X86_TWO_BYTE + 0x8f:
		return true;
	case X86_INDIRECT:
		return instruction->extension == X86_INDIRECT_CALL ||
		       instruction->extension == X86_INDIRECT_JUMP;
	default:
		return false;
	}
}
