/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Walks CRuby's control frames. Each thread or fiber has a context with an array of them, and a
 * thread-local variable points to the one that is running. A frame has instructions or is a C
 * function's, and its environment leads to its method, which has the class.
 */
#pragma once

#include "runtime/ruby_objects.h"

enum {
	RUBY_MAX_BLOCK_DEPTH = 12, /* past it, a block's name has no class */
	RUBY_CONTEXT_BYTES = 200,  /* as much of each as any version needs */
	RUBY_BODY_BYTES = 152,
	RUBY_IDENTITY_BYTES = 96, /* of a body, for ruby_identify_code() */
	RUBY_N_CALLS = 8192,
	RUBY_LINE_MASK = 0xffffff,
};

struct ruby_environment {
	__u64 method, outer, flags;
};

/* Frames lie side by side, and so do most environments, so one read serves several. */
struct ruby_window {
	__u64 start;
	struct fields fields;
};

struct ruby_state {
	struct ruby_objects objects;
	__u64 frame, end;
	__u64 n_in_whole_runs; /* of the frames so far */
	bool is_leaf, has_interpreter;

	/* The frame at hand */
	__u64 code, instruction;
	struct ruby_environment environment;
	struct ruby_method method; /* zeroed if it is in none */
	struct fields body;
	__u64 id;
	__u32 line;
	bool has_body; /* it is no C function's */
	__u8 search;   /* for its scope, if it is to be defined: enum ruby_search */

	struct ruby_window frames, environments;
};

/*
 * A place in a method from which a call was made, and so is likely to be met again. It spares all
 * reads but the body's. Any CPU may write one, and code may be freed, so @check covers the rest.
 */
struct ruby_call {
	__u64 body, owner;
	__u64 check; /* with the line in its low bits */
};

ONE_VALUE_MAP(ruby_calls, struct ruby_call[RUBY_N_CALLS]);

static __always_inline struct ruby_state *ruby_state(struct walker *walker)
{
	return WALK_STATE(walker, struct ruby_state);
}

static __always_inline bool ruby_shows(const struct ruby_window *window, __u64 address, __u64 size)
{
	return address - window->start <= sizeof(window->fields) - size;
}

static __always_inline __u64 ruby_word(const struct ruby_window *window, __u64 address)
{
	return word_at(&window->fields, address - window->start);
}

/* To begin at @start, as far as the context's array lets it. */
static __always_inline void ruby_move_window(struct walker *walker, struct ruby_window *window,
					     __u64 start)
{
	__u64 last = walker->array.high - sizeof(window->fields);
	window->start = start < walker->array.low ? walker->array.low : start > last ? last : start;
	peek(walker, &window->fields, sizeof(window->fields), window->start);
}

/* @address is of its last word. The window follows the frames' own, and not those around a block.
 */
__noinline int ruby_read_environment(struct walker *walker, __u64 address, bool is_own)
{
	if (!walker || !is_pointer(address))
		return false;
	struct ruby_environment *environment = &ruby_state(walker)->environment;
	struct ruby_window *window = &ruby_state(walker)->environments;
	__u64 start = address - offsetof(struct ruby_environment, flags);
	if (is_own && !ruby_shows(window, start, sizeof(*environment)) &&
	    is_within(start, walker->array.low, walker->array.high))
		ruby_move_window(walker, window,
				 start + sizeof(*environment) - sizeof(window->fields));
	if (ruby_shows(window, start, sizeof(*environment)))
		*environment = (struct ruby_environment){ ruby_word(window, start),
							  ruby_word(window, start + 8),
							  ruby_word(window, address) };
	else
		peek(walker, environment, sizeof(*environment), start);
	return environment->flags & 1;
}

/* What stands for the method in whose text the frame's code is, as its label has it; or 0. */
__noinline __u64 ruby_find_method(struct walker *walker)
{
	if (!walker)
		return 0;
	const struct ruby_environment *environment = &ruby_state(walker)->environment;
	const __u64 tag = 3;
#pragma unroll
	for (int i = 0; i < RUBY_MAX_BLOCK_DEPTH; i++)
		if (environment->flags & RB_FRAME_IS_LOCAL ||
		    !ruby_read_environment(walker, environment->outer & ~tag, false))
			break;
	return environment->flags & RB_FRAME_IS_LOCAL ? environment->method : 0;
}

