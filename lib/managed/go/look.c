/* Chooses among a Go program's goroutines, and sums the stacks of those that are parked. */
#include <elf.h>
#include <string.h>

#include "abi/runtime_record.h"
#include "base/intern.h"
#include "managed/decoder.h"
#include "managed/go/goroutine.h"

enum {
	MAX_SEGMENTS = 64,
	N_LAYOUT_WITNESSES = 4, /* the first goroutine may have ended */
};

struct look {
	struct go_program program;
	uint64_t list_address; /* of runtime.allgs */
	struct {
		uint64_t items, n;
	} list;
	struct parked_goroutine goroutine;
};

/* The text is taken from the file itself, so that the worker cannot pass data off as code. */
static bool recognise(void *state, const struct library *library, const struct questions_head *head)
{
	struct look *look = state;
	Elf64_Ehdr file;
	if (!memory_read(library->memory, library->header, &file, sizeof(file)) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	uint64_t bias = library->header;
	Elf64_Phdr text = { 0 };
	bool has_list = false;
	for (size_t i = 0; i < MIN(file.e_phnum, MAX_SEGMENTS); i++) {
		Elf64_Phdr segment;
		memory_read(library->memory, library->header + file.e_phoff + i * sizeof(segment),
			    &segment, sizeof(segment));
		if (segment.p_type != PT_LOAD)
			continue;
		if (!segment.p_offset)
			bias = library->header - segment.p_vaddr;
		if (segment.p_flags & PF_W)
			has_list |= head->table_address - bias - segment.p_vaddr < segment.p_memsz;
		else if (segment.p_flags & PF_X && segment.p_memsz > text.p_memsz)
			text = segment;
	}
	look->program.memory = library->memory;
	look->program.text_start = bias + text.p_vaddr;
	look->program.text_size = text.p_memsz;
	look->list_address = head->table_address;
	return has_list && text.p_memsz && text.p_memsz <= UINT32_MAX;
}

static uint64_t goroutine_at(const struct look *look, uint64_t index)
{
	return memory_word(look->program.memory, look->list.items + index * sizeof(uint64_t));
}

static enum reading_status prepare(void *state, UNUSED const struct library *library,
				   UNUSED const struct questions_head *head,
				   UNUSED struct runtime_layout *ret)
{
	struct look *look = state;
	memory_read_through(look->program.memory, look->list_address, &look->list,
			    sizeof(look->list));
	if (!look->list.n)
		return READING_TOO_EARLY;
	for (size_t i = 0; !look->program.tail_word && i < MIN(look->list.n, N_LAYOUT_WITNESSES);
	     i++)
		goroutine_find_layout(&look->program, goroutine_at(look, i));
	return look->program.tail_word && look->list.n <= MAX_GOROUTINES ? READING_READY
									 : READING_UNKNOWN_VERSION;
}

static size_t size_of(const struct parked_stack *stack)
{
	return sizeof(*stack) + stack->n_words * sizeof(struct parked_word) + stack->labels_size;
}

/* Returns the new end of the stacks. Labels that would take it past @limit are left out. */
static uint8_t *add_stack(uint8_t *start, uint8_t *end, const uint8_t *limit,
			  const struct parked_goroutine *goroutine)
{
	const size_t skipped = offsetof(struct parked_stack, state);
	struct parked_stack added = goroutine->stack;
	if (size_of(&added) > (size_t)(limit - end))
		added.labels_size = 0;
	size_t size = size_of(&added);
	uint8_t *out = mempcpy(end, &added, sizeof(added));
	out = mempcpy(out, goroutine->words, added.n_words * sizeof(struct parked_word));
	out = mempcpy(out, goroutine->labels, added.labels_size);
	for (uint8_t *next = start; next < end;) {
		struct parked_stack stack;
		memcpy(&stack, next, sizeof(stack));
		if (size_of(&stack) == size &&
		    memcmp(next + skipped, end + skipped, size - skipped) == 0) {
			next[offsetof(struct parked_stack, count)]++;
			return end;
		}
		next += size_of(&stack);
	}
	return out;
}

/* One is taken from each equal part of the list, where goroutines of a kind lie together. */
static uint8_t *survey(void *state, const struct questions_head *head, uint8_t *out)
{
	struct look *look = state;
	uint64_t n = look->list.n;
	struct parked_head found = { look->program.text_start, n, MIN(n, MAX_CHOSEN_GOROUTINES) };
	uint8_t *start = out = mempcpy(out, &found, sizeof(found));
	for (uint64_t i = 0; i < found.n_chosen; i++) {
		uint64_t index = (i * n + hash_u64(head->seed + i) % n) / found.n_chosen;
		const uint8_t *limit =
			start + ALL_PARKED_BYTES - (found.n_chosen - 1 - i) * MAX_PARKED_BYTES;
		if (goroutine_read(&look->program, goroutine_at(look, index), head->long_ago_ns,
				   &look->goroutine))
			out = add_stack(start, out, limit, &look->goroutine);
	}
	return out;
}

const struct decoder go_decoder = {
	.runtime = RUNTIME_GO,
	.recognise = recognise,
	.state_bytes = sizeof(struct look),
	.prepare = prepare,
	.survey = survey,
};
