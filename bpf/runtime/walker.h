/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * What an interpreter's walk works with. A walk is two global functions, NAME_begin() and
 * NAME_step(), which take the walker and return whether the walk goes on. The verifier checks each
 * only once. They read the process with peek() and keep all that they know in the walker's state,
 * so a step can be undone and run again, which is how a blocked thread is walked (replay.h).
 */
#pragma once

#include "abi/v8.h"
#include "core/channel.h"
#include "core/scratch.h"
#include "core/task.h"

enum {
	MAX_WALK_STEPS = 4 * MAX_RUNTIME_FRAMES,
	MAX_DEFINITIONS_BYTES = 32 * 1024,
	N_SEEN_CODES = 64,
	OWN_STATE_WORDS = 576,
};

/* Recursion meets the same code many times. Only within one walk is its address enough. */
struct seen_code {
	__u64 address, id, length, walk_number;
};

struct walk_state {
	__u64 n_frames;
	__u64 errors;		    /* not 0 if a peek() has failed since begin_definition() */
	__u64 own[OWN_STATE_WORDS]; /* at NAME_begin(), whatever another walk has left */
	struct seen_code seen[N_SEEN_CODES];
};

struct walker {
	__u8 is_replayed, has_missed, has_begun, is_main_thread;
	__u32 n_steps;
	__u64 number; /* of the walk */
	__u64 seed;   /* of the process's ids */
	__u64 thread_pointer, descriptor;
	struct runtime_config config;
	struct runtime_config untried[MAX_PROCESS_RUNTIMES];
	__u64 registers[ARCH_N_REGISTERS]; /* only if the process has a configuration */
	struct known_stack array;	   /* for the search of stacks, if the walk knows of one */
	struct walk_state state;

	/* The two sections of the record. */
	struct section_head frames_head;
	union {
		struct runtime_walk walk;
		struct v8_walk v8;
	};
	union {
		struct runtime_frame frames[MAX_RUNTIME_FRAMES];
		struct v8_frame v8_frames[MAX_RUNTIME_FRAMES];
	};
	struct section_head definitions_head;
	__u8 definitions[MAX_DEFINITIONS_BYTES];
};

/* The state as the interpreter's own @type. */
#define WALK_STATE(walker, type)                                                        \
	({                                                                              \
		_Static_assert(sizeof(type) <= sizeof((walker)->state.own), "no room"); \
		(type *)(walker)->state.own;                                            \
	})

/* Where the kernel has a copy of these bytes of a blocked thread, or 0. */
__noinline __u64 find_copy(struct walker *walker, __u64 address, __u32 size);

/* Returns whether they could be read, and zeroes them if not. @size is a constant. */
static __always_inline bool peek(struct walker *walker, void *bytes, __u32 size, __u64 address)
{
	long err = walker->is_replayed
			   ? bpf_probe_read_kernel(bytes, size,
						   (void *)find_copy(walker, address, size))
			   : bpf_probe_read_user(bytes, size, (void *)address);
	walker->state.errors |= err;
	return !err;
}

/* The two halves of peek_some(). Linux 6.1 loses the bounds of what is kept across the first. */
static __always_inline __u64 locate(struct walker *walker, __u64 address, __u64 size)
{
	return walker->is_replayed ? find_copy(walker, address, size) : address;
}

static __always_inline bool read_located(struct walker *walker, void *bytes, __u64 size,
					 __u64 max_size, __u64 source)
{
	barrier_var(size);
	if (size > max_size)
		return false;
	return walker->is_replayed ? !bpf_probe_read_kernel(bytes, size, (void *)source)
				   : !bpf_probe_read_user(bytes, size, (void *)source);
}

/* As peek(), for a @size that varies, up to the constant @max_size. */
static __always_inline bool peek_some(struct walker *walker, void *bytes, __u64 size,
				      __u64 max_size, __u64 address)
{
	return read_located(walker, bytes, size, max_size, locate(walker, address, size));
}

/* 0 if it cannot be read. */
static __always_inline __u64 peek_word(struct walker *walker, __u64 address)
{
	__u64 value;
	peek(walker, &value, sizeof(value), address);
	return value;
}

/* A word of @object, or 0. */
static __always_inline __u64 follow(struct walker *walker, __u64 object, __u32 offset)
{
	return is_pointer(object) ? peek_word(walker, object + offset) : 0;
}

/* A copy of a structure, in which any one-byte offset is safe. */
struct fields {
	__u8 bytes[256];
};

static __always_inline bool read_fields(struct walker *walker, struct fields *fields, __u64 address,
					__u32 size)
{
	return is_pointer(address) && peek(walker, fields, size, address);
}

static __always_inline __u64 word_at(const struct fields *fields, __u8 offset)
{
	return *(const __u64 *)(fields->bytes + (offset & 0xf8));
}

static __always_inline __u32 int_at(const struct fields *fields, __u8 offset)
{
	return *(const __u32 *)(fields->bytes + (offset & 0xfc));
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* Where the code at @address is noted, if this walk has met it. */
static __always_inline struct seen_code *seen_place(struct walker *walker, __u64 address)
{
	return &walker->state.seen[mix(0, address) % N_SEEN_CODES];
}

static __always_inline bool has_seen(const struct walker *walker, const struct seen_code *place,
				     __u64 address)
{
	return place->address == address && place->walk_number == walker->number;
}

/* Before the first frame. @interpreter is an address in the interpreter's text. */
static __always_inline void begin_frames(struct walker *walker, __u8 layout, __u64 interpreter)
{
	walker->frames_head.kind = SECTION_INTERPRETER_WALK;
	walker->walk = (struct runtime_walk){ .runtime = walker->config.runtime,
					      .layout = layout,
					      .interpreter = interpreter };
}

static __always_inline bool is_nearly_full(const struct walker *walker)
{
	return walker->state.n_frames >= MAX_RUNTIME_FRAMES - 2;
}

static __always_inline void add_frame(struct walker *walker, enum runtime_frame_kind kind,
				      __u64 value, __u32 position)
{
	__u64 n = walker->state.n_frames;
	barrier_var(n);
	if (n < MAX_RUNTIME_FRAMES) {
		walker->frames[n] = (struct runtime_frame){ value, position, kind };
		walker->state.n_frames = n + 1;
	}
}
