/* The parts of a sample's record. All are borrowed from it, and empty if it has none. */
#pragma once

#include "abi/record.h"
#include "unwind/snapshot.h"

struct kernel_stack {
	const __u64 *frames; /* leaf first */
	size_t n;
};

/* What BPF found of an interpreter's frames. */
struct interpreter_stack {
	struct runtime_walk walk;
	const struct runtime_frame *frames;
	struct reader definitions;
};

/* Whether the record's own sizes add up to @size. The other calls need that. */
bool record_is_whole(const struct sample_record *record, size_t size);

/* The bytes of the first section of @kind. */
struct reader record_section(const struct sample_record *record, enum section_kind kind);

/* A section whose size does not suit its kind counts as absent. */
struct kernel_stack record_kernel_stack(const struct sample_record *record);
struct interpreter_stack record_interpreter_stack(const struct sample_record *record);

/* The copies of the stacks, one after another. They end the record. */
const uint8_t *record_stacks(const struct sample_record *record);

/* The snapshot borrows from @record, which has a user context. */
void record_snapshot(const struct sample_record *record, struct snapshot *ret);
