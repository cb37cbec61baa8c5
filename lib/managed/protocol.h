/*
 * What the worker asks a reader, and all that it is told: names, lines and the layouts of frames.
 * One message holds a struct questions_head and its questions. The reply has a struct answers_head,
 * and answers to as many of them as there was room and time for, in order. Neither side trusts the
 * other.
 */
#pragma once

#include "abi/process_config.h"
#include "base/macro.h"

enum {
	MAX_QUESTIONS = 512, /* in a message */
	MAX_REPLY_BYTES = 128 * KIB,
	MAX_PLACE_FRAMES = 48, /* a function, and those inlined in it at one address */
	MAX_NAME_BYTES = 512,  /* of a name or a file, without a NUL */
};

enum question_kind {
	QUESTION_LEAF,	      /* the address is of the next instruction */
	QUESTION_CALLER,      /* it is a return address */
	QUESTION_INTERPRETED, /* it is the runtime's own position in the function's bytecode */
};

/* What tells one place in a program from another, beside its address. It has no padding. */
struct place_key {
	uint64_t function; /* the runtime's record of it, or 0 */
	uint32_t identity; /* of that record, as BPF found it; or 0 */
	uint32_t check;	   /* V8: the code around a leaf, or else a frame's bytecode */
	uint32_t thread;   /* where threads have heaps of their own */
	uint32_t kind;	   /* enum question_kind */
};

struct question {
	struct place_key key;
	uint64_t address;
	uint64_t known_code; /* from an earlier answer, or 0 */
};

#define NO_SUCH_TABLE 1

struct questions_head {
	uint64_t runtime; /* enum runtime_id */
	/*
	 * V8's table of bytecode sizes, in the binary's own addresses, and 0 until that has been
	 * read. Go's list of goroutines, in the process's.
	 */
	uint64_t table_address;
	/* For Go: see go/protocol.h. */
	uint64_t seed;
	int64_t long_ago_ns; /* by the process's CLOCK_MONOTONIC */
};

enum reading_status {
	READING_READY,
	READING_TOO_EARLY, /* the runtime has not yet made any code */
	READING_ABSENT,	   /* no mapped file is of the runtime */
	READING_UNKNOWN_VERSION,
	READING_GONE,
};

/* Addresses are the process's. */
struct runtime_layout {
	uint64_t words[N_RUNTIME_WORDS]; /* for BPF */
	union {
		struct hotspot_frames {
			uint64_t code_start, code_end;
			uint64_t interpreter_start, interpreter_end;
			uint64_t call_stub_return; /* where Java returns to the JVM */
			uint32_t position_slot; /* in words below an interpreted frame's pointer */
			uint32_t release;	/* as in "JDK 17" */
		} hotspot;
		struct v8_frames {
			uint32_t wasm_marker;
		} v8;
	};
};

struct answers_head {
	uint32_t status; /* enum reading_status */
	uint32_t n_answers;
	/* After these answers. It rises whenever functions are freed; 0 if that is not counted. */
	uint64_t epoch;
	struct runtime_layout layout;
};

enum code_kind {
	CODE_NONE,	/* no code is there, or nothing returns there */
	CODE_UNCHANGED, /* it is still the question's known code */
	CODE_FUNCTION,
	CODE_OUTER_FUNCTION, /* those that were inlined in it there are unknown */
	CODE_HANDLER,	     /* a part of a function that has a frame of its own */
	CODE_STUB,
	CODE_DEOPTIMISED, /* the true address is in the frame, at @offset from its stack pointer */
	CODE_FROZEN,	  /* the callers are a virtual thread's, and lie in the heap */
	CODE_UNWINDING,	  /* a stub that takes frames apart, and keeps its caller where it likes */
	N_CODE_KINDS,
};

/* After it come its frames, innermost first. */
struct answer {
	uint64_t code;	      /* tells this code from any other that had its address, or 0 */
	uint32_t frame_bytes; /* with the return address; 0 if there is no frame of a fixed size */
	/*
	 * HotSpot: how much a caller has pushed beyond that. .NET: how far below the frame's end it
	 * has saved the frame pointer, or 0. There the size counts from that pointer, if it has
	 * one.
	 */
	int32_t offset;
	uint16_t before, after; /* so many bytes around a leaf's address have the same answer */
	uint8_t kind;		/* enum code_kind */
	uint8_t n_frames;
	uint8_t is_passing; /* it may be wrong for a later sample, whatever that shows */
	uint8_t has_frame_pointer;
};

/* After it come the name and the file, in UTF-8. */
struct answered_frame {
	uint32_t line;
	uint16_t name_size, file_size;
};
