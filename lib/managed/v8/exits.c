/*
 * Optimised code ends with an exit for each place at which it may be deoptimised, and notes each
 * one's position. That is all that Node 24's Maglev keeps, and all that is left of a call whose
 * return address has been turned to its exit.
 */
#include "managed/v8/heap.h"
#include "managed/v8/instructions.h"

enum {
	RELOCATIONS = 16, /* in an InstructionStream */
	SAFEPOINTS_HEAD_BYTES = 16,
	MAX_JUMP_DISTANCE = 1024, /* that is searched on each side of a leaf */
};

/* Four relocations, which are written backwards: each has a value, a step of the address and a tag.
 */
struct __attribute__((packed)) exit_note {
	uint32_t index;
	uint8_t index_step, index_tag;
	uint8_t reason, reason_step, reason_tag;
	uint32_t inlining;
	uint8_t inlining_step, inlining_tag;
	uint32_t offset;
	uint8_t offset_step, offset_tag;
};

/* Versions number the tags differently, but always in a row. */
static bool is_note_of(const struct exit_note *note, uint32_t index)
{
	return __builtin_bswap32(note->index) == index && note->offset_tag % 4 == 3 &&
	       note->inlining_tag == note->offset_tag + 4 &&
	       note->reason_tag == note->offset_tag + 8 &&
	       note->index_tag == note->offset_tag + 12 &&
	       !(note->index_step | note->reason_step | note->inlining_step);
}

uint64_t exit_position(const struct heap *heap, const struct code *code, uint32_t index)
{
	uint64_t owner = heap->layout.code.has_relocations ? code->object : code->instructions;
	struct memory_stream notes =
		array_bytes(heap, object_word(heap, owner,
					      heap->layout.code.has_relocations ? 8 : RELOCATIONS));
	/* The last exit's note is near the start, and those of the others follow it. */
	uint64_t address =
		notes.address + (code->n_exits - 1ULL - index) * sizeof(struct exit_note);
	for (struct exit_note note; index < code->n_exits && address + sizeof(note) <= notes.end &&
				    memory_read(heap->memory, address, &note, sizeof(note));
	     address++)
		if (is_note_of(&note, index))
			return (uint64_t)(uint16_t)(__builtin_bswap32(note.inlining) + 1) << 31 |
			       (uint64_t)((__builtin_bswap32(note.offset) + 1) & 0x3fffffff) << 1;
	return 0;
}

/* An instruction that has an exit, by the offset of its end. */
struct exit_point {
	int64_t offset;
	int64_t index; /* or -1 if there is none */
};

struct neighbours {
	struct exit_point before, after;
};

static void consider(struct neighbours *found, int64_t offset, struct exit_point point)
{
	if (point.offset <= offset && point.offset > found->before.offset)
		found->before = point;
	else if (point.offset > offset && point.offset < found->after.offset)
		found->after = point;
}

/* Maglev's table of safepoints follows its instructions. */
static void find_calls(const struct heap *heap, const struct code *code, int64_t offset,
		       struct neighbours *found)
{
	struct memory *memory = heap->memory;
	uint64_t table = code->start + code->size,
		 head = table + 4ULL * heap->layout.has_slots_in_safepoints;
	uint32_t n = memory_int(memory, head), sizes = memory_int(memory, head + 4);
	unsigned pc_bytes = sizes >> 4 & 7, index_bytes = sizes >> 7 & 7;
	uint64_t entry = table + SAFEPOINTS_HEAD_BYTES;
	for (size_t i = 0; (sizes & 1) && i < MIN(n, code->size) && found->after.index < 0;
	     i++, entry += 2 * pc_bytes + index_bytes + 1 + (sizes >> 1 & 7)) {
		struct exit_point point = {
			(int64_t)memory_uint(memory, entry, pc_bytes),
			(int64_t)memory_uint(memory, entry + pc_bytes, index_bytes) - 1
		};
		if (point.index >= 0)
			consider(found, offset, point);
	}
}

/* A check is a conditional jump to its exit. */
static void find_checks(const struct heap *heap, const struct code *code, int64_t offset,
			struct neighbours *found)
{
	uint8_t bytes[2 * MAX_JUMP_DISTANCE];
	const int64_t size = v8_instructions.branch_bytes, step = v8_instructions.alignment;
	int64_t first = MAX(offset - MAX_JUMP_DISTANCE, 0) / step * step;
	int64_t n = MIN((int64_t)code->first_exit - first, (int64_t)sizeof(bytes));
	if (n < size || !memory_read(heap->memory, code->start + first, bytes, n))
		return;
	for (int64_t i = 0; i + size <= n; i += step) {
		int64_t end = first + i + size, distance;
		if (!v8_decode_branch(bytes + i, &distance))
			continue;
		int64_t past = end + distance - code->first_exit;
		if (past >= 0 && past % EXIT_BYTES == 0 && past / EXIT_BYTES < code->n_exits)
			consider(found, offset, (struct exit_point){ end, past / EXIT_BYTES });
	}
}

int64_t exit_at(const struct code *code, uint64_t address)
{
	uint64_t past = address - code->start - code->first_exit;
	uint64_t index = past / EXIT_BYTES;
	if (code->has_long_exits && index > code->n_eager_exits)
		index -= (index - code->n_eager_exits + 1) / 2;
	return index < code->n_exits ? (int64_t)index : -1;
}

struct exit_span find_exits_around(const struct heap *heap, const struct code *code, int64_t offset)
{
	struct neighbours found = { { 0, -1 }, { code->first_exit, -1 } };
	find_calls(heap, code, offset, &found);
	find_checks(heap, code, offset, &found);
	return (struct exit_span){
		found.before.offset, found.after.offset,
		found.before.index < 0 ? 0 : exit_position(heap, code, found.before.index),
		found.after.index < 0 ? 0 : exit_position(heap, code, found.after.index)
	};
}
