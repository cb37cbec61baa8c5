/* Each CPU's ring of samples and ring of side-band events, read as one stream in order of time. */
#pragma once

#include "abi/run_record.h"
#include "ring/side_band.h"

/* One ring, as its owner has mapped it. */
struct ring_memory {
	int cpu;
	bool holds_events;
	const uint8_t *data; /* a ring of samples is there twice over, so that no record wraps */
	uint64_t size;
	const _Atomic uint64_t *written;
	_Atomic uint64_t *consumed;
};

/* Records are borrowed for the call. */
struct ring_reader {
	void (*on_sample)(void *context, const struct sample_record *record, size_t size, int cpu);
	void (*on_note)(void *context, const struct note_record *note);
	void (*on_run)(void *context, const struct run_record *record, size_t size);
	void (*on_event)(void *context, const struct side_event *event);
	void *context;
};

/* With room for @max_rings. It is one block, for free(). */
struct rings *rings_new(size_t max_rings);
void rings_add(struct rings *rings, const struct ring_memory *memory);

/* Reads every record from before @until_ns. */
void rings_drain(struct rings *rings, int64_t until_ns, const struct ring_reader *reader);

/* The memory that the rings take. */
uint64_t rings_bytes(const struct rings *rings);
