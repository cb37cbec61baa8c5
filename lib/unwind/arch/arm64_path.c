#include "unwind/arch/arm64_path.h"

enum {
	ZERO = 31, /* in most instructions; in the rest, this is the stack pointer */
	MAX_OFFSET = 1 << 30,
};

static const struct arm64_value unknown;

void arm64_path_begin(struct arm64_path *path, uint64_t address)
{
	*path = (struct arm64_path){ .address = address };
	for (unsigned number = 0; number <= ARM64_SP; number++)
		path->registers[number] = (struct arm64_value){ FORM_SUM, number, 0 };
}

void arm64_path_call(struct arm64_path *path)
{
	memset(path->registers, 0, ARM64_X19 * sizeof(*path->registers));
	path->registers[ARM64_LR] = unknown;
	path->has_called = true;
}

static struct arm64_value plus(struct arm64_value value, int64_t addend)
{
	int64_t sum = value.offset + addend;
	if (addend && (value.form == FORM_WORD || llabs(sum) > MAX_OFFSET))
		return unknown;
	value.offset = (int32_t)sum;
	return value;
}

static void set(struct arm64_path *path, unsigned number, struct arm64_value value)
{
	if (number != ZERO)
		path->registers[number] = value;
}

static void compute_with_number(struct arm64_path *path, uint32_t instruction)
{
	struct arm64_value *result = &path->registers[arm64_rd(instruction)];
	bool is_known = result->form == FORM_NUMBER || !arm64_bits(instruction, 29, 1);
	uint64_t number = result->offset;
	int64_t addend;
	if (arm64_adds(instruction, &addend))
		*result = plus(path->registers[arm64_rn(instruction)], addend);
	else if (arm64_moves_number(instruction, &number) && is_known && number <= MAX_OFFSET)
		set(path, arm64_rd(instruction),
		    (struct arm64_value){ FORM_NUMBER, 0, (int32_t)number });
	/* and, orr and eor may write the stack pointer. */
	else if (arm64_bits(instruction, 23, 3) == 4 && arm64_bits(instruction, 29, 2) != 3)
		*result = unknown;
	else
		set(path, arm64_rd(instruction), unknown);
}

static void compute_with_registers(struct arm64_path *path, uint32_t instruction)
{
	unsigned second = arm64_bits(instruction, 16, 5);
	struct arm64_value operand = second == ZERO ? unknown : path->registers[second];
	bool is_move = (instruction & 0xffe0ffe0) == 0xaa0003e0;
	bool only_compares = (instruction & 0x1fe00000) == 0x1a400000;
	/* The add and sub that may take the stack pointer. */
	if ((instruction & 0xbfe00000) == 0x8b200000) {
		int64_t addend = (int64_t)operand.offset * (1 << arm64_bits(instruction, 10, 3));
		path->registers[arm64_rd(instruction)] =
			operand.form != FORM_NUMBER
				? unknown
				: plus(path->registers[arm64_rn(instruction)],
				       arm64_bits(instruction, 30, 1) ? -addend : addend);
	} else if (!only_compares) {
		set(path, arm64_rd(instruction), is_move ? operand : unknown);
	}
}

static struct arm64_value load(const struct arm64_path *path, struct arm64_value place)
{
	if (place.form != FORM_SUM)
		return unknown;
	for (size_t i = path->n_stores; i-- > 0;)
		if (path->stores[i].place.base == place.base &&
		    path->stores[i].place.offset == place.offset)
			return path->stores[i].value;
	place.form = FORM_WORD;
	return place;
}

static void store(struct arm64_path *path, struct arm64_value place, unsigned number)
{
	if (place.form != FORM_SUM ||
	    (number != ARM64_LR && number != ARM64_FP && number != ARM64_X19))
		return;
	/* Only a prologue saves the link register, and a function has just one. */
	path->is_lost |= number == ARM64_LR && path->has_called &&
			 path->registers[number].form == FORM_UNKNOWN;
	if (path->n_stores < MAX_PATH_STORES)
		path->stores[path->n_stores++] =
			(struct arm64_store){ place, path->registers[number] };
	else
		path->is_lost |= number == ARM64_LR;
}

/* A load or a store, of one register or two. */
struct transfer {
	unsigned n_registers; /* general ones */
	bool loads;
	bool is_plain; /* of whole words, at the base and @offset */
	bool moves_base, is_after;
	int64_t offset;
};

