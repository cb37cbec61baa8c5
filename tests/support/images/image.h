/* A process's memory made up by a test: one ELF file, and whatever is added after its header. */
#pragma once

#include <assert.h>
#include <elf.h>

#include "managed/protocol.h"
#include "managed/reading.h"

#define IMAGE_ADDRESS 0x7f0000000000ULL

enum {
	MAX_IMAGE_BYTES = 512 * KIB,
	MAX_IMAGE_SYMBOLS = 32,
	MAX_IMAGE_QUESTIONS = 16,
	IMAGE_PAGE_BYTES = 4096,
};

struct image_file {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Dyn dynamic[6];
	uint32_t hash_head[4], bucket, chain[MAX_IMAGE_SYMBOLS + 1];
	Elf64_Sym symbols[MAX_IMAGE_SYMBOLS];
};

struct image {
	struct questions_head head;
	struct question questions[MAX_IMAGE_QUESTIONS]; /* one for each way to an answer */
	size_t n_questions, n_symbols, size;
	uint64_t otel_context; /* the address of that mapping, or 0 */
	bool was_listed, was_context_listed;
	union {
		struct image_file file;
		uint8_t bytes[MAX_IMAGE_BYTES];
	};
};

/* The reader's view of something in @image. */
static inline uint64_t image_address(const struct image *image, const void *pointer)
{
	return IMAGE_ADDRESS + ((const uint8_t *)pointer - image->bytes);
}

static inline void *image_pointer(struct image *image, uint64_t address)
{
	assert(address - IMAGE_ADDRESS < image->size);
	return image->bytes + (address - IMAGE_ADDRESS);
}

/* Zeroed, and aligned to a word. */
static inline void *image_take(struct image *image, size_t size)
{
	void *start = image->bytes + image->size;
	image->size += (size + 7) & -8ULL;
	assert(image->size <= MAX_IMAGE_BYTES);
	return start;
}

static inline uint64_t image_add(struct image *image, const void *bytes, size_t size)
{
	return image_address(image, memcpy(image_take(image, size), bytes, size));
}

#define IMAGE_ADD(image, type, ...) \
	image_add(image, &(type){ __VA_ARGS__ }, sizeof((type){ __VA_ARGS__ }))

static inline uint64_t image_text(struct image *image, const char *text)
{
	return image_add(image, text, strlen(text) + 1);
}

/* Returns the variable. */
static inline uint64_t *image_export(struct image *image, const char *name, uint64_t value)
{
	assert(image->n_symbols < MAX_IMAGE_SYMBOLS);
	uint32_t hash = 5381;
	for (const char *next = name; *next; next++)
		hash = hash * 33 + (uint8_t)*next;
	uint64_t variable = IMAGE_ADD(image, uint64_t, value);
	image->file.symbols[image->n_symbols] =
		(Elf64_Sym){ .st_name = image_text(image, name) - IMAGE_ADDRESS,
			     .st_shndx = 1,
			     .st_value = variable - IMAGE_ADDRESS };
	image->file.chain[image->n_symbols++] = hash & ~1;
	image->file.chain[image->n_symbols] = 1;
	return image_pointer(image, variable);
}

static inline void image_init(struct image *image, unsigned runtime)
{
	memset(image, 0, sizeof(*image));
	image->head.runtime = runtime;
	image->size = sizeof(image->file);
	image->file = (struct image_file){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
			    .e_phoff = offsetof(struct image_file, segments),
			    .e_phnum = 2 },
		.segments = { { .p_type = PT_LOAD },
			      { PT_DYNAMIC, .p_vaddr = offsetof(struct image_file, dynamic) } },
		/* One loader relocates these, and another does not. */
		.dynamic = { { DT_GNU_HASH, { offsetof(struct image_file, hash_head) } },
			     { DT_SYMTAB, { offsetof(struct image_file, symbols) } },
			     { DT_STRTAB, { IMAGE_ADDRESS } } },
		.hash_head = { 1 },
	};
}

static inline void image_add_question(struct image *image, struct place_key key, uint64_t address)
{
	assert(image->n_questions < MAX_IMAGE_QUESTIONS);
	image->questions[image->n_questions++] = (struct question){ key, .address = address };
}

/* These three make a struct reading_source. */
static inline bool image_read(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct image *image = context;
	uint64_t offset = address - IMAGE_ADDRESS,
		 mapped = (image->size + IMAGE_PAGE_BYTES - 1) & -(uint64_t)IMAGE_PAGE_BYTES;
	return offset < mapped && size <= mapped - offset &&
	       memcpy(bytes, image->bytes + offset, size);
}

static inline uint64_t image_next_library(void *context)
{
	struct image *image = context;
	image->was_listed = !image->was_listed;
	return image->was_listed ? IMAGE_ADDRESS : 0;
}

static inline uint64_t image_next_context(void *context)
{
	struct image *image = context;
	image->was_context_listed = !image->was_context_listed;
	return image->was_context_listed ? image->otel_context : 0;
}

/* Returns the size of the reply to @n questions. */
static inline size_t image_ask(const struct image *image, struct reading *reading,
			       const struct question *questions, size_t n, uint8_t *reply)
{
	struct {
		struct questions_head head;
		struct question questions[MAX_QUESTIONS];
	} message;
	message.head = image->head;
	memcpy(message.questions, questions, n * sizeof(*questions));
	return reading_answer(reading,
			      reader_over(&message, sizeof(message.head) + n * sizeof(*questions)),
			      reply);
}
