/*
 * Makes a snapshot of any bytes, and unwinds it in every mode. Random words would stop each walk
 * at its first step, so most are made to point into code or into the stack.
 */
#pragma once

#include <assert.h>

#include "abi/record.h"
#include "base/reader.h"
#include "runtime/runtime.h"
#include "unwind/unwinder.h"

enum {
	MAX_SCENE_FILES = 4,
	STACK_ADDRESS = 0x7f000f00,
	STACK_SPACING = 0x10000,
	FILE_SPACING = 0x10000000,
	ANONYMOUS_ADDRESS = 0x70000000,
	MAX_STACK_WORDS = 1024,
};

/* Each file is mapped whole, at a multiple of FILE_SPACING. The first decides the architecture. */
struct scene {
	struct unwinder *unwinder;
	size_t n_files;
	struct unwind_table *tables[MAX_SCENE_FILES];
	int fds[MAX_SCENE_FILES];
};

static inline enum region_status scene_find(void *context, uint64_t address,
					    struct code_region *ret)
{
	const struct scene *scene = context;
	uint64_t start = address - address % FILE_SPACING, index = address / FILE_SPACING - 1;
	*ret = (struct code_region){ .start = start, .end = start + FILE_SPACING, .fd = -1 };
	if (index >= scene->n_files)
		return start == ANONYMOUS_ADDRESS ? REGION_ANONYMOUS
		       : start			  ? REGION_UNMAPPED
						  : REGION_NO_FILE;
	struct code_region placed = *ret;
	placed.owner = placed.table = scene->tables[index];
	placed.fd = scene->fds[index];
	if (!code_region_place(&placed, 0, false, address))
		return REGION_ANONYMOUS;
	assert(placed.start <= address && address < placed.end);
	*ret = placed;
	return REGION_FOUND;
}

static inline uint64_t scene_code_word(const struct scene *scene, struct reader *recipe,
				       unsigned choice)
{
	size_t index = choice % scene->n_files;
	const struct unwind_table *table = scene->tables[index];
	const struct code_segment *segment = &table->segments[choice % table->n_segments];
	uint64_t offset = reader_uint(recipe, 3) % segment->size;
	if (table->architecture == architecture_of(EM_AARCH64))
		offset -= offset % 4;
	return (index + 1) * FILE_SPACING + segment->file_offset + offset;
}

static inline uint64_t scene_word(const struct scene *scene, struct reader *recipe)
{
	unsigned tag = reader_uint(recipe, 1), choice = tag / 8;
	switch (tag % 8) {
	case 0:
		return choice;
	case 1:
		return reader_uint(recipe, 8);
	case 2:
	case 3:
		return STACK_ADDRESS + choice % 2 * STACK_SPACING + 4 * reader_uint(recipe, 1);
	case 4:
		return ANONYMOUS_ADDRESS + choice;
	default:
		return scene_code_word(scene, recipe, choice);
	}
}

/* Of its exact size, so that the sanitizer sees any read past it. */
static inline uint8_t *scene_fill_stack(const struct scene *scene, struct reader *recipe,
					size_t size)
{
	size_t word_size = scene->tables[0]->architecture->word_size;
	uint8_t *bytes = malloc(size ?: 1);
	assert(bytes);
	for (size_t offset = 0; offset < size; offset += word_size) {
		uint64_t word = scene_word(scene, recipe);
		memcpy(bytes + offset, &word, MIN(word_size, size - offset));
	}
	return bytes;
}

