/* From code to a position in the source, and from that to a line, which V8 seldom has worked out.
 */
#include <string.h>

#include "abi/v8.h"
#include "base/intern.h"
#include "managed/v8/heap.h"

enum {
	SCRIPT_SOURCE = 8,
	SCRIPT_LINE_OFFSET = 24,
	MARKS_PER_READ = 8,
};

struct source_position find_position(const struct heap *heap, uint64_t table, int64_t offset)
{
	struct memory_stream stream = array_bytes(heap, table);
	struct source_position found = { .start = -1, .end = INT32_MAX };
	uint64_t value = 0;
	for (int64_t at = -1; stream.address < stream.end && !stream.failed;) {
		/* The step's sign, or else its low bits, tell statements from expressions. */
		uint32_t step = stream_uleb(&stream);
		at += heap->layout.has_flagged_positions ? step >> 2 : step >> 1;
		value += zigzag_decode(stream_uleb(&stream));
		if (at > offset) {
			found.end = at;
			break;
		}
		found.value = value;
		found.start = at;
	}
	found.value = stream.failed ? 0 : found.value;
	return found;
}

/* @text has one more character after these. */
static uint32_t count_line_ends(const uint16_t *text, size_t n)
{
	uint32_t count = 0;
	for (size_t i = 0; i < n; i++)
		count += (text[i] == '\n') | ((text[i] | 1) == 0x2029) |
			 ((text[i] == '\r') & (text[i + 1] != '\n'));
	return count;
}

static struct marked_script *find_marks(struct heap *heap, uint64_t script, uint64_t source,
					uint32_t length)
{
	struct marked_script *marked = &heap->scripts[hash_u64(script) % N_MARKED_SCRIPTS];
	uint32_t id = object_smi(heap, script, V8_SCRIPT_ID), n = length / LINE_MARK_CHARACTERS + 1;
	if (marked->script == script && marked->source == source && marked->id == id &&
	    marked->length == length)
		return marked;
	if (n > N_LINE_MARKS)
		return NULL;
	if (n > N_LINE_MARKS - heap->n_marks_taken) {
		memset(heap->scripts, 0, sizeof(heap->scripts));
		heap->n_marks_taken = 0;
	}
	*marked = (struct marked_script){ script, source, id, length, heap->n_marks_taken, 1 };
	heap->marks[marked->first_mark] = 0;
	heap->n_marks_taken += n;
	return marked;
}

uint32_t script_line(struct heap *heap, uint64_t script, uint32_t position)
{
	uint64_t source = object_word(heap, script, SCRIPT_SOURCE);
	uint32_t length = string_length(heap, source);
	position = MIN(position, length - 1);
	struct marked_script *marked = length ? find_marks(heap, script, source, length) : NULL;
	if (!marked)
		return 0;
	uint16_t text[MARKS_PER_READ * LINE_MARK_CHARACTERS + 1];
	uint32_t *marks = heap->marks + marked->first_mark,
		 wanted = position / LINE_MARK_CHARACTERS;
	while (marked->n_marks <= wanted) {
		uint32_t last = marked->n_marks - 1, n = MIN(wanted - last, MARKS_PER_READ);
		if (!string_read(heap, source, last * LINE_MARK_CHARACTERS,
				 n * LINE_MARK_CHARACTERS + 1, text))
			return 0;
		for (size_t i = 0; i < n; i++, marked->n_marks++)
			marks[last + i + 1] =
				marks[last + i] + count_line_ends(text + i * LINE_MARK_CHARACTERS,
								  LINE_MARK_CHARACTERS);
	}
	uint32_t rest = position % LINE_MARK_CHARACTERS;
	if (!string_read(heap, source, position - rest, rest + 1, text))
		return 0;
	int64_t line = 1LL + marks[wanted] + count_line_ends(text, rest) +
		       object_smi(heap, script, SCRIPT_LINE_OFFSET);
	return MAX(line, 0);
}