/* Returns the method's own address, or 0. */
__noinline __u64 ruby_read_method(struct walker *walker, __u64 address)
{
	if (!walker)
		return 0;
	struct ruby_method *method = &ruby_state(walker)->method;
	method->flags = 0;
	if (address)
		peek(walker, method, sizeof(*method), address);
	if ((method->flags & RB_MEMO_MASK) == RB_MEMO_VARIABLES) {
		address = method->defined_class;
		peek(walker, method, sizeof(*method), address);
	}
	if ((method->flags & RB_MEMO_MASK) == RB_MEMO_METHOD)
		return address;
	*method = (struct ruby_method){ 0 };
	return 0;
}

/* From the text that was found last. RubyGems has its require called "<internal:/real/path>". */
static __always_inline void ruby_set_file(struct walker *walker, struct code_source *code)
{
	const __u16 prefix = sizeof("<internal:") - 1;
	code->file_address = ruby_take_text(walker, &code->head.file);
	if (code->head.file.size > prefix + 1 &&
	    peek_word(walker, code->file_address) == *(const __u64 *)"<internal" &&
	    peek_word(walker, code->file_address + 3) == *(const __u64 *)"ternal:/") {
		code->file_address += prefix;
		code->head.file.size -= prefix + 1;
	}
}

__noinline int ruby_define_code(struct walker *walker)
{
	if (!walker)
		return 0;
	struct ruby_state *walk = ruby_state(walker);
	struct code_source code = { .head.id = walk->id };
	if (walk->has_body ? !ruby_find_text(walker, word_at(&walk->body, RB_BODY_LABEL))
			   : !ruby_find_symbol(walker, follow(walker, walk->method.definition,
							      RB_DEFINITION_NAME)))
		return 0;
	code.name_address = ruby_take_text(walker, &code.head.name);
	if (walk->has_body) {
		/* A path that is not the real one is in a pair with that, if there is one. */
		__u64 path = word_at(&walk->body, RB_BODY_PATH);
		if (!ruby_find_text(walker, path) &&
		    !ruby_find_text(walker, ruby_array_item(walker, path, 1)) &&
		    !ruby_find_text(walker, ruby_array_item(walker, path, 0)))
			return 0;
		ruby_set_file(walker, &code);
		/* It was a tagged integer while strings had short lengths. */
		__s32 line = int_at(&walk->body, RB_BODY_FIRST_LINE);
		code.head.first_line = line > 0 ? line >> walk->objects.layout.has_short_length : 0;
	}
	if (ruby_find_text(walker, walk->objects.scope.path)) {
		code.scope_address = ruby_take_text(walker, &code.head.scope);
		code.head.flags = walk->objects.scope.is_singleton ? RUBY_CODE_IS_SINGLETON : 0;
	}
	define_code(walker, &code);
	return 0;
}

/* If the code at hand is new, the next steps define it. */
static __always_inline void ruby_meet_code(struct walker *walker, bool has_body)
{
	struct ruby_state *walk = ruby_state(walker);
	walk->has_body = has_body;
	if (!is_known_code(walk->id))
		walk->search = ruby_begin_scope(walker, walk->method.owner);
}

