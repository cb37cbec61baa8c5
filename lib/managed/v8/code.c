/* From an address in generated code to its Code object, and what was inlined there. */
#include <string.h>

#include "abi/v8.h"
#include "managed/v8/heap.h"
#include "managed/v8/instructions.h"

enum {
	KIND_MASK = 15,
	INSTRUCTIONS_CODE = 8,
	WRAPPER_SHARED = 8,
	WEAK_TAG = 2,
	INLINING_BYTES = 16, /* a position, and an index among the literals */
	MAX_CODE_BYTES = 1 * MIB,
	SEARCH_BYTES = 4096,
};

static bool read_code(const struct heap *heap, uint64_t instructions, struct code *ret)
{
	const struct v8_layout *layout = &heap->layout;
	bool is_one = layout->code.holds_instructions;
	uint64_t object =
		is_one ? instructions : object_word(heap, instructions, INSTRUCTIONS_CODE);
	*ret = (struct code){
		.object = object,
		.instructions = instructions,
		.start = is_one ? object - 1 + layout->code.start
				: object_word(heap, object, layout->code.start),
		.size = object_int(heap, object, layout->code.size),
		.kind = object_int(heap, object, layout->code.flags) & KIND_MASK,
	};
	return object_type(heap, object) == layout->type.code && ret->start - instructions < 256;
}

/* No table leads from an address to its object, so this looks back for a pointer to the right Map.
 */
static bool find_code(const struct heap *heap, uint64_t address, struct code *ret)
{
	uint64_t words[SEARCH_BYTES / 8];
	for (uint64_t end = address & -8ULL, start; address - end < MAX_CODE_BYTES; end = start) {
		start = (end - 1) & -(uint64_t)SEARCH_BYTES;
		if (!memory_read_through(heap->memory, start, words, end - start))
			return false;
		for (size_t i = (end - start) / 8; i-- > 0;)
			if (v8_is_object(words[i]) &&
			    object_type(heap, start + 8 * i + 1) ==
				    heap->layout.type.instructions &&
			    read_code(heap, start + 8 * i + 1, ret))
				return address - ret->start < ret->size;
	}
	return false;
}

static bool is_unchanged(const struct heap *heap, const struct question *question)
{
	__u64 words[V8_CHECKED_BYTES / 8];
	return question->key.kind != QUESTION_LEAF || !question->key.check ||
	       (memory_read(heap->memory, question->address & -(uint64_t)V8_CHECKED_BYTES, words,
			    sizeof(words)) &&
		v8_check_code(words) == question->key.check);
}

/* Inlined functions have positions of their own, each of which leads to that of its call. */
struct inlinings {
	uint64_t own, literals;
	struct memory_stream table;
};

/* Its position, and then its index among the literals. 0 beyond the table. */
static uint64_t find_inlining(const struct inlinings *inlinings, uint64_t position)
{
	uint64_t address =
		inlinings->table.address + (uint64_t)INLINING_BYTES * position_inlining(position);
	return position_inlining(position) >= 0 && address < inlinings->table.end ? address : 0;
}

/* The innermost function that holds both, at its position that leads to @second. */
static uint64_t find_common(const struct heap *heap, const struct inlinings *inlinings,
			    uint64_t first, uint64_t second)
{
	/* A function is inlined after its caller. */
	for (size_t i = 0; i < 2ULL * MAX_PLACE_FRAMES; i++) {
		if (position_inlining(first) == position_inlining(second))
			return second;
		uint64_t *inner =
			position_inlining(first) > position_inlining(second) ? &first : &second;
		*inner = memory_word(heap->memory, find_inlining(inlinings, *inner));
	}
	return 0;
}

static bool add_inlined(struct heap *heap, const struct inlinings *inlinings, uint64_t position,
			struct finding *ret)
{
	while (position_inlining(position) >= 0) {
		uint64_t inlining = find_inlining(inlinings, position);
		int32_t index = memory_int(heap->memory, inlining + 8);
		uint64_t shared =
			index < 0 ? inlinings->own
				  : array_item(heap, inlinings->literals, index) & ~WEAK_TAG;
		if (!inlining || object_type(heap, shared) != heap->layout.type.shared)
			return false;
		if (!function_is_builtin(heap, shared) &&
		    !heap_add_function(heap, shared, position_in_script(position), ret))
			return false;
		position = memory_word(heap->memory, inlining);
	}
	return heap_add_function(heap, inlinings->own, position_in_script(position), ret);
}