static struct transfer decode_pair(uint32_t instruction)
{
	bool is_vector = arm64_bits(instruction, 26, 1);
	unsigned kind = arm64_bits(instruction, 30, 2), mode = arm64_bits(instruction, 23, 2);
	int64_t size = is_vector ? 4 << kind : 4 << kind / 2;
	return (struct transfer){ .n_registers = is_vector ? 0 : 2,
				  .loads = arm64_bits(instruction, 22, 1),
				  .is_plain = kind == 2,
				  .moves_base = mode & 1,
				  .is_after = mode == 1,
				  .offset = arm64_signed_bits(instruction, 15, 7) * size };
}

static struct transfer decode_single(uint32_t instruction)
{
	unsigned operation = arm64_bits(instruction, 22, 2), mode = arm64_bits(instruction, 10, 2);
	bool is_word = arm64_bits(instruction, 30, 2) == 3;
	struct transfer transfer = { .n_registers = !arm64_bits(instruction, 26, 1),
				     .loads = operation,
				     .is_plain = is_word };
	if (arm64_bits(instruction, 24, 1)) {
		transfer.offset = (int64_t)arm64_bits(instruction, 10, 12) * ARM64_WORD;
	} else if (!arm64_bits(instruction, 21, 1)) {
		transfer.offset = arm64_signed_bits(instruction, 12, 9);
		transfer.moves_base = mode & 1;
		transfer.is_after = mode == 1;
	} else {
		/* By a second register; or atomic, which loads whatever its other bits say. */
		transfer.is_plain = false;
		transfer.loads |= mode != 2;
		return transfer;
	}
	if (is_word && operation == 2)
		transfer.n_registers = 0; /* a prefetch */
	return transfer;
}

static void access_memory(struct arm64_path *path, uint32_t instruction)
{
	struct arm64_value *base = &path->registers[arm64_rn(instruction)];
	bool is_vector = arm64_bits(instruction, 26, 1);
	if (!arm64_bits(instruction, 29, 1)) {
		/* A literal, an exclusive or ordered access, or the lanes of vectors. */
		bool is_literal = arm64_bits(instruction, 28, 1);
		if (is_vector && !is_literal && arm64_bits(instruction, 23, 1))
			*base = unknown;
		else if (!is_vector && (is_literal || arm64_bits(instruction, 22, 1)))
			set(path, arm64_rd(instruction), unknown);
		return;
	}
	struct transfer transfer = arm64_bits(instruction, 28, 1) ? decode_single(instruction)
								  : decode_pair(instruction);
	struct arm64_value moved = plus(*base, transfer.offset);
	struct arm64_value place = !transfer.is_plain ? unknown : transfer.is_after ? *base : moved;
	if (transfer.moves_base)
		*base = moved;
	for (unsigned i = 0; i < transfer.n_registers; i++, place = plus(place, ARM64_WORD)) {
		unsigned number = arm64_bits(instruction, 10 * i, 5);
		if (transfer.loads)
			set(path, number, load(path, place));
		else
			store(path, place, number);
	}
}

/* fmov and the conversions to integers; smov and umov; mrs; and the counts of SVE. */
static bool gives_integer(uint32_t instruction)
{
	unsigned conversion = arm64_bits(instruction, 16, 3);
	return ((instruction & 0x7f20fc00) == 0x1e200000 && conversion / 2 != 1 &&
		conversion != 7) ||
	       (instruction & 0xbfe0ec00) == 0x0e002c00 ||
	       (instruction & 0xffe00000) == 0xd5200000 || (instruction & 0xff20f000) == 0x0420e000;
}

void arm64_path_execute(struct arm64_path *path, uint32_t instruction)
{
	unsigned group = arm64_bits(instruction, 25, 4);
	if ((group & 0xe) == 0x8)
		compute_with_number(path, instruction);
	else if ((group & 0x7) == 0x5)
		compute_with_registers(path, instruction);
	else if ((group & 0x5) == 0x4)
		access_memory(path, instruction);
	else if ((instruction & 0xffa0f800) == 0x04205000) /* addvl and addpl */
		path->registers[arm64_rd(instruction)] = unknown;
	else if (gives_integer(instruction))
		set(path, arm64_rd(instruction), unknown);
}
