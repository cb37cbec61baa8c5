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
		__u8 previous; /* 0 if we follow no cframe */
	} cframe;
	struct {
		__u8 size; /* of the part that holds these */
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
	} code;
	struct {
		__u8 kind_shift; /* within its state */
		__u8 ascii_data, wide_data;
	} string;
	/* The types' basic sizes, which tell the versions apart. */
	__u16 code_size;	 /* from 3.11 the bytecode follows */
	__u16 frame_object_size; /* up to 3.10, where each frame is an object and a run; then 0 */
	/* All 0 if we look for no other interpreter. It may move within a version. */
	struct {
		__u16 next, threads;
		__u16 runtime; /* 0 if the configuration has its address */
		__u16 newest;  /* within the runtime */
	} interpreter;
};

/* What leads to a qualified name before 3.11, whose code has none. */
struct python_naming {
	struct {
		__u16 values, generator, locals;
	} frame;
	struct {
		__u16 name, qualified_name;
	} generator;
	struct {
		__u16 code, name, qualified_name;
	} function;
};

enum {
	N_PYTHON_LAYOUTS = 8,
	/* It keeps a thread's state in no pthread key. */
	FIRST_KEYLESS_PYTHON = 15,

	/* The same in every version. */
	PYTHON_THREAD_NEXT = 8,
	PYTHON_THREAD_INTERPRETER = 16,
	PYTHON_TYPE_BASIC_SIZE = 16, /* after the head, as are the next three */
	PYTHON_TYPE_ITEM_SIZE = 24,
	PYTHON_TYPE_DESTRUCTOR = 32,
	PYTHON_TYPE_FLAGS = 152,
	PYTHON_IS_BYTES = 1 << 27,
	PYTHON_IS_STRING = 1 << 28,

	/* And these in every version before 3.11. */
	PYTHON_CODE_N_LOCALS = 28,
	PYTHON_WRAPPED = 16, /* in a bound method or a cell */
	PYTHON_TYPE_DICTIONARY = 264,
	PYTHON_TYPE_ANCESTORS = 344,
	PYTHON_TUPLE_ITEMS = 24,
	PYTHON_DICTIONARY_KEYS = 32,
};

/* The top bits of a position give the form of its code's table of lines. */
enum python_lines_form {
	PYTHON_LINE_LOCATIONS, /* from 3.11 */
	PYTHON_LINE_RANGES,    /* 3.10 */
	PYTHON_LINE_STARTS,    /* up to 3.9, whose positions count bytes, not units of two */
};

enum {
	PYTHON_LINES_FORM_SHIFT = 28
};

/* Each holds until the next version that has one. A later binary describes what has moved. */
// clang-format off
static const struct python_layout python_layouts[N_PYTHON_LAYOUTS] = {
/*	             thread       cframe     frame                               code                             string         sizes     interpreter */
	{  8, 0, 16, { 176, 24 }, { 0,  0 }, { 112, 32, 24, 104,  0, 0, 0,  0 }, { 40, 104, 112, 120,   0,   0 }, { 2, 48, 72 }, 176, 368, {    0,    0,    0,   0 } },
	{ 10, 0, 16, { 176, 24 }, { 0,  0 }, { 104, 32, 24,  96,  0, 0, 0,  0 }, { 40, 104, 112, 120,   0,   0 }, { 2, 48, 72 }, 176, 360, {    0,    0,    0,   0 } },
	{ 11, 0, 16, { 152, 56 }, { 8, 16 }, {  72, 32, 48,  56, 68, 1, 0,  0 }, { 72, 112, 128, 136,   0,   0 }, { 2, 48, 72 }, 184,   0, {    0,   16,   40,  40 } },
	{ 12, 0, 16, { 136, 56 }, { 0,  8 }, {  72,  0,  8,  56, 70, 3, 1,  0 }, { 68, 112, 128, 136,  92,   0 }, { 2, 40, 56 }, 192,   0, {    0,   72,   96,  40 } },
	{ 13, 0, 16, { 152, 72 }, { 0,  0 }, {  72,  0,  8,  56, 70, 3, 1,  0 }, { 68, 112, 128, 136,  92,   0 }, { 2, 40, 56 }, 200,   0, { 7264, 7344, 7376, 632 } },
	{ 14, 0, 16, { 152, 72 }, { 0,  0 }, {  80,  0,  8,  56, 74, 3, 1,  0 }, { 68, 112, 128, 136,  92,   0 }, { 2, 40, 56 }, 208,   0, { 7272, 7344, 7384, 808 } },
	{ 13, 1, 32, { 152, 72 }, { 0,  0 }, {  72,  0,  8,  56, 70, 3, 1,  0 }, { 84, 128, 144, 152, 108,   0 }, { 2, 56, 72 }, 216,   0, { 7264, 7344, 7376, 632 } },
	{ 14, 1, 32, { 152, 72 }, { 0,  0 }, {  80,  0,  8,  56, 78, 3, 1, 72 }, { 84, 128, 144, 152, 108, 224 }, { 8, 56, 72 }, 232,   0, { 7272, 7344, 7384, 808 } },
};

/* For the first two layouts. */
static const struct python_naming python_namings[2] = {
/*	  frame             generator   function */
	{ { 64, 96, 360 }, { 48, 56 }, { 16, 64, 104 } },
	{ { 64, 88, 352 }, { 40, 48 }, { 48, 32,  40 } },
};
// clang-format on

/* The words of its struct runtime_config, whose number for the layout is what a walk reports. */
struct python_config {
	union {
		__u64 runtime;		/* the address of _PyRuntime */
		__u64 unreadable_start; /* of a binary whose frames cannot be read */
	};
	struct python_layout layout; /* zeroed for such a binary */
	__u32 unreadable_size;
};
