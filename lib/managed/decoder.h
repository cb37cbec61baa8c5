/*
 * A runtime's decoder: questions about a process's code in, names and layouts out. It allocates
 * nothing and makes no system call, and follows a pointer only to what proves to be of the right
 * type.
 */
#pragma once

#include "managed/library.h"
#include "managed/protocol.h"
#include "managed/reading.h"

/* What does not fit is left off. */
struct name {
	uint16_t size;
	char bytes[MAX_NAME_BYTES];
};

void name_add(struct name *name, const char *bytes, size_t size);
void name_add_string(struct name *name, const char *string);

/* Turns UTF-16 into UTF-8, with U+FFFD for a NUL or half a pair. */
void name_add_utf16(struct name *name, const uint16_t *units, size_t n);

struct found_frame {
	uint32_t line;
	struct name name, file;
};

struct finding {
	struct answer answer;
	struct found_frame frames[MAX_PLACE_FRAMES];
};

/* An empty one, or NULL if there is no room. */
struct found_frame *finding_add_frame(struct finding *finding);

/* The leaves from @start up to @end, among which is @address, have the same answer. */
void finding_set_range(struct finding *finding, uint64_t address, uint64_t start, uint64_t end);

struct decoder {
	unsigned runtime;   /* enum runtime_id */
	const char *symbol; /* that only its binary exports */
	size_t state_bytes; /* which are zeroed at first */
	/* Before each message. */
	enum reading_status (*prepare)(void *state, const struct library *library,
				       const struct questions_head *head,
				       struct runtime_layout *ret);
	/* False for CODE_NONE. @ret begins zeroed, but for its frames. */
	bool (*answer)(void *state, const struct question *question, struct finding *ret);
	/* After each message: see struct answers_head. It may be NULL. */
	uint64_t (*read_epoch)(void *state);

	/* In place of @symbol. @library has only its memory and its header. */
	bool (*recognise)(void *state, const struct library *library,
			  const struct questions_head *head);
	/* In place of both, for what lies in no library. Returns its address, or 0. */
	uint64_t (*find)(void *state, const struct reading_source *source, struct memory *memory);
	/* In place of answer(): writes the rest of the reply, and returns its end. */
	uint8_t *(*survey)(void *state, const struct questions_head *head, uint8_t *out);
};

extern const struct decoder dotnet_decoder, go_decoder, hotspot_decoder, otel_decoder, v8_decoder;
