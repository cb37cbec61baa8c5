/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the walk of CPython keeps between its steps. */
#pragma once

#include "abi/python_layout.h"
#include "runtime/walker.h"

enum {
	N_KEY_WORDS = 64,
	REFERENCE_TAG = 1,
};

enum python_phase {
	PYTHON_TRYING_KEYS,
	PYTHON_TRYING_LIST,
	PYTHON_WALKING,
	PYTHON_NAMING,
};

struct python_state {
	__u32 phase; /* enum python_phase */
	__u32 layout_number;
	__u64 keys[N_KEY_WORDS]; /* those that are yet to be tried */
	struct python_layout layout;
	__u64 frame, cframe;
	__u64 has_code;					     /* the run at hand */
	__u64 own_interpreter, next_interpreter, next_state; /* of the search */
	__u64 max_search_steps;
	__u64 code_type;
	struct seen_code code; /* of the frame at hand; its length is in code units */
	__u64 name;	       /* the string that it is to be defined with */
	__u64 named_frame, n_naming_steps;
	__u64 file, file_mark;
	struct fields frame_fields, code_fields;
};

static __always_inline struct python_state *python_state(struct walker *walker)
{
	return WALK_STATE(walker, struct python_state);
}

/* Zeroed until the daemon has seen the process's binary. */
static __always_inline const struct python_config *python_config(const struct walker *walker)
{
	_Static_assert(sizeof(struct python_config) <= sizeof(walker->config.words), "no room");
	return (const void *)walker->config.words;
}
