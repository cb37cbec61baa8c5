/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Walks PHP's frames, which are a list from a global variable. Its compiled code keeps the same
 * list. A position is a line.
 */
#pragma once

#include "abi/php_layout.h"
#include "runtime/definitions.h"

enum {
	PHP_FUNCTION_BYTES = 184, /* as much as any version needs */
	PHP_MARKED_WORDS = 16,
};

/* Neighbouring frames are often of one file, and of one class. */
struct php_mark {
	__u64 address, value;
};

struct php_walk {
	struct php_layout layout;
	__u64 next;	   /* frame */
	__u64 n_in_runs;   /* the frames up to the last mark */
	__u64 is_run_over; /* with the last frame, unless generators are yielding from it */

	/* The generators between two frames. */
	__u64 generator; /* of the last frame, or 0 */
	__u64 outermost, candidate;

	struct php_frame frame;
	union {
		struct php_function function;
		struct fields fields;
	};
	struct php_mark file, scope;
	__u64 text[PHP_MARKED_WORDS];
};

static __always_inline bool read_php_string(struct walker *walker, __u64 address,
					    struct php_string *ret)
{
	return is_pointer(address) && peek(walker, ret, sizeof(*ret), address) &&
	       (ret->type & ~PHP_TYPE_FLAGS) == PHP_STRING_TYPE;
}

/* Something of what a string says: its hash, or if no one has needed that, its end. */
__noinline __u64 php_text_mark(struct walker *walker, __u64 address)
{
	struct php_string string;
	if (!walker || !read_php_string(walker, address, &string))
		return 0;
	if (string.hash)
		return string.hash;
	struct php_walk *walk = WALK_STATE(walker, struct php_walk);
	__u64 size = string.length < sizeof(walk->text) ? string.length : sizeof(walk->text);
	__builtin_memset(walk->text, 0, sizeof(walk->text));
	peek_some(walker, walk->text, size, sizeof(walk->text),
		  address + sizeof(string) + string.length - size);
	__u64 mark = string.length;
	for (int i = 0; i < PHP_MARKED_WORDS; i++)
		mark = mix(mark, walk->text[i]);
	return mark;
}

/* No string is an empty text. Returns whether it is either. */
static __always_inline bool find_php_text(struct walker *walker, __u64 address,
					  struct runtime_text *text, __u64 *ret_bytes)
{
	struct php_string string;
	if (!address)
		return true;
	if (!read_php_string(walker, address, &string))
		return false;
	text->size = string.length < MAX_TEXT_BYTES ? string.length : MAX_TEXT_BYTES;
	*ret_bytes = address + sizeof(string);
	return true;
}

static __always_inline bool is_built_in(const struct php_walk *walk)
{
	return walk->function.type == PHP_BUILT_IN_FUNCTION;
}

__noinline int php_define_function(struct walker *walker, __u64 id)
{
	if (!walker)
		return 0;
	struct php_walk *walk = WALK_STATE(walker, struct php_walk);
	struct code_source code = { .head.id = id };
	begin_definition(walker);
	__u64 file = 0, scope = follow(walker, walk->function.scope, PHP_CLASS_NAME);
	if (!is_built_in(walk)) {
		file = word_at(&walk->fields, walk->layout.function.file);
		code.head.first_line = int_at(&walk->fields, walk->layout.function.first_line);
	}
	if ((file || walk->function.name) && (scope || !walk->function.scope) &&
	    find_php_text(walker, walk->function.name, &code.head.name, &code.name_address) &&
	    find_php_text(walker, file, &code.head.file, &code.file_address) &&
	    find_php_text(walker, scope, &code.head.scope, &code.scope_address))
		define_code(walker, &code);
	return 0;
}

/*
 * Without opcache, each request compiles its functions again, at the addresses of the last one's.
 * So an id comes from what the names say, and a function keeps it from one request to the next.
 */