static bool add_optimised(struct heap *heap, struct code *code, uint64_t address, bool is_caller,
			  uint64_t expected, struct finding *ret)
{
	const struct v8_layout *layout = &heap->layout;
	uint64_t data = object_word(heap, code->object, layout->code.data);
	struct inlinings inlinings = { array_item(heap, data, layout->deopt.shared),
				       array_item(heap, data, layout->deopt.literals),
				       array_bytes(heap, array_item(heap, data,
								    layout->deopt.inlinings)) };
	if (object_type(heap, inlinings.own) == layout->type.wrapper)
		inlinings.own = object_word(heap, inlinings.own, WRAPPER_SHARED);
	if (expected && inlinings.own != expected)
		return false;
	/* The next items are the first exit, and the numbers of the two kinds. */
	code->first_exit = array_item(heap, data, layout->deopt.inlinings + 1) >> 32;
	code->n_eager_exits = array_item(heap, data, layout->deopt.inlinings + 2) >> 32;
	code->n_exits =
		code->n_eager_exits + (array_item(heap, data, layout->deopt.inlinings + 3) >> 32);
	code->has_long_exits =
		v8_is_long_exit(heap->memory, code->start + code->first_exit +
						      (uint64_t)code->n_eager_exits * EXIT_BYTES);

	int64_t offset = (int64_t)(address - code->start),
		exit = exit_at(code, address + is_caller);
	uint64_t table = object_word(heap, code->object, layout->code.positions);
	struct source_position position = { .start = offset, .end = offset + 1 };
	if (offset + is_caller >= code->first_exit) {
		position.value = exit < 0 ? 0 : exit_position(heap, code, exit);
	} else if (array_length(heap, table)) {
		position = find_position(heap, table, offset);
	} else if (code->kind == layout->code.baseline_kind + 1) {
		struct exit_span span = find_exits_around(heap, code, offset);
		/* Only its last instruction is surely its own function's. */
		int64_t last = MAX(span.end - v8_instructions.branch_bytes, span.start);
		position = offset >= last
				   ? (struct source_position){ span.after, last, span.end }
				   : (struct source_position){ find_common(heap, &inlinings,
									   span.before, span.after),
							       span.start, last };
	}
	finding_set_range(ret, address, code->start + MAX(position.start, 0),
			  code->start +
				  MAX(MIN(position.end, (int64_t)MIN(code->size, code->first_exit)),
				      offset + 1));
	/* Only a call that has an exit can lead to other functions. */
	if (is_caller && exit >= 0 && !position.value &&
	    inlinings.table.end > inlinings.table.address)
		ret->answer.kind = CODE_OUTER_FUNCTION;
	return add_inlined(heap, &inlinings, position.value, ret);
}

/* The table has the size of the prologue, and then that of each bytecode's instructions. */
static int64_t find_baseline_position(const struct heap *heap, const struct code *code,
				      uint64_t bytecode, uint64_t address, struct finding *ret)
{
	enum {
		N_PREFIXES =
			4 /* each second one doubles the operands, and the others quadruple them */
	};
	const struct v8_layout *layout = &heap->layout;
	uint64_t table = object_word(heap, bytecode, layout->bytecode.positions);
	struct memory_stream sizes =
		array_bytes(heap, object_word(heap, code->object, layout->code.positions));
	finding_set_range(ret, address, code->start, code->start + code->size);
	if (!array_length(heap, table) || !heap->has_sizes) {
		ret->answer.is_passing = heap->awaits_sizes;
		return NO_POSITION;
	}
	uint64_t first = bytecode - 1 + layout->bytecode.header;
	uint64_t start = code->start, end = start + stream_uleb(&sizes);
	int64_t offset = -1, next = 0;
	while (end <= address && !sizes.failed) {
		start = end;
		end += stream_uleb(&sizes);
		offset = next;
		uint8_t opcode = memory_uint(heap->memory, first + next, 1), scale = 0;
		if (opcode < N_PREFIXES) {
			scale = 1 + opcode % 2;
			opcode = memory_uint(heap->memory, first + ++next, 1);
		}
		next += heap->bytecode_sizes[scale][opcode];
	}
	finding_set_range(ret, address, start, MAX(end, address + 1));
	return sizes.failed ? NO_POSITION
			    : position_in_script(find_position(heap, table, offset).value);
}

static bool add_baseline(struct heap *heap, const struct code *code, uint64_t address,
			 uint64_t shared, struct finding *ret)
{
	uint64_t bytecode = function_bytecode(heap, shared);
	return bytecode && object_word(heap, shared, heap->layout.shared.data) == code->object &&
	       heap_add_function(heap, shared,
				 find_baseline_position(heap, code, bytecode, address, ret), ret);
}

bool heap_answer_compiled(struct heap *heap, const struct question *question, uint64_t shared,
			  struct finding *ret)
{
	bool is_caller = question->key.kind == QUESTION_CALLER;
	uint64_t address = question->address - is_caller;
	uint32_t baseline = heap->layout.code.baseline_kind;
	struct code code;
	bool is_found = is_unchanged(heap, question) && find_code(heap, address, &code);
	if (is_found && code.kind == heap->layout.code.regexp_kind && !question->key.identity) {
		ret->answer.kind = CODE_STUB;
		ret->answer.is_passing = !question->key.check;
		name_add_string(&finding_add_frame(ret)->name, "regular expression");
		finding_set_range(ret, address, code.start, code.start + code.size);
		return true;
	}
	if (is_found && code.kind >= baseline &&
	    (code.kind == baseline ? add_baseline(heap, &code, address, shared, ret)
				   : add_optimised(heap, &code, address, is_caller,
						   question->key.identity ? shared : 0, ret)))
		return true;

	/* The code has been freed or moved, but BPF saw whose frame it was. */
	bool may_inline = is_caller && !(is_found && code.kind < baseline);
	ret->answer = (struct answer){ .kind = may_inline ? CODE_OUTER_FUNCTION : CODE_FUNCTION,
				       .is_passing = true };
	return question->key.identity && heap_add_function(heap, shared, NO_POSITION, ret);
}
