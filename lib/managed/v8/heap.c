/* Tells BPF how to identify a frame's function, and holds each question's function to that. */
#include "managed/v8/heap.h"

#include <string.h>

#include "abi/runtime_record.h"
#include "abi/v8.h"

/*
 * The table has a row for each size of operands. Each begins with the prefixes and the breakpoints,
 * which tells how long a row is.
 */
static bool read_bytecode_sizes(struct heap *heap, uint64_t address)
{
	static const uint8_t first[] = { 1, 1, 1, 1, 1, 2, 3, 4 },
			     second[] = { 1, 1, 1, 1, 1, 3, 5, 7 };
	uint8_t table[sizeof(heap->bytecode_sizes)];
	memory_read(heap->memory, address, table, sizeof(table));
	const uint8_t *row = memmem(table, N_BYTECODES + sizeof(second), second, sizeof(second));
	if (!row || memcmp(table, first, sizeof(first)) != 0)
		return false;
	for (size_t i = 0; i < N_BYTECODE_SCALES; i++)
		memcpy(heap->bytecode_sizes[i], table + i * (row - table), row - table);
	return true;
}

static enum reading_status prepare(void *state, const struct library *library,
				   const struct questions_head *head, struct runtime_layout *ret)
{
	struct heap *heap = state;
	heap->memory = library->memory;
	heap->has_layout = heap->has_layout || v8_read_layout(library, &heap->layout);
	if (!heap->has_layout)
		return READING_UNKNOWN_VERSION;
	heap->awaits_sizes = !head->table_address;
	if (!heap->has_sizes && head->table_address > NO_SUCH_TABLE)
		heap->has_sizes = read_bytecode_sizes(heap, library->bias + head->table_address);
	ret->words[V8_FUNCTION_SHARED] = heap->layout.function_shared;
	ret->words[V8_SHARED_SCRIPT] = heap->layout.shared.script;
	ret->words[V8_SHARED_LITERAL_ID] = heap->layout.shared.flags + 4;
	ret->v8.wasm_marker = heap->layout.wasm_frame << 1;
	return READING_READY;
}

/* With no identity, the key has the frame's own word: a JSFunction, which may have moved since. */
static uint64_t find_shared(const struct heap *heap, const struct place_key *key)
{
	const struct v8_layout *layout = &heap->layout;
	uint64_t shared = key->function;
	if (!key->identity) {
		uint32_t type = object_type(heap, key->function);
		if (type < layout->type.function || type > layout->type.last_function)
			return 0;
		shared = object_word(heap, key->function, layout->function_shared);
	}
	if (object_type(heap, shared) != layout->type.shared)
		return 0;
	uint64_t script = object_word(heap, shared, layout->shared.script);
	uint32_t identity = v8_identify(object_smi(heap, script, V8_SCRIPT_ID),
					object_int(heap, shared, layout->shared.flags + 4));
	return !key->identity || key->identity == identity ? shared : 0;
}

static bool answer_interpreted(struct heap *heap, const struct question *question, uint64_t shared,
			       struct finding *ret)
{
	uint64_t bytecode = function_bytecode(heap, shared);
	if (!question->key.identity && (!bytecode || (uint32_t)bytecode != question->key.check))
		return false;
	/* The frame counts from the array's tagged pointer. */
	int64_t offset = (int32_t)question->address + 1LL - heap->layout.bytecode.header;
	uint64_t table =
		bytecode ? object_word(heap, bytecode, heap->layout.bytecode.positions) : 0;
	return heap_add_function(heap, shared,
				 position_in_script(find_position(heap, table, offset).value), ret);
}

static bool answer(void *state, const struct question *question, struct finding *ret)
{
	struct heap *heap = state;
	const struct place_key *key = &question->key;
	uint64_t shared = find_shared(heap, key);
	/* The rest of the question is then of other code, which has only this function's address.
	 */
	if (key->identity && !shared) {
		ret->answer.is_passing = true;
		return false;
	}
	ret->answer.kind = CODE_FUNCTION;
	bool is_found = key->kind == QUESTION_INTERPRETED
				? answer_interpreted(heap, question, shared, ret)
				: heap_answer_compiled(heap, question, shared, ret);
	ret->answer.is_passing |= !key->identity && ret->answer.kind != CODE_STUB;
	/* A function with no script stays so. Any other failure may be the collector's doing. */
	ret->answer.is_passing |= !is_found && key->identity && !function_is_builtin(heap, shared);
	return is_found;
}

const struct decoder v8_decoder = { RUNTIME_V8, V8_LAYOUT_SYMBOL, sizeof(struct heap), prepare,
				    .answer = answer };
