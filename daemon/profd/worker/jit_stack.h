/* Gives names to a stack's placeholders: frames of the kind FRAME_JIT that have only an address. */
#pragma once

#include "profd/worker/jit_source.h"
#include "profd/worker/live.h"

/* Why a stack's names may yet change. */
enum jit_verdict {
	JIT_FINAL,
	JIT_UNREAD,   /* the files have not been read up to its time */
	JIT_UNWRITTEN /* a name is missing, or the compiler may have a newer one in its buffer */
};

/* Returns the id of the named stack. @sources, one for each format, are read up to @known_ns. */
int jit_stack_name(struct jit_source *sources, int64_t known_ns, struct live *live, uint32_t stack,
		   int64_t time_ns, enum jit_verdict *ret_verdict);
