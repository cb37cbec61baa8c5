/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where 64-bit PHP keeps what we read. A test checks it against each version's headers. */
#pragma once

#include <linux/types.h>

/* The words of its struct runtime_config. */
enum php_word {
	PHP_CURRENT_FRAME, /* the address of the pointer to it */
	PHP_EXECUTE_EX,
};

struct php_layout {
	__u32 api;	     /* ZEND_MODULE_API_NO, which changes whenever the others may */
	__u16 current_frame; /* within executor_globals */
	struct {
		__u8 n_instructions, instructions, file, first_line;
	} function;
	struct {
		__u8 frame;
		__u8 source_type; /* of the array or iterator that it yields from, or 0 */
		__u8 inner;	  /* the generator that it yields from */
		__u8 n_outer, outer;
		__u8 placeholder; /* a frame that stands for those that are yielding from another */
	} generator;
};

enum {
	N_PHP_LAYOUTS = 7
};

// clang-format off
static const struct php_layout php_layouts[N_PHP_LAYOUTS] = {
/*	                 function               generator */
	{ 20190902, 488, { 60,  64, 136, 144 }, { 64, 152, 160, 168, 184, 200 } }, /* 7.4 */
	{ 20200930, 488, { 68,  72, 144, 152 }, { 56, 144, 152, 160, 176, 192 } }, /* 8.0 */
	{ 20210902, 488, { 68,  72, 144, 152 }, { 56, 144, 152, 160, 168, 184 } }, /* 8.1 */
	{ 20220829, 488, { 80,  88, 152, 160 }, { 56, 144, 152, 160, 168, 184 } }, /* 8.2 */
	{ 20230831, 488, { 76,  80, 144, 152 }, { 56, 144, 152, 160, 168, 184 } }, /* 8.3 */
	{ 20240924, 488, { 96, 104, 168, 176 }, { 56, 144, 152, 160, 168, 184 } }, /* 8.4 */
	{ 20250925, 512, { 96, 104, 168, 176 }, { 56, 144, 152, 160, 168, 184 } }, /* 8.5 */
};
// clang-format on

/* The rest is the same in every version. */

/* The start of a zend_module_entry. */
struct php_module {
	__u32 size, api;
	__u8 is_for_debugging, is_thread_safe;
	__u16 padding;
};

/* The start of a zend_execute_data. */
struct php_frame {
	__u64 instruction;
	__u64 call;
	__u64 result; /* in a generator's frame, the generator */
	__u64 function;
	__u64 object;
	__u32 flags;
	__u32 n_arguments;
	__u64 previous;
};

/* The start of a zend_function. */
struct php_function {
	__u8 type;
	__u32 flags;
	__u64 name;
	__u64 scope;
};

/* A zend_string, whose bytes follow. */
struct php_string {
	__u32 n_references;
	__u32 type;
	__u64 hash; /* 0 until someone has needed it */
	__u64 length;
};

enum {
	PHP_FRAME_IS_FILE = 1 << 16,   /* or the code of an eval() */
	PHP_FRAME_IS_FROM_C = 1 << 17, /* so execute_ex() returns with it */
	PHP_FRAME_IS_GENERATOR = 1 << 24,
	PHP_BUILT_IN_FUNCTION = 1,
	PHP_EVAL_FUNCTION = 4, /* the last type */
	PHP_STRING_TYPE = 6,
	PHP_TYPE_FLAGS = 0x3f0,
	PHP_MODULE_BYTES = 168,
	PHP_CLASS_NAME = 8,
	PHP_INSTRUCTION_BYTES = 32,
	PHP_INSTRUCTION_LINE = 24,
};
