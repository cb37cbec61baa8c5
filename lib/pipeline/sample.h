/* A sample on its way from its record to the live table. */
#pragma once

#include "abi/record.h"
#include "interval/intervals.h"
#include "runtime/readers/readers.h"

/* What is needed of it after it has been unwound. */
struct sample {
	struct interval_start
		event; /* what happened, when and where, if it begins no interval too */
	struct interval_entry *entry; /* its place among the intervals, until it has a stack */
	struct run *run;	      /* of its moment, or NULL */
	uint32_t tid;
	uint8_t stop;	      /* enum unwind_stop */
	uint8_t n_borrowings; /* of files' instructions */
	/* It was given up and counted, but is the one sample of an interval that may last for days.
	 */
	bool is_provisional;
	bool is_overdue;  /* it is past its deadline, or provisional */
	bool is_verified; /* it has been compared, and agrees so far */
};

/* Whether it is still to become one of the samples that are kept or lost. A look's never does. */
static inline bool sample_awaits_counting(const struct sample *sample)
{
	return !sample->is_provisional && sample->event.cause.event != LOOK_EVENT;
}

enum {
	MAX_STACK_FRAMES =
		MAX_KERNEL_FRAMES + MAX_FRAMES + MAX_RUNTIME_FRAMES + MAX_READ_FRAMES + 2,
	COMPILED_FRAME = 1 << 30, /* with an index into the compiled frames; no id is as high */
};

/* A stack that is not yet interned. */
struct frame_array {
	size_t n, n_compiled;
	uint32_t labels;
	uint32_t ids[MAX_STACK_FRAMES];		    /* leaf first, of the live table's frames */
	struct compiled_frame compiled[MAX_FRAMES]; /* which have no name yet */
};

static inline int frame_array_add_compiled(struct frame_array *frames, struct compiled_frame frame)
{
	frames->compiled[frames->n_compiled] = frame;
	return COMPILED_FRAME | (int)frames->n_compiled++;
}

/* One try at finishing a sample. */
struct attempt {
	struct sample *sample;
	unsigned patience; /* enum patience */
	/* Once it has been unwound, the record is NULL and the frames take its place. */
	const struct sample_record *record;
	const struct address_space *space; /* of its moment */
	struct frame_array *frames;
	uint64_t goroutine_list;   /* its address, if the walk has met a Go binary */
	uint32_t task_labels;	   /* with that: the frames' labels, less the program's own */
	int err;		   /* if memory ran out for them */
	struct wait_list *awaited; /* or NULL if it has been finished */
};
