/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where 64-bit CPython keeps what we read. A test checks it against each version's headers. */
#pragma once

#include <linux/types.h>

struct python_layout {
	__u8 minor_version;
	__u8 is_free_threaded;
	__u8 head_size; /* of every object: its type ends it, and its length comes next */
	struct {
		__u8 id;
		__u8 frame; /* or the cframe */
	} thread;
	struct {
		__u8 frame;
		__u8 previous; /* 0 if this version has no cframe */
	} cframe;
	struct {
		__u8 code, previous, instruction;
		__u8 entry;	  /* the byte that tells where a run ends, */
		__u8 entry_value; /* by being at least this */
		__u8 entry_is_shim;
		__u8 copy_number; /* of the thread's own bytecode, or 0 */
	} frame;
	struct {
		__u8 first_line, file, name, lines;
		__u8 serial; /* or 0 */
		__u8 copies;
		__u8 bytecode; /* which is the type's basic size too, and differs in every version
				*/
	} code;
	struct {
		__u8 kind_shift; /* within its state */
		__u8 ascii_data, wide_data;
	} string;
	struct {
		__u16 next, threads, runtime;
		__u16 newest; /* within the runtime */
	} interpreter;
};

enum {
	N_PYTHON_LAYOUTS = 6,
	/* The same in every version. */
	PYTHON_THREAD_NEXT = 8,
	PYTHON_THREAD_INTERPRETER = 16,
	PYTHON_TYPE_BASIC_SIZE = 16, /* after the head */
	PYTHON_TYPE_DESTRUCTOR = 32,
};

// clang-format off
static const struct python_layout python_layouts[N_PYTHON_LAYOUTS] = {
/*	           thread       cframe     frame                          code                                 string         interpreter */
	{ 11, 0, 16, { 152, 56 }, { 8, 16 }, { 32, 48, 56, 68, 1, 0,  0 }, { 72, 112, 128, 136,   0,   0, 184 }, { 2, 48, 72 }, {    0,   16,   40,  40 } },
	{ 12, 0, 16, { 136, 56 }, { 0,  8 }, {  0,  8, 56, 70, 3, 1,  0 }, { 68, 112, 128, 136,  92,   0, 192 }, { 2, 40, 56 }, {    0,   72,   96,  40 } },
	{ 13, 0, 16, { 152, 72 }, { 0,  0 }, {  0,  8, 56, 70, 3, 1,  0 }, { 68, 112, 128, 136,  92,   0, 200 }, { 2, 40, 56 }, { 7264, 7344, 7376, 632 } },
	{ 14, 0, 16, { 152, 72 }, { 0,  0 }, {  0,  8, 56, 74, 3, 1,  0 }, { 68, 112, 128, 136,  92,   0, 208 }, { 2, 40, 56 }, { 7272, 7344, 7384, 808 } },
	{ 13, 1, 32, { 152, 72 }, { 0,  0 }, {  0,  8, 56, 70, 3, 1,  0 }, { 84, 128, 144, 152, 108,   0, 216 }, { 2, 56, 72 }, { 7264, 7344, 7376, 632 } },
	{ 14, 1, 32, { 152, 72 }, { 0,  0 }, {  0,  8, 56, 78, 3, 1, 72 }, { 84, 128, 144, 152, 108, 224, 232 }, { 8, 56, 72 }, { 7272, 7344, 7384, 808 } },
};
// clang-format on
