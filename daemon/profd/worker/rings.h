/* Each CPU's ring of samples and ring of side-band events, read as one stream in order of time. */
#pragma once

#include <linux/perf_event.h>

#include "abi/record.h"
#include "profd/link.h"

/* Records are borrowed for the call. */
struct ring_reader {
	void (*on_sample)(void *context, const struct sample_record *record, size_t size, int cpu);
	void (*on_event)(void *context, const struct perf_event_header *event, int64_t time_ns);
	/* A ring of events was full at this point. The kernel says how many it lost only later. */
	void (*on_overflow)(void *context);
	void *context;
	void (*on_note)(void *context, const struct note_record *note);
};

struct rings;

/* Maps them. Events flow from then on. */
int rings_open(const struct worker_setup *setup, struct rings **ret);

/* Reads every record from before @until_ns. */
void rings_drain(struct rings *rings, int64_t until_ns, const struct ring_reader *reader);

/* The memory that the rings take. */
uint64_t rings_bytes(const struct rings *rings);