static inline void scene_check(struct scene *scene, enum unwind_mode mode,
			       const struct snapshot *snapshot)
{
	struct unwind_result result;
	int err = unwind(scene->unwinder, mode, snapshot,
			 &(struct code_map){ .find = scene_find, .context = scene }, &result);
	/* The stacks are too small for so many frames, so only a walk that goes round has them. */
	assert(err == 0 && result.n_frames >= 1 && result.n_frames < MAX_FRAMES);
	assert(result.stop < N_UNWIND_STOPS);
	uint64_t largest = 0;
	for (size_t i = 0; i < N_SNAPSHOT_STACKS; i++)
		largest = MAX(largest, snapshot->stacks[i].size);
	assert(result.stack_bytes_used <= largest);
	for (size_t i = 0; i < result.n_frames; i++) {
		const struct unwound_frame *frame = &result.frames[i];
		assert(frame->step < N_UNWIND_STEPS && (frame->owner || !frame->has_table));
		assert((frame->step == STEP_NONE) == (i == result.n_frames - 1));

		uint64_t start;
		if (frame->has_table)
			unwind_table_function(frame->owner, frame->address, &start);
	}
}

static inline struct reader scene_section(const void *goroutine, unsigned kind)
{
	return reader_over(goroutine,
			   kind == SECTION_GOROUTINE ? sizeof(struct sample_goroutine) : 0);
}

static inline void scene_unwind(struct scene *scene, struct reader *recipe)
{
	const struct architecture *architecture = scene->tables[0]->architecture;
	uint64_t mask = UINT64_MAX >> (64 - 8 * architecture->word_size);
	unsigned flags = reader_uint(recipe, 1);
	uint64_t holes = reader_uint(recipe, 1) / 32;
	struct snapshot snapshot = { .architecture = architecture,
				     .pid = 1 + reader_uint(recipe, 1) % 32,
				     .in_system_call = flags & 1,
				     .is_newborn = flags & 2 };
	size_t sizes[N_SNAPSHOT_STACKS] = { reader_uint(recipe, 2) % (8 * MAX_STACK_WORDS),
					    flags & 4 ? reader_uint(recipe, 1) : 0 };
	uint64_t pc = scene_code_word(scene, recipe, reader_uint(recipe, 1));
	for (size_t i = 0; i < architecture->n_registers; i++)
		snapshot.registers[i] = scene_word(scene, recipe) & mask;
	if (~flags & 8)
		snapshot.registers[architecture->pc] = pc & mask;
	if (~flags & 16)
		snapshot.registers[architecture->sp] = STACK_ADDRESS + (flags & 32 ? 128 : 0);
	snapshot.entry_sp = scene_word(scene, recipe);
	struct sample_goroutine goroutine = { 0 };
	if (flags & 64) {
		snapshot.find_section = scene_section;
		snapshot.record = &goroutine;
		goroutine.stack_low = scene_word(scene, recipe);
		goroutine.stack_high = scene_word(scene, recipe);
		goroutine.saved_sp = scene_word(scene, recipe);
		goroutine.saved_pc = scene_word(scene, recipe);
		goroutine.system_sp = scene_word(scene, recipe);
	}
	CLEANUP(free) uint8_t *first = scene_fill_stack(scene, recipe, sizes[0]);
	CLEANUP(free) uint8_t *second = scene_fill_stack(scene, recipe, sizes[1]);
	snapshot.stacks[0] = (struct stack_copy){ STACK_ADDRESS, sizes[0], first, &holes };
	snapshot.stacks[flags & 64 ? 2 : 1] =
		(struct stack_copy){ STACK_ADDRESS + STACK_SPACING, sizes[1], second, NULL };
	for (enum unwind_mode mode = 0; mode < N_UNWIND_MODES; mode++)
		scene_check(scene, mode, &snapshot);
}

/* Borrows @fd. */
static inline int scene_add(struct scene *scene, int fd)
{
	CLEANUP(object_file_close) struct object_file *file = NULL;
	CLEANUP(unwind_table_free) struct unwind_table *table = NULL;
	struct binary_runtimes runtimes = { 0 };
	int err = object_file_open(fd, "input", &file) ?: unwind_table_load(file, &table) ?: runtimes_load(file, table, &runtimes);
	runtimes_release(&runtimes);
	if (err < 0)
		return err;
	scene->tables[scene->n_files] = TAKE(table);
	scene->fds[scene->n_files++] = fd;
	return 0;
}
