/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where 64-bit Perl keeps what we read. A test checks it against each version's headers. */
#pragma once

#include <linux/types.h>

struct perl_layout {
	__u8 version;
	__u8 statement, stack;	   /* within a threaded build's interpreter */
	__u8 has_names_in_body;	   /* of a package, and not after its buckets */
	__u16 nextstate, entertry; /* the numbers of ops */
};

enum {
	N_PERL_LAYOUTS = 7,
	PERL_THREADED = 0x80, /* added to a layout's number */
};

// clang-format off
static const struct perl_layout perl_layouts[N_PERL_LAYOUTS] = {
	{ 32, 224, 240, 0, 195, 347 },
	{ 34, 208, 224, 0, 195, 347 },
	{ 36, 208, 224, 1, 195, 347 },
	{ 38, 208, 224, 1, 198, 350 },
	{ 40, 208, 224, 1, 198, 350 },
	{ 42, 208, 224, 1, 202, 354 },
	{ 44, 208, 224, 1, 202, 354 },
};
// clang-format on

/* The same in every version. Perl's own names are in the comments. */

/* PERL_SI */
struct perl_stack {
	__u64 values, contexts, previous, next;
	__s32 top, capacity;
	__s32 top_call; /* the last context that is a sub, a format or an eval */
	__s32 type;
};

/* PERL_CONTEXT */
struct perl_context {
	__u8 type;
	__u8 unread_1[15];
	__u64 caller; /* the statement that pushed it */
	__u8 unread_2[24];
	__u64 return_op;
	__u8 unread_3[16];
	__u64 sub;
	__s32 old_depth;
	__u8 unread_4[20];
};

/* The start of a COP. */
struct perl_statement {
	__u8 unread_1[32];
	__u16 op; /* in PERL_OP_MASK */
	__u16 unread_2;
	__u32 line;
	__u64 package;
	__u64 file; /* a C string, or with no threads a glob */
};

/* The start of an SV. */
struct perl_value {
	__u64 body;
	__u32 n_references, flags;
	__u64 buckets; /* of a hash */
};

/* The start of an XPVCV. */
struct perl_sub {
	__u8 unread_1[32];
	__u64 package, start, root;
	__u64 glob; /* or with PERL_SUB_NAMED, a key */
	__u64 file, pads, outside;
	__u32 serial, flags;
	__s32 depth;
};

/* The end of an XPVGV. */
struct perl_glob {
	__u64 name, package;
};

/* A HEK. After it come its bytes, a NUL and its flags. */
struct perl_key {
	__u32 hash, length;
};

/* The start of an xpvhv_aux. */
struct perl_package_names {
	__u64 name; /* a key, or if @n_names is not 0, an array of them */
	__u8 unread[20];
	__s32 n_names;
};

enum {
	PERL_GLOB_NAME = 32, /* within its body */
	PERL_HASH_LAST_BUCKET = 24,
	PERL_HASH_NAMES = 32,

	PERL_OP_MASK = 0x1ff,
	PERL_TYPE_MASK = 0xff,
	PERL_TYPE_GLOB = 9,
	PERL_TYPE_ARRAY = 11,
	PERL_TYPE_HASH = 12,
	PERL_TYPE_SUB = 13,
	PERL_HASH_HAS_NAMES = 0x2000000,
	PERL_KEY_UTF8 = 1,
	PERL_SUB_UNIQUE = 0x100,
	PERL_SUB_OWNS_GLOB = 0x400, /* it is anonymous, or has been renamed */
	PERL_SUB_NAMED = 0x8000,
	PERL_SUB_LEXICAL = 0x10000,
	PERL_STACK_SORT = 3,

	PERL_CONTEXT_MASK = 0xf,
	PERL_CONTEXT_SORT = 0,
	PERL_CONTEXT_BLOCK = 2,
	PERL_CONTEXT_SUB = 9,
	PERL_CONTEXT_FORMAT = 10,
	PERL_CONTEXT_EVAL = 11,
	PERL_CONTEXT_DEFER = 13,
	PERL_SUB_IN_PATTERN = 0x40, /* of a context's type */
	PERL_EVAL_OF_STRING = 0x20,
	PERL_EVAL_OF_BLOCK = 0xc0,
};

/* The words of its struct runtime_config: addresses, or 0 for those that the build lacks. */
enum perl_word {
	PERL_EVALUATOR,
	PERL_KEY,
	PERL_STACK,
	PERL_STATEMENT,
	PERL_CATCHER,
	N_PERL_WORDS,
};

/* The flags of a code_definition. Only a sub has a name of its own. */
enum perl_code {
	PERL_CODE_SUB,
	PERL_CODE_FILE,
	PERL_CODE_EVAL,
	PERL_CODE_FORMAT,
	PERL_CODE_BLOCK,
};
