#include "runtime/go_parked.h"

#include "object/image.h"

enum {
	MAX_ADDER_BYTES = 1 * KIB,
	MAX_LOADS = 32,
	WORD_BYTES = sizeof(uint64_t),
};

static bool find_adder(const struct go_table *table, struct go_function *ret)
{
	for (size_t i = 0; go_table_get(table, i, ret); i++)
		if (strcmp(ret->name, "runtime.allgadd") == 0)
			return true;
	return false;
}

static bool has_load(const uint64_t *loads, size_t n, uint64_t address)
{
	for (size_t i = 0; i < n; i++)
		if (loads[i] == address)
			return true;
	return false;
}

/* It is the one variable of which that function loads three words: a slice. */
uint64_t go_find_goroutine_list(const struct object_file *file, const struct go_table *table,
				const struct go_frame_shape *shape)
{
	struct go_function adder;
	if (!shape || !shape->find_variable_load || !find_adder(table, &adder))
		return 0;
	struct image image;
	image_init(&image, file);
	struct file_range range = image_range(&image, adder.start);
	uint8_t code[MAX_ADDER_BYTES];
	size_t size = MIN(MIN(adder.end - adder.start, range.size), sizeof(code));
	size = source_read(&image.source, range.offset, code, size);

	uint64_t loads[MAX_LOADS], list = 0;
	size_t n = 0;
	for (size_t at = 0; at < size; at += image.machine->smallest_instruction) {
		struct go_load load = shape->find_variable_load(reader_over(code + at, size - at),
								adder.start + at);
		for (uint64_t i = 0; i < load.n_words && n < MAX_LOADS; i++) {
			loads[n] = load.address + i * WORD_BYTES;
			n += !has_load(loads, n, loads[n]);
		}
	}
	for (size_t i = 0; i < n; i++) {
		if (!has_load(loads, n, loads[i] + WORD_BYTES) ||
		    !has_load(loads, n, loads[i] + 2ULL * WORD_BYTES))
			continue;
		if (list)
			return 0;
		list = loads[i];
	}
	return list;
}

/* Takes the words up to the one at @offset. */
static bool take_word(struct reader *words, uint64_t offset, uint32_t *ret_address)
{
	while (reader_left(words)) {
		struct parked_word word;
		memcpy(&word, reader_bytes(words, sizeof(word)), sizeof(word));
		*ret_address = word.address;
		if (word.offset >= offset)
			return word.offset == offset;
	}
	return false;
}

/* Each frame's size comes from the table, so a frame pointer that skips a caller misleads no one.
 */
static enum unwind_stop walk(const struct unwind_table *table, uint64_t text_start, uint32_t pc,
			     struct reader words, struct parked_frames *ret)
{
	const struct stepper *stepper = table->stepper;
	uint64_t start = 0;
	stepper->find_function(table->stepper_table, text_start + pc, &start);
	/* One that has not yet run is at its first instruction. */
	bool is_return = start != text_start + pc;
	for (uint64_t sp = PARKED_LINK_BYTES, link = 0;;) {
		uint64_t address = text_start + pc - is_return;
		struct rule rule = stepper->find_rule(table->stepper_table, address);
		if (rule.kind == RULE_NONE)
			return UNWIND_NO_RULE;
		ret->addresses[ret->n++] = address;
		is_return = !(rule.flags & RULE_INTERRUPTS);
		if (rule.kind != RULE_OFFSET && rule.kind != RULE_WIDE && is_return)
			return rule.kind == RULE_ROOT ? UNWIND_COMPLETE : UNWIND_NO_RULE;
		uint64_t slot = sp + rule_slots_top(&rule, WORD_BYTES) -
				rule.return_slot * (uint64_t)WORD_BYTES;
		if (!take_word(&words, rule.return_slot ? slot : link, &pc))
			return UNWIND_STACK_SHORT;
		link = sp + rule.offset;
		sp = link + (is_return ? 0 : PARKED_LINK_BYTES);
	}
}

bool go_parked_walk(struct reader *reply, const struct unwind_table *table, uint64_t text_start,
		    struct parked_stack *ret_stack, struct parked_frames *ret_frames)
{
	const void *bytes = reader_bytes(reply, sizeof(*ret_stack));
	if (!bytes)
		return false;
	memcpy(ret_stack, bytes, sizeof(*ret_stack));
	size_t size = ret_stack->n_words * sizeof(struct parked_word);
	bytes = reader_bytes(reply, size);
	if (!bytes || !ret_stack->count || ret_stack->state > PARKED_RUNNABLE ||
	    ret_stack->n_words > MAX_PARKED_WORDS)
		return false;
	ret_frames->n = 0;
	ret_frames->stop =
		walk(table, text_start, ret_stack->pc, reader_over(bytes, size), ret_frames);
	return true;
}
