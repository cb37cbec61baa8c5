#include "runtime/cpython/debug_offsets.h"

#include <string.h>

enum {
	WORD = 8,
	MAX_SECTION_WORDS = 32,
	FIRST_WITH_BYTECODE_COPIES = 14,
};

/* The places of the words that come before any release's additions. */
enum {
	FREE_THREADED = 2,
	RUNTIME_SIZE,
	RUNTIME_NEWEST = 5,
	INTERPRETER_SIZE,
	INTERPRETER_NEXT = 8,
	INTERPRETER_THREADS,
};

/* Whether @offset is that of a whole word within @size, and fits in a layout's byte. */
static bool is_field(uint64_t offset, uint64_t size)
{
	return offset % WORD == 0 && offset < size && offset <= UINT8_MAX;
}

static bool take_interpreter(const uint64_t *words, struct python_layout *layout)
{
	uint64_t newest = words[RUNTIME_NEWEST], next = words[INTERPRETER_NEXT],
		 threads = words[INTERPRETER_THREADS];
	layout->interpreter = (typeof(layout->interpreter)){ next, threads, .newest = newest };
	return newest && newest < words[RUNTIME_SIZE] && next < words[INTERPRETER_SIZE] &&
	       threads < words[INTERPRETER_SIZE] && (newest | next | threads) <= UINT16_MAX;
}

/* Each of these takes its section, if @at is where that begins. */
typedef bool section_taker(const uint64_t *at, struct python_layout *layout);

/* Its links, its frame, and later its two ids, its chunk of stack and its status. */
static bool take_thread(const uint64_t *at, struct python_layout *layout)
{
	uint64_t size = at[0], frame = at[4];
	if (at[1] != 0 || at[2] != PYTHON_THREAD_NEXT || at[3] != PYTHON_THREAD_INTERPRETER ||
	    !is_field(frame, size))
		return false;
	for (const uint64_t *id = at + 5; id + 3 < at + MAX_SECTION_WORDS && id[3] < size; id++) {
		if (is_field(*id, size) && id[1] == *id + WORD && id[2] > id[1] + WORD &&
		    id[3] < frame) {
			layout->thread = (typeof(layout->thread)){ *id, frame };
			return true;
		}
	}
	return false;
}

static bool has_bytecode_copies(const struct python_layout *layout)
{
	return layout->is_free_threaded && layout->minor_version >= FIRST_WITH_BYTECODE_COPIES;
}

/* It ends with room for one local. */
static bool take_frame(const uint64_t *at, struct python_layout *layout)
{
	uint64_t previous = at[1], code = at[2], instruction = at[3], locals = at[4], owner = at[5];
	uint64_t copy_number = has_bytecode_copies(layout) ? at[7] : 0;
	if (!is_field(locals, at[0]) || locals + WORD != at[0] || !is_field(previous, locals) ||
	    !is_field(code, locals) || !is_field(instruction, locals) || previous == code ||
	    owner <= instruction || owner >= locals || copy_number >= locals)
		return false;
	layout->frame.size = locals;
	layout->frame.previous = previous;
	layout->frame.code = code;
	layout->frame.instruction = instruction;
	layout->frame.entry = owner;
	layout->frame.copy_number = copy_number;
	return true;
}

/* Its file, two names and lines are neighbours, and it ends with room for a byte of bytecode. */
static bool take_code(const uint64_t *at, struct python_layout *layout)
{
	uint64_t file = at[1], name = at[3], lines = at[4], first_line = at[5], bytecode = at[9];
	uint64_t copies = has_bytecode_copies(layout) ? at[10] : 0;
	if (bytecode + WORD != at[0] || bytecode > UINT16_MAX || !is_field(file, bytecode) ||
	    at[2] != file + WORD || name != at[2] + WORD || lines != name + WORD ||
	    !is_field(lines, bytecode) || first_line >= file || !is_field(copies, bytecode))
		return false;
	/* It does not describe the serial number, which lies between these. */
	bool has_moved = first_line != layout->code.first_line || file != layout->code.file;
	layout->code = (typeof(layout->code)){
		first_line, file, name, lines, has_moved ? 0 : layout->code.serial, copies
	};
	layout->code_size = bytecode;
	return true;
}

/* Its type ends it. The next section is a type's, whose name comes after the head and a length. */
static bool take_object(const uint64_t *at, struct python_layout *layout)
{
	uint64_t size = at[0], type = at[1], type_size = at[2], type_name = at[3];
	if (!is_field(size, type_size) || !type || type + WORD != size || type_name != size + WORD)
		return false;
	layout->head_size = size;
	return true;
}

/* After the head come its length, its hash and its state. Three words more are for wide ones. */
static bool take_string(const uint64_t *at, struct python_layout *layout)
{
	uint64_t size = at[0], state = at[1], length = at[2], ascii_size = at[3];
	if (length != layout->head_size || state != length + 2 * (uint64_t)WORD ||
	    ascii_size <= state || size != ascii_size + 3 * (uint64_t)WORD || size > UINT8_MAX)
		return false;
	layout->string.ascii_data = ascii_size;
	layout->string.wide_data = size - WORD;
	return true;
}

bool debug_offsets_kind(const uint64_t words[N_DEBUG_OFFSETS_WORDS], bool *ret_is_free_threaded)
{
	if (memcmp(words, "xdebugpy", WORD) != 0 || words[FREE_THREADED] > 1)
		return false;
	*ret_is_free_threaded = words[FREE_THREADED];
	return true;
}

bool debug_offsets_apply(const uint64_t words[N_DEBUG_OFFSETS_WORDS], struct python_layout *layout)
{
	static section_taker *const in_order[] = { take_thread, take_frame,  take_code,
						   take_object, take_string, NULL };
	section_taker *const *take = in_order;
	for (size_t i = INTERPRETER_THREADS + 1;
	     *take && i < N_DEBUG_OFFSETS_WORDS - MAX_SECTION_WORDS; i++)
		take += (*take)(words + i, layout);
	return !*take && take_interpreter(words, layout);
}