static __always_inline __u64 identify_function(struct walker *walker, struct php_walk *walk)
{
	__u64 id = mix(walker->seed, php_text_mark(walker, walk->function.name));
	__u64 scope = walk->function.scope;
	if (scope && scope != walk->scope.address)
		walk->scope = (struct php_mark){
			scope, php_text_mark(walker, follow(walker, scope, PHP_CLASS_NAME))
		};
	if (scope)
		id = mix(id, walk->scope.value);
	if (is_built_in(walk))
		return id;
	__u64 file = word_at(&walk->fields, walk->layout.function.file);
	if (file != walk->file.address)
		walk->file = (struct php_mark){ file, php_text_mark(walker, file) };
	return mix(mix(id, walk->file.value),
		   int_at(&walk->fields, walk->layout.function.first_line));
}

static __always_inline bool has_instruction(const struct php_walk *walk, __u64 address)
{
	__u64 offset = address - word_at(&walk->fields, walk->layout.function.instructions);
	return offset % PHP_INSTRUCTION_BYTES == 0 &&
	       offset / PHP_INSTRUCTION_BYTES <
		       int_at(&walk->fields, walk->layout.function.n_instructions);
}

/* The interpreter saves its instruction in the frame only before what may need it there. */
static __always_inline __u32 find_php_line(struct walker *walker, const struct php_walk *walk,
					   __u64 address)
{
	__u64 instruction = walker->registers[ARCH_PHP_INSTRUCTION];
	if (walker->registers[ARCH_PHP_FRAME] != address || !has_instruction(walk, instruction))
		instruction = walk->frame.instruction;
	__u32 line = 0;
	if (!is_built_in(walk) && has_instruction(walk, instruction))
		peek(walker, &line, sizeof(line), instruction + PHP_INSTRUCTION_LINE);
	return line ?: POSITION_UNKNOWN;
}

/* A built-in function is shorter, and may end a mapping. */
static __always_inline bool read_function(struct walker *walker, struct php_walk *walk)
{
	__u64 address = walk->frame.function;
	if (read_fields(walker, &walk->fields, address, PHP_FUNCTION_BYTES))
		return walk->function.type && walk->function.type <= PHP_EVAL_FUNCTION;
	return read_fields(walker, &walk->fields, address, sizeof(walk->function)) &&
	       is_built_in(walk);
}

/* Adds the frame at @address, which has been read. Returns whether it has a function. */
__noinline int php_add_frame(struct walker *walker, __u64 address)
{
	if (!walker)
		return false;
	struct php_walk *walk = WALK_STATE(walker, struct php_walk);
	if (!read_function(walker, walk))
		return false;
	if (!walk->function.name) {
		/* The engine's own, as for the arguments of an attribute. */
		if (!(walk->frame.flags & PHP_FRAME_IS_FILE))
			return true;
		/* It is that of the function which has included the file. */
		walk->function.scope = 0;
	}
	struct seen_code *seen = seen_place(walker, walk->frame.function);
	if (!has_seen(walker, seen, walk->frame.function)) {
		*seen = (struct seen_code){ .address = walk->frame.function,
					    .id = identify_function(walker, walk),
					    .walk_number = walker->number };
		if (!is_known_code(seen->id))
			php_define_function(walker, seen->id);
	}
	add_frame(walker, RUNTIME_CODE, seen->id, find_php_line(walker, walk, address));
	return true;
}

static __always_inline bool read_php_frame(struct walker *walker, struct php_walk *walk,
					   __u64 address)
{
	return is_pointer(address) && peek(walker, &walk->frame, sizeof(walk->frame), address);
}

/* A frame with no code keeps the run from being shown in part, or taken for the outermost. */
static __always_inline bool break_off(struct walker *walker)
{
	add_frame(walker, RUNTIME_CODE, 0, 0);
	return false;
}

/* Where several yield from one generator, the way must be sought from the outermost. */
static __always_inline void leave_generator(struct walker *walker, struct php_walk *walk)
{
	__u32 n_outer = follow(walker, walk->generator, walk->layout.generator.n_outer);
	__u64 outer = follow(walker, walk->generator, walk->layout.generator.outer);
	walk->candidate = n_outer == 1 && outer ? outer : walk->outermost;
}

