/* From a raw sample to its frames: the walk, and every name but those of compiled code. */
#pragma once

#include "binary/files.h"
#include "pipeline/interleave.h"
#include "pipeline/kernel_names.h"
#include "pipeline/labels/labels.h"
#include "pipeline/labels/otel_watches.h"
#include "pipeline/labels/own_labels.h"
#include "pipeline/stack_hints.h"
#include "pipeline/totals.h"

/* The pipeline sets it up, and owns all that it points to. */
struct unwinding {
	struct totals *totals;
	struct sampler_control *control;
	struct unwinder *unwinder;
	enum unwind_mode mode;
	struct files *files;
	struct kernel_names *kernel_names;
	struct labels *labels;
	struct own_labels own_labels;
	struct readers *readers;
	struct read_walk read_walk;
	struct user_names user_names;
	struct interleaver interleaver;
	struct stack_hints hints;
};

/* Takes what only one record brings. It must see every record, in order. */
void unwinding_learn(struct unwinding *unwinding, const struct sample_record *record);

/* Either sets what @attempt awaits, or replaces its record by frames. */
void unwinding_attempt(struct unwinding *unwinding, struct attempt *attempt, int64_t now_ns);
