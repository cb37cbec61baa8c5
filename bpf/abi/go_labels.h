/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Finds a goroutine's pprof labels, for BPF and for the reader alike. It needs to know nothing of
 * the binary, so a process's first sample has them, and the worker has no say in what is read.
 *
 * The g points to a slice of pairs of strings, or before Go 1.24 to a map. That pointer is word 43,
 * 44 or 45, by release. Before it lie two small numbers, and after it a timer, which has the shape
 * of neither. Labels never change once a goroutine has them.
 */
#pragma once

#include <stdbool.h>

#include "abi/record.h"

enum {
	MAX_GO_LABELS = 16,
	MAX_GO_LABEL_STEPS = 64,

	GO_FIRST_LABELS_WORD = 43,
	GO_N_LABELS_WORDS = 5,	       /* so g may grow a little */
	GO_MAX_BELIEVED_LABELS = 1024, /* any pointer is larger */
	GO_MAX_MAP_ORDER = 8,
	GO_BUCKET_SLOTS = 8,
	GO_FIRST_FULL_HASH = 5, /* lower ones mark a slot as free */
};

struct go_string {
	__u64 address, size;
};

struct go_label {
	struct go_string key, value;
};

struct go_map {
	__u64 count;
	__u8 flags, order; /* it has 2^order buckets */
	__u16 unused;
	__u32 seed;
	__u64 buckets;
};

struct go_bucket {
	__u64 hashes; /* a byte for each slot */
	struct go_string keys[GO_BUCKET_SLOTS], values[GO_BUCKET_SLOTS];
	__u64 overflow;
};

struct go_label_cursor {
	__u64 n_left; /* 0 at the end */
	__u64 place;  /* a slice's next label, or a map's current bucket */
	__u64 is_map, next_bucket, n_buckets_left, hashes, slot;
	struct go_label label;
};

/* What cannot be read must be zeroed. */
typedef void go_memory_reader(void *context, void *bytes, __u32 size, __u64 address);

#define GO_INLINE static inline __attribute__((always_inline))

GO_INLINE __u64 go_word(go_memory_reader *read, void *context, __u64 address)
{
	__u64 word;
	read(context, &word, sizeof(word), address);
	return word;
}

/* Returns whether the goroutine at @g has any. */
GO_INLINE bool go_labels_open(go_memory_reader *read, void *context, __u64 g,
			      struct go_label_cursor *ret)
{
	__u64 words[GO_N_LABELS_WORDS], labels = 0;
	read(context, words, sizeof(words), g + GO_FIRST_LABELS_WORD * sizeof(*words));
	for (int i = 0; i < GO_N_LABELS_WORDS && labels < 1 << 16; i++)
		labels = words[i];
	if (labels < 1 << 16 || labels % 8 || labels >> ARCH_ADDRESS_BITS)
		return false;

	__u64 first = go_word(read, context, labels);
	if (first < 1 << 16 || first % 8)
		return false;
	/*
	 * A map begins with a count, and a slice with a string, which may be all zeros. The words
	 * after @labels tell nothing: beside a map they are free slots, with whatever was there.
	 */
	struct go_map map;
	read(context, &map, sizeof(map), first);
	ret->is_map = map.count < 1 << 16 && (map.count | map.seed);
	if (!ret->is_map) {
		__u64 sizes[2];
		read(context, sizes, sizeof(sizes), labels + sizeof(first));
		ret->place = first;
		ret->n_left = sizes[0];
		return sizes[0] && sizes[0] <= sizes[1] && sizes[1] <= GO_MAX_BELIEVED_LABELS;
	}
	if (!map.count || map.order > GO_MAX_MAP_ORDER ||
	    map.count > (__u64)GO_BUCKET_SLOTS << map.order)
		return false;
	ret->n_left = map.count;
	ret->place = 0;
	ret->next_bucket = map.buckets;
	ret->n_buckets_left = 1ULL << map.order;
	ret->slot = GO_BUCKET_SLOTS;
	return true;
}

GO_INLINE bool go_enter_bucket(go_memory_reader *read, void *context,
			       struct go_label_cursor *cursor)
{
	if (cursor->place)
		cursor->place =
			go_word(read, context,
				cursor->place + __builtin_offsetof(struct go_bucket, overflow));
	if (!cursor->place) {
		if (!cursor->n_buckets_left--)
			return false;
		cursor->place = cursor->next_bucket;
		cursor->next_bucket += sizeof(struct go_bucket);
	}
	cursor->hashes = go_word(read, context, cursor->place);
	cursor->slot = 0;
	return true;
}

/* One step. Returns whether it has found a label whose key fits a struct thread_label. */
GO_INLINE bool go_labels_step(go_memory_reader *read, void *context, struct go_label_cursor *cursor)
{
	struct go_label *label = &cursor->label;
	if (cursor->is_map) {
		if (cursor->slot == GO_BUCKET_SLOTS && !go_enter_bucket(read, context, cursor)) {
			cursor->n_left = 0;
			return false;
		}
		__u64 slot = cursor->slot++;
		if ((__u8)(cursor->hashes >> 8 * slot) < GO_FIRST_FULL_HASH)
			return false;
		__u64 at = cursor->place + slot * sizeof(struct go_string);
		read(context, &label->key, sizeof(label->key),
		     at + __builtin_offsetof(struct go_bucket, keys));
		read(context, &label->value, sizeof(label->value),
		     at + __builtin_offsetof(struct go_bucket, values));
	} else {
		read(context, label, sizeof(*label), cursor->place);
		cursor->place += sizeof(*label);
	}
	cursor->n_left--;
	if (label->value.size >= LABEL_VALUE_BYTES)
		label->value.size = LABEL_VALUE_BYTES - 1;
	return label->key.size && label->key.size < LABEL_KEY_BYTES && label->value.size;
}
