/*
 * What the files of V8's decoder share. An object goes by its tagged pointer. The collector may be
 * moving it, and then its type cannot be read, so every use begins with a check of the type.
 */
#pragma once

#include "managed/decoder.h"
#include "managed/v8/layout.h"

enum {
	LINE_MARK_CHARACTERS = 2048,
	N_LINE_MARKS = 64 * KIB,
	N_MARKED_SCRIPTS = 1024,
	N_BYTECODE_SCALES = 3,
	N_BYTECODES = 256,
	ARRAY_DATA = 16, /* in any of V8's arrays */
};

/* How many lines end before each multiple of LINE_MARK_CHARACTERS in a script. */
struct marked_script {
	uint64_t script, source;
	uint32_t id, length;
	uint32_t first_mark, n_marks;
};

struct heap {
	struct memory *memory;
	struct v8_layout layout;
	bool has_layout;
	bool awaits_sizes, has_sizes;
	uint8_t bytecode_sizes[N_BYTECODE_SCALES][N_BYTECODES];
	struct marked_script scripts[N_MARKED_SCRIPTS];
	uint32_t n_marks_taken;
	uint32_t marks[N_LINE_MARKS];
};

static inline uint64_t object_word(const struct heap *heap, uint64_t object, uint64_t offset)
{
	return memory_word(heap->memory, object - 1 + offset);
}

static inline int32_t object_int(const struct heap *heap, uint64_t object, uint64_t offset)
{
	return memory_int(heap->memory, object - 1 + offset);
}

static inline int32_t object_smi(const struct heap *heap, uint64_t object, uint64_t offset)
{
	return object_int(heap, object, offset + 4);
}

/* 0 for what is no array. */
uint32_t array_length(const struct heap *heap, uint64_t array);

/* 0 beyond its end. */
uint64_t array_item(const struct heap *heap, uint64_t array, uint64_t index);

/* An empty one for what is no object. */
struct memory_stream array_bytes(const struct heap *heap, uint64_t array);

#define NOT_AN_OBJECT UINT16_MAX

uint32_t object_type(const struct heap *heap, uint64_t object);

bool object_is_string(const struct heap *heap, uint64_t object);

/* 0 if it is no string. */
uint32_t string_length(const struct heap *heap, uint64_t string);
bool string_read(const struct heap *heap, uint64_t string, uint32_t start, uint32_t n,
		 uint16_t *ret);

/* Of a position in a Script's source, or 0. */
uint32_t script_line(struct heap *heap, uint64_t script, uint32_t position);

#define NO_POSITION (-1)

/* Adds the frame of a SharedFunctionInfo. False if it is of no script. */
bool heap_add_function(struct heap *heap, uint64_t shared, int64_t position, struct finding *ret);

/* Its Script, or 0. */
uint64_t function_script(const struct heap *heap, uint64_t shared);

/* Whether it is one of V8's own, which have no script. */
bool function_is_builtin(const struct heap *heap, uint64_t shared);

/* Its BytecodeArray, or 0. */
uint64_t function_bytecode(const struct heap *heap, uint64_t shared);

/* A place in the source, and the stretch of code or bytecode that is at it. */
struct source_position {
	uint64_t value; /* 0 if it is unknown */
	int64_t start, end;
};

struct source_position find_position(const struct heap *heap, uint64_t table, int64_t offset);

static inline int64_t position_in_script(uint64_t value)
{
	return value & 1 ? NO_POSITION : (int64_t)(value >> 1 & 0x3fffffff) - 1;
}

/* -1 in the function itself. */
static inline int32_t position_inlining(uint64_t value)
{
	return (int32_t)(value >> 31 & 0xffff) - 1;
}

struct code {
	uint64_t object, instructions; /* which in Node 18 are one */
	uint64_t start;
	uint32_t size;
	unsigned kind;
	/* Only if it is optimised. The exits of checks are eager, and those of calls follow them.
	 */
	uint32_t first_exit, n_exits, n_eager_exits;
	bool has_long_exits; /* those of calls */
};

/* The index of the exit at @address, or -1. */
int64_t exit_at(const struct code *code, uint64_t address);

/* 0 if it is unknown. */
uint64_t exit_position(const struct heap *heap, const struct code *code, uint32_t index);

/* A stretch of Maglev's code that ends with a call or a check, and has no other. */
struct exit_span {
	int64_t start, end;
	uint64_t before, after; /* the positions of the one before it, and of its own; or 0 */
};

struct exit_span find_exits_around(const struct heap *heap, const struct code *code,
				   int64_t offset);

/* For a question about generated code. @shared is of the frame's function, or 0. */
bool heap_answer_compiled(struct heap *heap, const struct question *question, uint64_t shared,
			  struct finding *ret);