static __always_inline __u64 ruby_count_bits(__u64 bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/*
 * How many entries of the line table begin at or before @position. The index has that number itself
 * for the first few, and for the rest a bit each, in blocks that have the counts before each word.
 */
static __always_inline __u64 ruby_count_entries(struct walker *walker, __u64 index, __u64 position)
{
	enum {
		N_DIRECT = 54,
		N_PER_WORD = 9,
		BLOCK_BITS = 512,
		BLOCK_BYTES = 16 + BLOCK_BITS / 8,
	};
	if (position < N_DIRECT)
		return follow(walker, index, position / N_PER_WORD * 8) >>
			       position % N_PER_WORD * 7 &
		       0x7f;
	position -= N_DIRECT;
	__u64 block = index + N_DIRECT / N_PER_WORD * 8 + position / BLOCK_BITS * BLOCK_BYTES;
	__u64 word = position % BLOCK_BITS / 64;
	struct {
		__u32 before_block;
		__u64 before_words;
	} counts;
	peek(walker, &counts, sizeof(counts), block);
	__u64 bits = peek_word(walker, block + sizeof(counts) + 8 * word);
	return counts.before_block + (word ? counts.before_words >> (word - 1) * 9 & 0x1ff : 0) +
	       ruby_count_bits(bits << (63 - position % 64));
}

/* Two reads cost less than the tables would, which are larger than the code. */
__noinline __u32 ruby_find_line(struct walker *walker)
{
	if (!walker)
		return 0;
	struct ruby_state *walk = ruby_state(walker);
	const struct ruby_layout *layout = &walk->objects.layout;
	/* Compiled code notes its place only for a call. The frame's last field shows such code. */
	if (walk->is_leaf && ruby_word(&walk->frames, walk->frame + layout->frame_size - 8))
		return POSITION_UNKNOWN;
	/* It points past the instruction that is running. */
	__u64 position = (walk->instruction - word_at(&walk->body, RB_BODY_INSTRUCTIONS)) / 8 - 1;
	if (position >= int_at(&walk->body, RB_BODY_WORDS))
		return POSITION_UNKNOWN;
	__u64 n = int_at(&walk->body, layout->line_table + RB_LINES_COUNT);
	__u64 index = word_at(&walk->body, layout->line_table + RB_LINES_INDEX);
	__u64 entry = (n > 1 ? ruby_count_entries(walker, index, position) : 1) - 1;
	__s32 line = 0;
	if (entry < n)
		peek(walker, &line, sizeof(line),
		     word_at(&walk->body, layout->line_table) + entry * RB_LINE_BYTES);
	return line > 0 ? line : POSITION_UNKNOWN;
}

/* New code often gets the address of freed code, and one text may be a method of many classes. */
static __always_inline __u64 ruby_identify_code(struct walker *walker, __u64 owner)
{
	const struct ruby_state *walk = ruby_state(walker);
	const struct fields *body = &walk->body;
	__u64 id = mix(mix(walker->seed, walk->code), owner);
	id = mix(mix(id, word_at(body, RB_BODY_LABEL)), word_at(body, RB_BODY_PATH));
	id = mix(mix(id, word_at(body, RB_BODY_INSTRUCTIONS)), int_at(body, RB_BODY_WORDS));
	return mix(id, int_at(body, RB_BODY_FIRST_LINE));
}

static __always_inline __u64 ruby_call_key(struct walker *walker, __u64 method)
{
	const struct ruby_state *walk = ruby_state(walker);
	return mix(mix(mix(walker->seed, walk->code), walk->instruction), method);
}

/* Returns whether the frame's id and line were had from an earlier sample. */
__noinline int ruby_recall(struct walker *walker, __u64 method)
{
	const struct ruby_call *calls = first_value(&ruby_calls);
	if (!walker || !calls)
		return false;
	struct ruby_state *walk = ruby_state(walker);
	__u64 key = ruby_call_key(walker, method);
	struct ruby_call call = calls[key % RUBY_N_CALLS];
	if (walk->is_leaf || !read_fields(walker, &walk->body, call.body, RUBY_IDENTITY_BYTES))
		return false;
	walk->id = ruby_identify_code(walker, call.owner);
	walk->line = call.check & RUBY_LINE_MASK;
	return (mix(key, walk->id) ^ call.check) <= RUBY_LINE_MASK && is_known_code(walk->id);
}

/* A frame that cannot be read gets an id that nothing defines, so that it is not passed over. */
static __always_inline void ruby_read_code(struct walker *walker, __u64 method)
{
	struct ruby_state *walk = ruby_state(walker);
	struct {
		__u64 flags, wrapper, body;
	} head;
	_Static_assert(__builtin_offsetof(typeof(head), body) == RB_CODE_BODY, "");
	walk->id = 0;
	if (!peek(walker, &head, sizeof(head), walk->code) ||
	    (head.flags & RB_MEMO_MASK) != RB_MEMO_CODE ||
	    !read_fields(walker, &walk->body, head.body, RUBY_BODY_BYTES))
		return;
	walk->id = ruby_identify_code(walker, walk->method.owner);
	walk->line = ruby_find_line(walker);
	ruby_meet_code(walker, true);

	struct ruby_call *calls = first_value(&ruby_calls);
	__u64 key = ruby_call_key(walker, method);
	if (calls && !walk->is_leaf && !walker->has_missed && walk->line <= RUBY_LINE_MASK)
		calls[key % RUBY_N_CALLS] =
			(struct ruby_call){ head.body, walk->method.owner,
					    (mix(key, walk->id) & ~(__u64)RUBY_LINE_MASK) |
						    walk->line };
}

static __always_inline void ruby_add_code(struct walker *walker)
{
	struct ruby_state *walk = ruby_state(walker);
	__u64 found = ruby_find_method(walker);
	if (!ruby_recall(walker, found)) {
		__u64 method = ruby_read_method(walker, found);
		if (method == found || !ruby_recall(walker, method))
			ruby_read_code(walker, method);
	}
	/* An instruction is the address of its handler. */
	if (walk->id && !walk->has_interpreter) {
		walker->walk.interpreter =
			follow(walker, word_at(&walk->body, RB_BODY_INSTRUCTIONS), 0);
		walk->has_interpreter = true;
	}
	add_frame(walker, RUNTIME_CODE, walk->id, walk->line);
}

static __always_inline void ruby_add_c_function(struct walker *walker)
{
	struct ruby_state *walk = ruby_state(walker);
	const struct ruby_method *method = &walk->method;
	/* With no names to be had, its native frames must do. */
	if (!walker->config.words[RUBY_SYMBOLS] ||
	    !ruby_read_method(walker, walk->environment.method))
		return;
	walk->id =
		mix(mix(mix(walker->seed, method->definition), method->called_id), method->owner);
	ruby_meet_code(walker, false);
	add_frame(walker, RUNTIME_CODE, walk->id, 0);
}

/* The VM pushes frames that it never runs: at the root, and to parse a file or load a library. */
static __always_inline bool ruby_runs_instructions(const struct ruby_state *walk)
{
	__u64 kind = walk->environment.flags & RB_FRAME_KIND_MASK;
	return !(walk->environment.flags & RB_FRAME_IS_C) && kind != RB_FRAME_DUMMY &&
	       (kind != RB_FRAME_TOP || walk->instruction);
}

__noinline int ruby_step(struct walker *walker)
{
	if (!walker)
		return false;
	struct ruby_state *walk = ruby_state(walker);
	bool is_last_step = walker->n_steps == MAX_WALK_STEPS - 1;
	if (walk->search && !is_last_step) {
		if (walk->search == RUBY_SEEKING)
			walk->search = ruby_seek_scope(walker);
		if (walk->search == RUBY_FOUND)
			ruby_define_code(walker);
		if (walk->search != RUBY_SEEKING)
			walk->search = RUBY_IDLE;
		return true;
	}
	if (walk->frame >= walk->end) {
		/* C functions that no instructions have called are in no run. */
		walker->state.n_frames = walk->n_in_whole_runs;
		/* Even then, a fiber's native walk needs to be told where it ends. */
		if (!walk->n_in_whole_runs)
			add_frame(walker, RUNTIME_RUN_END, 0, 0);
		return false;
	}
	if (is_nearly_full(walker) || is_last_step) {
		add_frame(walker, RUNTIME_RUN_CUT, 0, 0);
		return false;
	}
	struct ruby_window *frames = &walk->frames;
	if (!ruby_shows(frames, walk->frame, walk->objects.layout.frame_size))
		ruby_move_window(walker, frames, walk->frame);
	walk->code = ruby_word(frames, walk->frame + RB_FRAME_CODE);
	walk->instruction = ruby_word(frames, walk->frame + RB_FRAME_INSTRUCTION);
	if (!ruby_read_environment(walker, ruby_word(frames, walk->frame + RB_FRAME_ENVIRONMENT),
				   true)) {
		add_frame(walker, RUNTIME_CODE, 0, 0);
		return false;
	}
	__u64 flags = walk->environment.flags;
	if ((flags & RB_FRAME_KIND_MASK) == RB_FRAME_C_FUNCTION) {
		ruby_add_c_function(walker);
	} else if (ruby_runs_instructions(walk)) {
		ruby_add_code(walker);
		if (flags & RB_FRAME_ENDS_RUN) {
			add_frame(walker, RUNTIME_RUN_END, 0, 0);
			walk->n_in_whole_runs = walker->state.n_frames;
		}
	}
	walk->is_leaf = false;
	walk->frame += walk->objects.layout.frame_size;
	return true;
}

/* A fiber's context is made current a little before its stack is. */
static __always_inline bool ruby_owns_stack(struct walker *walker, const struct fields *context)
{
	__u8 place = ruby_state(walker)->objects.layout.machine_stack;
	__u64 top = word_at(context, place), size = word_at(context, place + RB_MACHINE_STACK_SIZE);
	__u64 used = (top & -16ULL) - arch_sp(walker->registers);
	walker->walk.stack_bytes = used;
	/* A thread's size leaves out the last fifth. */
	return !size || used <= size + size / 4;
}

/* Whether the variable at @address points to the thread's context. If so, the walk is ready. */
__noinline int ruby_try_context(struct walker *walker, __u64 address)
{
	if (!walker)
		return false;
	struct ruby_state *walk = ruby_state(walker);
	struct fields *context = &walk->body;
	walk->objects.context = follow(walker, address, 0);
	if (!read_fields(walker, context, walk->objects.context, RUBY_CONTEXT_BYTES))
		return false;
	__u64 start = word_at(context, RB_CONTEXT_STACK), size = walk->objects.layout.frame_size;
	walk->frame = word_at(context, RB_CONTEXT_FRAME);
	/* Until 3.3, it takes a megabyte of each new thread's native stack. */
	walker->array.low = start;
	walker->array.high = start + 8 * word_at(context, RB_CONTEXT_STACK_WORDS);
	walk->end = walker->array.high - size; /* the root's */
	return is_pointer(start) && walk->frame > start && walk->frame <= walk->end &&
	       (walk->end - walk->frame) % size == 0 && ruby_owns_stack(walker, context);
}

/* The variable is @offset from the thread pointer, which may be stale: see arch_thread_pointer().
 */
static __always_inline bool ruby_try_offset(struct walker *walker, __u64 offset)
{
	if (!ARCH_MAX_DESCRIPTOR_BYTES || !walker->descriptor ||
	    walker->thread_pointer - walker->descriptor <= ARCH_MAX_DESCRIPTOR_BYTES)
		return ruby_try_context(walker, walker->thread_pointer + offset);
	for (int size = ARCH_MIN_DESCRIPTOR_BYTES; size <= ARCH_MAX_DESCRIPTOR_BYTES; size += 16)
		if (ruby_try_context(walker, walker->descriptor + size + offset))
			return true;
	return false;
}

static __always_inline bool ruby_find_context(struct walker *walker)
{
	union ruby_offsets offsets = { walker->config.words[RUBY_OFFSETS] };
	if (!walker->config.words[RUBY_TLS_INDEX])
		return ruby_try_offset(
			walker,
			offsets.context + follow(walker, walker->config.words[RUBY_TLS_SLOT], 0));
	struct {
		__u64 module, offset;
	} index;
	peek(walker, &index, sizeof(index), walker->config.words[RUBY_TLS_INDEX]);
	/* The vector of each module's variables. An entry has two words in glibc, and one in musl.
	 */
	__u64 vector = follow(walker, walker->thread_pointer, 8);
	index.offset += offsets.context;
	return ruby_try_context(walker, follow(walker, vector, 16 * index.module) + index.offset) ||
	       ruby_try_context(walker, follow(walker, vector, 8 * index.module) + index.offset);
}

__noinline int ruby_begin(struct walker *walker)
{
	if (!walker)
		return false;
	__u64 number = walker->config.layout;
	barrier_var(number);
	if (number >= N_RUBY_LAYOUTS)
		return false;
	struct ruby_state *walk = ruby_state(walker);
	walk->objects.layout = ruby_layouts[number];
	walk->n_in_whole_runs = walk->frames.start = walk->environments.start = 0;
	walk->search = RUBY_IDLE;
	walk->is_leaf = true;
	walk->has_interpreter = false;
	begin_frames(walker, number, 0);
	return ruby_find_context(walker);
}
