/* A Go program's memory, with its goroutines laid out as each release has them. */
#pragma once

#include "abi/go_labels.h"
#include "image.h"
#include "managed/go/protocol.h"

/* One for each layout of g. */
static const unsigned GO_RELEASES[] = { 15, 23, 25 };

/* The text is never read, so it lies beyond the image. */
#define GO_TEXT (IMAGE_ADDRESS + 0x100000)

enum {
	GO_TEXT_BYTES = 0x10000,
	GO_STACK_WORDS = 512,
	GO_FRAME_WORDS = 3,
	GO_G_WORDS = 48,
	GO_G_SP = 7,
	GO_G_PC,
	GO_G_SELF,

	GO_RUNNABLE = 1,
	GO_RUNNING,
	GO_SYSCALL,
	GO_WAITING,
	GO_DEAD = 6,
	GO_COPYING = 8,
	GO_SCANNED = 0x1000,
};

struct made_goroutine {
	uint64_t address;
	uint64_t *g, *status, *waits_since;
	uint64_t *sp; /* each frame has a local, the caller's frame pointer, a return address */
};

/* It is parked at 0x100 in the text, and its @depth callers are at 0x200, 0x300 and so on. */
static inline struct made_goroutine go_add_goroutine(struct image *image, unsigned release,
						     size_t depth)
{
	uint64_t *stack = image_take(image, GO_STACK_WORDS * sizeof(*stack));
	uint64_t *first_sp = stack + GO_STACK_WORDS - 4, *sp = first_sp - depth * GO_FRAME_WORDS;
	for (size_t i = 0; i < depth; i++) {
		uint64_t *frame = sp + i * GO_FRAME_WORDS;
		frame[0] = 0x5ec2e7;
		frame[1] = i + 1 < depth ? image_address(image, frame + GO_FRAME_WORDS + 1) : 0;
		frame[2] = GO_TEXT + 0x200 + 0x100 * i;
	}
	uint64_t *g = image_take(image, GO_G_WORDS * sizeof(*g));
	uint64_t *tail = g + (release == 23 ? 17 : 16);
	g[0] = image_address(image, stack);
	g[1] = image_address(image, stack + GO_STACK_WORDS);
	g[GO_G_SP] = image_address(image, sp);
	g[GO_G_PC] = GO_TEXT + 0x100;
	g[GO_G_SELF] = image_address(image, g);
	g[release < 25 ? 13 : 12] = image_address(image, sp + 1);
	tail[0] = image_address(image, first_sp);
	tail[2] = GO_WAITING;
	tail[3] = 1;
	return (struct made_goroutine){ g[GO_G_SELF], g, tail + 2, tail + 5, sp };
}

static inline struct go_string go_add_string(struct image *image, const char *text)
{
	return (struct go_string){ image_text(image, text), strlen(text) };
}

/* What a g points to in @release. @texts are a key and a value in turn, and end with NULL. */
static inline uint64_t go_add_labels(struct image *image, unsigned release,
				     const char *const *texts)
{
	size_t n = 0;
	while (texts[2 * n])
		n++;
	if (release >= 24) {
		struct go_string *items = image_take(image, 2 * n * sizeof(*items));
		for (size_t i = 0; i < 2 * n; i++)
			items[i] = go_add_string(image, texts[i]);
		return image_add(image, (uint64_t[]){ image_address(image, items), n, n }, 24);
	}
	/* The first bucket is empty, and the second overflows. Each has free slots. */
	struct go_bucket *buckets = image_take(image, (2 + n / 4) * sizeof(*buckets));
	for (size_t i = 0; i < n; i++) {
		struct go_bucket *bucket = &buckets[1 + i / 4];
		size_t slot = 1 + i % 4 * 2;
		bucket->hashes |= (uint64_t)GO_FIRST_FULL_HASH << 8 * slot;
		bucket->keys[slot] = go_add_string(image, texts[2 * i]);
		bucket->values[slot] = go_add_string(image, texts[2 * i + 1]);
		if (i >= 4)
			bucket[-1].overflow = image_address(image, bucket);
	}
	uint64_t map = IMAGE_ADD(image, struct go_map, n, .order = 1,
				 .buckets = image_address(image, buckets));
	return image_add(image, (uint64_t[]){ map, map, map }, 24);
}

static inline void go_image_init(struct image *image)
{
	image_init(image, RUNTIME_GO);
	image->file.segments[0] = (Elf64_Phdr){ PT_LOAD, PF_R | PF_W, .p_memsz = MAX_IMAGE_BYTES };
	image->file.segments[1] = (Elf64_Phdr){ PT_LOAD, PF_R | PF_X, GO_TEXT - IMAGE_ADDRESS,
						GO_TEXT - IMAGE_ADDRESS, .p_memsz = GO_TEXT_BYTES };
}

static inline void go_set_list(struct image *image, const uint64_t *goroutines, size_t n)
{
	uint64_t slice[] = { image_add(image, goroutines, n * sizeof(*goroutines)), n, n };
	image->head.table_address = image_add(image, slice, sizeof(slice));
}

/* Two that are alike, and a deeper one with labels that could run. */
static inline void go_image(struct image *image, unsigned release)
{
	go_image_init(image);
	uint64_t list[3];
	for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
		struct made_goroutine made = go_add_goroutine(image, release, 2 + i / 2);
		*made.status = i < 2 ? GO_WAITING : GO_RUNNABLE;
		if (i == 2)
			made.g[GO_FIRST_LABELS_WORD + (release == 23)] =
				go_add_labels(image, release, (const char *[]){ "k", "v", NULL });
		list[i] = made.address;
	}
	go_set_list(image, list, ARRAY_SIZE(list));
}
