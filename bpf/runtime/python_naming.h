/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Finds the qualified name of code before CPython 3.11. Only its function or its generator has
 * that, and no frame leads to the function. So it is sought among the caller's values, and then,
 * for a method that C has called, in the classes of the first argument. This is done once for each
 * code, and what is found counts only if it has this very code.
 */
#pragma once

#include "runtime/python_state.h"

enum {
	N_SEARCHED_VALUES = 16,
	N_SEARCHED_CLASSES = 12,
	N_NAMING_STEPS = 1 + N_SEARCHED_VALUES + N_SEARCHED_CLASSES,
	MAX_DICTIONARY_PROBES = 24,
};

static __always_inline const struct python_naming *python_naming(const struct python_state *walk)
{
	return walk->layout.minor_version < 10 ? &python_namings[0] : &python_namings[1];
}

/* functools.wraps() gives a function both names of another, so its own name must be the code's. */
static __always_inline __u64 python_name_of_function(struct walker *walker, __u64 function)
{
	const struct python_state *walk = python_state(walker);
	const struct python_naming *naming = python_naming(walk);
	return follow(walker, function, naming->function.code) == walk->code.address &&
			       follow(walker, function, naming->function.name) == walk->name
		       ? follow(walker, function, naming->function.qualified_name)
		       : 0;
}

/* A property, a classmethod and a staticmethod keep their function where a bound method does. */
__noinline __u64 python_name_of_callable(struct walker *walker, __u64 callable)
{
	if (!walker)
		return 0;
	return python_name_of_function(walker, callable)
		       ?: python_name_of_function(walker, follow(walker, callable, PYTHON_WRAPPED));
}

static __always_inline __u64 python_name_of_generator(struct walker *walker)
{
	const struct python_state *walk = python_state(walker);
	const struct python_naming *naming = python_naming(walk);
	__u64 generator = word_at(&walk->frame_fields, naming->frame.generator);
	return follow(walker, generator, naming->generator.name) == walk->name
		       ? follow(walker, generator, naming->generator.qualified_name)
		       : 0;
}

/* The value that @dictionary has for the code's name, which is interned as a class's keys are. */
__noinline __u64 python_look_up_name(struct walker *walker, __u64 dictionary)
{
	if (!walker)
		return 0;
	struct {
		__u64 n_references, n_slots, look_up, n_usable, n_entries;
	} head;
	struct {
		__u64 hash, key, value;
	} entry;
	const struct python_state *walk = python_state(walker);
	__u64 keys = follow(walker, dictionary, PYTHON_DICTIONARY_KEYS);
	if (!is_pointer(keys) || !peek(walker, &head, sizeof(head), keys))
		return 0;
	/* A slot has an entry's number, in one byte or two. No class needs more. */
	__u64 is_wide = head.n_slots > 0xff, slots = keys + sizeof(head);
	__u64 entries = slots + (head.n_slots << is_wide), empty = (0x100 << 8 * is_wide) - 1;
	__u64 slot = follow(walker, walk->name, walk->layout.head_size + 8), rest = slot;
	for (int i = 0; i < MAX_DICTIONARY_PROBES; i++) {
		__u16 number;
		slot &= head.n_slots - 1;
		peek(walker, &number, sizeof(number), slots + (slot << is_wide));
		number &= empty;
		if (number == empty)
			return 0;
		/* The search goes on past a deleted key, whose number is no entry's. */
		if (number < head.n_entries &&
		    peek(walker, &entry, sizeof(entry), entries + number * sizeof(entry)) &&
		    entry.key == walk->name)
			return entry.value;
		rest >>= 5;
		slot = 5 * slot + rest + 1;
	}
	return 0;
}

/* If a closure uses it, it has moved to a cell. Those follow the locals. */
static __always_inline __u64 find_first_argument(struct walker *walker)
{
	const struct python_state *walk = python_state(walker);
	__u64 locals = walk->named_frame + python_naming(walk)->frame.locals;
	__u32 cells = 8 * int_at(&walk->code_fields, PYTHON_CODE_N_LOCALS);
	return peek_word(walker, locals)
		       ?: follow(walker, follow(walker, locals, cells), PYTHON_WRAPPED);
}

static __always_inline __u64 python_find_method(struct walker *walker, __u32 class_number)
{
	__u32 head_size = python_state(walker)->layout.head_size;
	__u64 type = follow(walker, find_first_argument(walker), head_size - 8);
	__u64 ancestors = follow(walker, type, PYTHON_TYPE_ANCESTORS);
	if (class_number >= follow(walker, ancestors, head_size))
		return 0;
	__u64 ancestor = follow(walker, ancestors, PYTHON_TUPLE_ITEMS + 8 * class_number);
	return python_look_up_name(walker, follow(walker, ancestor, PYTHON_TYPE_DICTIONARY));
}

/* The string that one of N_NAMING_STEPS finds, or 0. The walk has gone on to the caller's frame. */
__noinline __u64 python_seek_name(struct walker *walker, __u32 step)
{
	if (!walker)
		return 0;
	const struct python_state *walk = python_state(walker);
	if (step == 0)
		return python_name_of_generator(walker);
	if (step > N_SEARCHED_VALUES)
		return python_name_of_callable(
			walker, python_find_method(walker, step - 1 - N_SEARCHED_VALUES));
	__u64 values = follow(walker, walk->frame, python_naming(walk)->frame.values);
	return python_name_of_callable(walker, follow(walker, values, 8 * (step - 1)));
}