/* Generators that yield from the running one are in no list, but backtraces show them. */
static __always_inline bool step_through_generators(struct walker *walker, struct php_walk *walk)
{
	__u64 inner = follow(walker, walk->candidate, walk->layout.generator.inner);
	if (inner != walk->generator) {
		walk->candidate = inner;
		return inner ? true : break_off(walker);
	}
	__u64 address = follow(walker, walk->candidate, walk->layout.generator.frame);
	if (!read_php_frame(walker, walk, address) || !php_add_frame(walker, address))
		return break_off(walker);
	walk->generator = walk->candidate;
	walk->candidate = 0;
	if (walk->generator != walk->outermost)
		leave_generator(walker, walk);
	return true;
}

/* A built-in function has no execute_ex(). Nor has a generator while it advances an iterator. */
static __always_inline bool has_own_evaluator(struct walker *walker, const struct php_walk *walk)
{
	return (walk->frame.flags & PHP_FRAME_IS_FROM_C) && !is_built_in(walk) &&
	       !(__u8)follow(walker, walk->generator, walk->layout.generator.source_type);
}

static __always_inline void end_php_run(struct walker *walker, struct php_walk *walk)
{
	if (!walk->is_run_over)
		return;
	add_frame(walker, RUNTIME_RUN_END, 0, 0);
	walk->n_in_runs = walker->state.n_frames;
	walk->is_run_over = false;
}

/* Built-in functions that no PHP has called, as at a request's end, belong to no run. */
static __always_inline bool end_at_root(struct walker *walker, struct php_walk *walk)
{
	end_php_run(walker, walk);
	walker->state.n_frames = walk->n_in_runs;
	return false;
}

__noinline int php_step(struct walker *walker)
{
	if (!walker)
		return false;
	struct php_walk *walk = WALK_STATE(walker, struct php_walk);
	__u64 address = walk->next;
	if (!address && !walk->candidate)
		return end_at_root(walker, walk);
	if (is_nearly_full(walker)) {
		add_frame(walker, RUNTIME_RUN_CUT, 0, 0);
		return false;
	}
	if (walk->candidate)
		return step_through_generators(walker, walk);
	if (!read_php_frame(walker, walk, address))
		return break_off(walker);
	walk->next = walk->frame.previous;
	if (!walk->frame.function) {
		walk->outermost = walk->frame.object;
		if (walk->generator &&
		    address - walk->outermost == walk->layout.generator.placeholder)
			leave_generator(walker, walk);
		return true;
	}

	end_php_run(walker, walk);
	if (!php_add_frame(walker, address))
		return break_off(walker);
	/* A fiber's list goes on to whoever resumed it, but its native stack ends here. */
	if (is_built_in(walk) && !walk->function.name)
		return end_at_root(walker, walk);
	walk->generator = walk->frame.flags & PHP_FRAME_IS_GENERATOR ? walk->frame.result : 0;
	walk->is_run_over = has_own_evaluator(walker, walk);
	return true;
}

/* Other threads are those of libraries, in a build that keeps its state in a global variable. */
__noinline int php_begin(struct walker *walker)
{
	if (!walker || !walker->is_main_thread)
		return false;
	struct php_walk *walk = WALK_STATE(walker, struct php_walk);
	__u64 index = walker->config.layout;
	barrier_var(index);
	if (index >= N_PHP_LAYOUTS)
		return false;
	walk->layout = php_layouts[index];
	walk->next = follow(walker, walker->config.words[PHP_CURRENT_FRAME], 0);
	walk->n_in_runs = walk->is_run_over = walk->generator = walk->candidate = 0;
	walk->file = walk->scope = (struct php_mark){ 0 };
	begin_frames(walker, walker->config.layout, walker->config.words[PHP_EXECUTE_EX]);
	return walk->next != 0;
}
