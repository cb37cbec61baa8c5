/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where 64-bit CRuby keeps what we read. A test checks it against each version's headers. */
#pragma once

#include <linux/types.h>

/* Of its struct runtime_config. Each address may be 0. */
enum ruby_word {
	RUBY_SYMBOLS,	/* the address of the array of all symbols' names */
	RUBY_TLS_INDEX, /* of the loader's module and offset for the current context */
	RUBY_TLS_SLOT,	/* or else of the loader's offset for it, from the thread pointer */
	RUBY_CONSTANTS, /* of the binary's read-only data */
	RUBY_CONSTANTS_SIZE,
	RUBY_OFFSETS, /* a union ruby_offsets */
};

union ruby_offsets {
	__u64 word;
	struct {
		__s32 context; /* from where the index or the slot leads, or the thread pointer */
		__u32 shapes;  /* within the VM, where patch releases have moved them */
	};
};

/* Where a class has its name, and a singleton class its object. */
enum ruby_class_form {
	RUBY_CLASS_TABLE,  /* among its variables, in a hash table */
	RUBY_CLASS_SHAPE,  /* among its variables, in the order that its shape gives */
	RUBY_CLASS_FIELDS, /* in fields of their own */
};

struct ruby_layout {
	__u8 major_version, minor_version;
	__u8 frame_size;
	__u8 machine_stack;    /* within a context */
	__u8 line_table;       /* within a body */
	__u8 last_operator;    /* the ids up to it are their own serial numbers */
	__u8 has_short_length; /* an embedded string's is in its flags */
	struct {
		__u8 form; /* enum ruby_class_form */
		__u8 singleton_bit;
		__u8 path, attached;
	} classes;
};

enum {
	N_RUBY_LAYOUTS = 5
};

static const struct ruby_layout ruby_layouts[N_RUBY_LAYOUTS] = {
	{ 3, 1, 64, 144, 120, 169, 1, { RUBY_CLASS_TABLE, 12, 0, 0 } },
	{ 3, 2, 64, 152, 112, 169, 0, { RUBY_CLASS_SHAPE, 12, 0, 0 } },
	{ 3, 3, 56, 152, 112, 169, 0, { RUBY_CLASS_FIELDS, 12, 152, 128 } },
	{ 3, 4, 56, 144, 112, 170, 0, { RUBY_CLASS_FIELDS, 13, 152, 128 } },
	{ 4, 0, 56, 176, 112, 171, 0, { RUBY_CLASS_FIELDS, 13, 152, 136 } },
};

/* What all of them share. */
enum {
	/* An object's flags */
	RB_KIND_MASK = 0x1f,
	RB_KIND_CLASS = 0x02,
	RB_KIND_MODULE = 0x03,
	RB_KIND_STRING = 0x05,
	RB_KIND_ARRAY = 0x07,
	RB_KIND_MOVED = 0x1e,
	RB_MEMO_MASK = 0xf01f,
	RB_MEMO_VARIABLES = 0x201a, /* $~ and $_, which take the method's place and point to it */
	RB_MEMO_METHOD = 0x601a,
	RB_MEMO_CODE = 0x701a,
	RB_STRING_ON_HEAP = 0x2000,
	RB_STRING_LENGTH_SHIFT = 14,
	RB_STRING_LENGTH_MASK = 0x1f,
	RB_ARRAY_EMBEDDED = 0x2000,
	RB_ARRAY_LENGTH_SHIFT = 15,
	RB_ARRAY_LENGTH_MASK = 0x7f,

	/* An environment's */
	RB_FRAME_KIND_MASK = 0x7fff0001,
	RB_FRAME_TOP = 0x44440001,
	RB_FRAME_C_FUNCTION = 0x55550001,
	RB_FRAME_DUMMY = 0x79990001,
	RB_FRAME_IS_LOCAL = 0x02,
	RB_FRAME_ENDS_RUN = 0x20,
	RB_FRAME_IS_C = 0x80,

	/* Offsets */
	RB_CONTEXT_STACK = 0,
	RB_CONTEXT_STACK_WORDS = 8,
	RB_CONTEXT_FRAME = 16,
	RB_CONTEXT_THREAD = 48,
	RB_MACHINE_STACK_SIZE = 16,
	RB_THREAD_VM = 32,
	RB_FRAME_INSTRUCTION = 0,
	RB_FRAME_CODE = 16,
	RB_FRAME_ENVIRONMENT = 32,
	RB_CODE_BODY = 16,
	RB_BODY_WORDS = 4,
	RB_BODY_INSTRUCTIONS = 8,
	RB_BODY_PATH = 64,
	RB_BODY_LABEL = 80,
	RB_BODY_FIRST_LINE = 88,
	RB_LINES_COUNT = 16,
	RB_LINES_INDEX = 24,
	RB_LINE_BYTES = 12,
	RB_DEFINITION_NAME = 32,
	RB_CLASS_EXTENSION = 24, /* with RUBY_CLASS_TABLE */
	RB_EXTENSION_TABLE = 8,
	RB_TABLE_END = 40,
	RB_TABLE_ENTRIES = 48,
	RB_CLASS_VARIABLES = 32, /* with RUBY_CLASS_SHAPE */
	RB_CLASS_SHAPE_SHIFT = 32,
	RB_SHAPE_OF_VARIABLE = 1,

	RB_ID_SHIFT = 4,
	RB_ID_SCOPE_MASK = 0x0e, /* 0 for a name with no sigil, as a hidden variable has */
};

struct ruby_string {
	__u64 flags, klass, length, bytes;
};

struct ruby_array {
	__u64 flags, klass, length, capacity, items;
};

struct ruby_method {
	__u64 flags, defined_class, definition, called_id, owner;
};

struct ruby_entry {
	__u64 hash, key, value;
};

struct ruby_shape {
	__u64 edges, name;
	__u32 n_variables, capacity;
	__u8 kind;
	__u32 parent;
};

/* The flags of its struct code_definition. */
enum {
	RUBY_CODE_IS_SINGLETON = 1
};
