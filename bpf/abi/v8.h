/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* How BPF, the worker and the reader all see V8's frames. */
#pragma once

#include <linux/types.h>

#include "arch/arch.h"

enum {
	/* In bytes below a frame's pointer. A frame that is no function's has a small, even marker.
	 */
	V8_CONTEXT_SLOT = 8,
	V8_FUNCTION_SLOT = 16,
	V8_BYTECODE_SLOT = 32,
	V8_POSITION_SLOT = 40,

	V8_SCRIPT_ID = 64,
	V8_CHECKED_BYTES = 64, /* of code, aligned */
};

static inline int v8_is_object(__u64 word)
{
	return (word & 7) == 1 && word >> 16 && !(word >> ARCH_ADDRESS_BITS);
}

/* An address passes to other objects, but a heap never gives a script's id to another. Never 0. */
static inline __u32 v8_identify(__u32 script_id, __u32 literal_id)
{
	return (__u32)(((__u64)script_id << 32 | literal_id) * 0x9e3779b97f4a7c15ULL >> 32) | 1;
}

/* Tells the code around a leaf from other code that has had its address. Never 0. */
static inline __u32 v8_check_code(const __u64 words[V8_CHECKED_BYTES / 8])
{
	__u64 hash = 0;
	for (int i = 0; i < V8_CHECKED_BYTES / 8; i++)
		hash = (hash ^ hash >> 29 ^ words[i]) * 0x9e3779b97f4a7c15ULL;
	return (__u32)(hash >> 32) | 1;
}

/* After it come the frames, leaf first. Its size and its count are a struct runtime_walk's. */
struct v8_walk {
	__u16 unused;
	__u16 n_frames;
	__u32 leaf_check;
	__u64 padding;
};

/* It has the size of a struct runtime_frame. */
struct v8_frame {
	__u64 shared; /* the function's SharedFunctionInfo, which seldom moves */
	__u32 identity;
	__u32 frame_pointer; /* its low bits */
};
