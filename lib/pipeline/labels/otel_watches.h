/*
 * When OpenTelemetry's process contexts are sought and read. No event tells of one, since it is not
 * mapped as code. So the mappings of a process that has run are searched each time that its age
 * doubles, unless a listing has just done so. A reader then decodes the context, and from there on
 * each sample shows whether it has changed. All processes share one allowance.
 */
#pragma once

#include "pipeline/labels/otel_context.h"
#include "runtime/compiler.h"

/* Zeroed but for the first field, it is ready. */
struct otel_watches {
	const struct compiler_context *pipeline;
	struct otel_watch *all; /* the one served longest ago first */
	size_t n, n_running;
	int64_t due_ns;	   /* no later than that of any which waits; 0 if none does */
	int64_t repaid_ns; /* when the work so far will have been made up for */
};

/* It must see each sample of @process, in order. */
void otel_watches_see(struct otel_watches *watches, struct process *process,
		      const struct sample_record *record);

/* What to wait for, if @record is of a newer context that is being read; or NULL. */
struct wait_list *otel_awaited(const struct process *process, const struct sample_record *record);

/* Empty if none is known, or @process is NULL. Borrowed until the next turn. */
const struct otel_context *otel_context_of(const struct process *process);

void otel_watches_advance(struct otel_watches *watches);

/* When it wants to advance again, or INT64_MAX. */
int64_t otel_watches_deadline_ns(const struct otel_watches *watches);

/* Every few seconds: lets go of the processes that have ended. */
void otel_watches_expire(struct otel_watches *watches);
