/* Finds where a JVM keeps its code, and what BPF must watch to see that code change hands. */
#include "managed/hotspot/jvm.h"

#include <string.h>

#include "abi/runtime_record.h"
#include "managed/hotspot/instructions.h"

enum {
	MAX_COUNTERS = 2048,
	MAX_COUNTER_SEARCHES = 64, /* some are made late in the JVM's start */
};

/* The layout is that of hsperfdata, which jstat reads from any release. */
static void find_counters(struct jvm *jvm)
{
	struct memory *memory = jvm->memory;
	uint64_t prologue = memory_word(memory, jvm->fields.perf_prologue);
	struct {
		uint32_t first_offset, n_entries;
	} head;
	memory_read(memory, prologue + 24, &head, sizeof(head));
	uint64_t address = prologue + head.first_offset, *words = jvm->layout.words;
	for (size_t i = 0; i < MIN(head.n_entries, MAX_COUNTERS); i++) {
		struct {
			uint32_t size, name_offset, vector_length, kinds, data_offset;
		} entry;
		char name[32];
		memory_read(memory, address, &entry, sizeof(entry));
		memory_string(memory, address + entry.name_offset, name, sizeof(name));
		if (strcmp(name, "sun.ci.totalCompiles") == 0)
			words[HOTSPOT_COMPILES] = address + entry.data_offset;
		else if (strcmp(name, "java.cls.unloadedClasses") == 0)
			words[HOTSPOT_UNLOADS] = address + entry.data_offset;
		address += entry.size;
	}
}

static void find_heaps(struct jvm *jvm)
{
	struct memory *memory = jvm->memory;
	const struct hotspot_fields *fields = &jvm->fields;
	struct hotspot_frames *frames = &jvm->layout.hotspot;
	uint64_t array = memory_word(memory, fields->code_heaps);
	uint64_t list = array ? memory_word(memory, array + fields->array.data) : fields->code_heap;
	size_t n = array ? memory_uint(memory, array + fields->array.length, 4) : 1;
	frames->code_start = UINT64_MAX;
	for (size_t i = 0; i < MIN(n, MAX_CODE_HEAPS); i++) {
		uint64_t heap = jvm->heaps[i] = memory_word(memory, list + 8 * i);
		uint64_t space = heap + fields->heap.memory;
		frames->code_start =
			MIN(frames->code_start, memory_word(memory, space + fields->space.low));
		frames->code_end = MAX(frames->code_end,
				       memory_word(memory, space + fields->space.high_boundary));
	}
}

static bool find_code(struct jvm *jvm)
{
	struct memory *memory = jvm->memory;
	const struct hotspot_fields *fields = &jvm->fields;
	struct hotspot_frames *frames = &jvm->layout.hotspot;
	uint64_t queue = memory_word(memory, fields->interpreter_code);
	frames->call_stub_return = memory_word(memory, fields->call_stub_return);
	if (!queue || !frames->call_stub_return)
		return false;
	frames->interpreter_start = memory_word(memory, queue + fields->queue.buffer);
	frames->interpreter_end =
		frames->interpreter_start + memory_uint(memory, queue + fields->queue.limit, 4);
	/* JDK 8's JVM calls itself version 25, and has one heap. */
	jvm->release = fields->code_heap != ABSENT ? 8 : memory_int(memory, fields->major_version);
	frames->release = jvm->release;
	frames->position_slot = hotspot_position_slot(jvm->release);
	find_heaps(jvm);
	return true;
}

static enum reading_status prepare(void *state, const struct library *library,
				   UNUSED const struct questions_head *head,
				   struct runtime_layout *ret)
{
	struct jvm *jvm = state;
	const uint64_t *words = jvm->layout.words;
	jvm->memory = library->memory;
	if (!jvm->has_fields && !hotspot_read_fields(library, &jvm->fields))
		return READING_TOO_EARLY;
	/* Until the library's constructors have run, its tables lack rows. */
	if (!hotspot_fields_suffice(&jvm->fields))
		return memory_word(jvm->memory, jvm->fields.call_stub_return)
			       ? READING_UNKNOWN_VERSION
			       : READING_TOO_EARLY;
	/* The interpreter gives back the end of its buffer, and the counters are made after that.
	 */
	bool is_settled = words[HOTSPOT_COMPILES] && words[HOTSPOT_UNLOADS];
	if (!is_settled && !find_code(jvm))
		return READING_TOO_EARLY;
	jvm->has_fields = true;
	if (!is_settled && jvm->n_counter_searches++ < MAX_COUNTER_SEARCHES)
		find_counters(jvm);

	uint64_t n_unloaded = memory_word(jvm->memory, words[HOTSPOT_UNLOADS]);
	jvm->may_be_unloading = n_unloaded != jvm->n_unloaded;
	jvm->generation += !words[HOTSPOT_UNLOADS] || jvm->may_be_unloading;
	jvm->n_unloaded = n_unloaded;
	*ret = jvm->layout;
	return READING_READY;
}

static bool answer(void *state, const struct question *question, struct finding *ret)
{
	return question->key.kind == QUESTION_INTERPRETED
		       ? jvm_answer_interpreted(state, question, ret)
		       : jvm_answer_compiled(state, question, ret);
}

static uint64_t read_epoch(void *state)
{
	const struct jvm *jvm = state;
	uint64_t n_unloaded;
	return memory_read_through(jvm->memory, jvm->layout.words[HOTSPOT_UNLOADS], &n_unloaded,
				   sizeof(n_unloaded))
		       ? n_unloaded + 1
		       : 0;
}

const struct decoder hotspot_decoder = {
	RUNTIME_HOTSPOT, HOTSPOT_TABLE_SYMBOL,	  sizeof(struct jvm), prepare,
	answer,		 .read_epoch = read_epoch
};
