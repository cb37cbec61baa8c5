/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What a sample carries of its runtimes. The frames of every interpreter have one form. */
#pragma once

#include <linux/types.h>

enum runtime_id {
	RUNTIME_NONE,
	RUNTIME_CPYTHON,
	RUNTIME_GO,
	RUNTIME_HOTSPOT,
	RUNTIME_V8,
	RUNTIME_RUBY,
	RUNTIME_PHP,
	RUNTIME_PERL,
	RUNTIME_DOTNET,
	RUNTIME_OTEL,		  /* no runtime, but read like one: see otel.h */
	RUNTIME_OF_KNOWN_PROGRAM, /* in BPF, while it looks for the interpreter */
};

/* The words of each one's struct runtime_config. CPython's are in python_layout.h. */
enum go_word {
	GO_G_OFFSET /* from the thread pointer */
};

enum hotspot_word {
	HOTSPOT_COMPILES, /* the addresses of counters */
	HOTSPOT_UNLOADS,
};

enum v8_word {
	V8_FUNCTION_SHARED, /* the offsets of fields */
	V8_SHARED_SCRIPT,
	V8_SHARED_LITERAL_ID,
};

/* Since the JVM began. */
struct hotspot_counts {
	__u64 n_compiles;
	__u64 n_unloads; /* of classes */
};

/* The goroutine that a Go thread is working for. */
struct sample_goroutine {
	__u64 stack_low;
	__u64 stack_high;
	__u64 saved_sp;
	__u64 saved_pc;
	__u64 system_sp;  /* where the thread left its system stack */
	__u64 saved_link; /* where calls leave their return address in a register */
};

enum {
	MAX_RUNTIME_FRAMES = 1024,
	N_KNOWN_CODES = 16384,
	POSITION_UNKNOWN = 0x7fffffff,
};

/* After it come its frames, leaf first. */
struct runtime_walk {
	__u8 runtime; /* enum runtime_id */
	__u8 layout;  /* the runtime's own number for the version that it took this to be */
	__u16 n_frames;
	__u32 stack_bytes; /* from the stack pointer to where a fiber's stack would begin; or 0 */
	__u64 interpreter; /* an address in its text, for the native walk may never get there */
};

/*
 * Each call of an evaluation function runs a run of frames. The mark that ends a run gives an
 * address within that call's native frame, so the two stacks meet without any counting. A runtime
 * that keeps no such address gives 0. As its position, it may then give the low half of a word that
 * the call or its caller holds on the stack.
 */
enum runtime_frame_kind {
	RUNTIME_CODE,
	RUNTIME_RUN_END,
	RUNTIME_RUN_CUT,	   /* the run has further frames */
	RUNTIME_OTHER_INTERPRETER, /* the runs after it may belong anywhere among those before */
};

struct runtime_frame {
	__u64 value;	/* the id of the code, or a mark's address */
	__u32 position; /* of the instruction within the code */
	__u32 kind;	/* enum runtime_frame_kind */
};

/*
 * The width of a text that lies among the constants of the interpreter's binary, whose pages a
 * child of a fork lacks until it touches them. A union constant_text is sent in its place.
 */
enum {
	TEXT_CONSTANT = 0xffff
};

union constant_text {
	__u64 word;
	struct {
		__u32 offset, size;
	};
};

struct runtime_text {
	__u16 size;  /* in bytes */
	__u16 width; /* of each code point, or 0 for bytes that are taken as they are */
};

/*
 * Sent at the first sight of some code, since its process may be gone when the daemon looks. After
 * it come the name, the file's name, the scope and the runtime's table of lines, together padded to
 * 8.
 */
struct code_definition {
	__u64 id;
	struct runtime_text name, file;
	__u32 first_line;
	__u32 lines_size;
	struct runtime_text scope; /* its class or package, which may be empty */
	__u32 flags;		   /* the runtime's own */
};
