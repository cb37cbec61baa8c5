/* What the files of HotSpot's decoder share. None of them reads the Java heap. */
#pragma once

#include "managed/decoder.h"
#include "managed/hotspot/tables.h"

enum {
	MAX_CODE_HEAPS = 3,
	N_KNOWN_METHODS = 2048,
	KNOWN_METHOD_TEXT_BYTES = 224,
};

/* Spares a method the search for its names, until a class is unloaded. */
struct known_method {
	uint64_t body, pool;
	uint64_t generation;
	uint16_t name_index;
	uint8_t name_size, file_size;
	char text[KNOWN_METHOD_TEXT_BYTES];
};

struct jvm {
	struct memory *memory;
	struct hotspot_fields fields;
	bool has_fields;
	unsigned release; /* as in "JDK 17" */
	uint64_t heaps[MAX_CODE_HEAPS];
	struct runtime_layout layout;
	unsigned n_counter_searches;
	uint64_t n_unloaded, generation;
	bool may_be_unloading; /* the count has changed since the last message */
	struct known_method methods[N_KNOWN_METHODS];
};

/* Adds the frame of the Method at @method, which an nmethod refers to. A @bytecode_index below 0 is
 * its entry. */
bool jvm_add_compiled(struct jvm *jvm, uint64_t method, int64_t bytecode_index,
		      struct finding *ret);

bool jvm_answer_interpreted(struct jvm *jvm, const struct question *question, struct finding *ret);
bool jvm_answer_compiled(struct jvm *jvm, const struct question *question, struct finding *ret);

/* A number of HotSpot's compressed streams. */
uint32_t jvm_read_number(const struct jvm *jvm, struct memory_stream *stream);
