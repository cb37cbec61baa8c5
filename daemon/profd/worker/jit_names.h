/*
 * Names the code that processes make at run time. Its names are written after it has run, sometimes
 * only at exit, so a sample is held until they are known: in a recording to its end, in the daemon
 * through a process's first seconds, and never past a question.
 */
#pragma once

#include "abi/record.h"
#include "profd/worker/errands.h"
#include "profd/worker/live.h"

struct jit_names;

/* A held sample that is lost moves from @totals' kept samples to its lost ones. */
struct jit_names *jit_names_new(struct errands *errands, struct live *live, struct totals *totals,
				bool is_recording);

/* @on_progress gets what jit_names_awaited() gave. */
void jit_names_set_listener(struct jit_names *names,
			    void (*on_progress)(void *context, const void *awaited), void *context);
void jit_names_set_limit(struct jit_names *names, uint64_t max_bytes);

/* @is_new unless the mapping is from /proc. */
void jit_names_see_mapping(struct jit_names *names, const struct reported_mapping *mapping,
			   const struct lineage *lineage, bool is_new);
void jit_names_see_exit(struct jit_names *names, uint32_t pid);

/* The pid is another process's now, or the same one's with another program. */
void jit_names_see_birth(struct jit_names *names, uint32_t pid);

struct jit_sample {
	const struct sample_record *record;
	const struct lineage *lineage;
	int64_t born_ns; /* of the process's program, or 0 */
	enum unwind_stop stop;
	bool may_hold;
};

/* What a sample that may not be held must wait for in order to have names, or NULL. */
const void *jit_names_awaited(struct jit_names *names, const struct jit_sample *details);

/*
 * Gives names to the placeholders in the stack of @sample, whose ids are the live table's. Returns
 * 1 if instead it holds the sample, and will add it to the live table later.
 */
int jit_names_apply(struct jit_names *names, const struct jit_sample *details,
		    struct profile_sample *sample);

size_t jit_names_count_held(const struct jit_names *names);

/* Before each drain. */
void jit_names_set_time(struct jit_names *names, int64_t now_ns);

/* After it. Returns whether samples were added that are overdue on the disk. */
bool jit_names_advance(struct jit_names *names);

/* When it next wants a drain, or INT64_MAX. */
int64_t jit_names_deadline(const struct jit_names *names);

/* Ends the wait of samples from before @time_ns after one more look, or @at_once. Returns whether
 * none is left. */
bool jit_names_settle(struct jit_names *names, int64_t time_ns, bool at_once);

/* Forgets processes that have gone, or have long been idle. */
void jit_names_expire(struct jit_names *names);
