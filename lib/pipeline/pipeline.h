/*
 * A record in, a sample in the live table out. It waits for no job, and has of the machine only
 * what its host gives it, so tests/sim can run all of it. One thread makes every call, and finishes
 * its jobs. Times are CLOCK_BOOTTIME.
 *
 * Each turn is: pipeline_set_time(), the records from before that time in order, the jobs that had
 * run before it, and pipeline_advance().
 */
#pragma once

#include "abi/run_record.h"
#include "binary/files.h"
#include "interval/intervals.h"
#include "pipeline/labels/containers.h"
#include "pipeline/totals.h"
#include "ring/side_band.h"

/* What may change while it runs. */
struct pipeline_settings {
	enum unwind_mode unwind_mode;
	bool is_native_only;
	uint64_t max_memory_bytes;
};

/* What it points to must outlive the pipeline. */
struct pipeline_setup {
	struct host *host;
	struct totals *totals;
	struct sampler_control *control;
	volatile uint64_t *busy_tag; /* see unwinder_new() */
	const struct event_list *events;
	uint32_t host_id;
	size_t max_open_files;
	bool is_recording;
	bool counts_lifetimes;
	bool keeps_arguments;
	bool looks_at_waits;
	bool hears_outsiders; /* the side band is not bound to the scope */
	struct pipeline_settings settings;
};

/* It is never freed, not even when this fails: a job may be stuck, with pointers into all of it. */
struct pipeline *pipeline_new(const struct pipeline_setup *setup);

void pipeline_configure(struct pipeline *pipeline, const struct pipeline_settings *settings);

/* Whether the processes that already ran have their names. Samples are best held off until then. */
bool pipeline_has_census(const struct pipeline *pipeline);

/* Turns on the events beside the timer. Waits count from the time last set. */
void pipeline_start_events(struct pipeline *pipeline);

/* @wall_offset_ns is CLOCK_REALTIME less @now_ns. */
void pipeline_set_time(struct pipeline *pipeline, int64_t now_ns, int64_t wall_offset_ns);

void pipeline_add_sample(struct pipeline *pipeline, const struct sample_record *record, size_t size,
			 int cpu);
void pipeline_add_note(struct pipeline *pipeline, const struct note_record *note);
void pipeline_add_run(struct pipeline *pipeline, const struct run_record *record, size_t size);

/* Copies the samples of @measured, with the time @time_ns. They are neither kept nor lost. */
void pipeline_add_measured(struct pipeline *pipeline, const struct profile *measured,
			   int64_t time_ns);

/* False if it is of a process that no census, sample, note or fork has shown to be in scope. */
bool pipeline_add_event(struct pipeline *pipeline, const struct side_event *event);

/*
 * @n_lost_notes have found their ring full so far. Returns whether samples have been added that
 * waited long for names, and so are overdue on the disk; at most once a second.
 */
bool pipeline_advance(struct pipeline *pipeline, uint64_t n_lost_notes);

/* Lets go of what has ended or is idle. To be called every few seconds. */
void pipeline_expire(struct pipeline *pipeline);

enum urgency {
	URGENCY_QUESTION, /* someone waits for the answer */
	URGENCY_END,	  /* there will be no other chance for these samples */
};

/*
 * Hurries the samples from before @since_ns, when they were asked for. Returns whether all are
 * finished. If not, it is to be called again after each turn, and is true within seconds.
 */
bool pipeline_settle(struct pipeline *pipeline, int64_t since_ns, enum urgency urgency);

/* The live table's profile, borrowed until pipeline_renew(). The caller may take its samples. */
struct profile *pipeline_profile(const struct pipeline *pipeline);

/* Adds to it the waits and heaps that go on, as far as they are known, and the sums of starts and
 * exits. Its samples get the names of containers that have come since. */
void pipeline_flush(struct pipeline *pipeline);

/* Frees it, and goes on with the empty @next. It must have just been flushed. */
void pipeline_renew(struct pipeline *pipeline, struct profile *next);

struct pipeline_status {
	int64_t deadline_ns; /* when it next wants a turn, or INT64_MAX */
	uint64_t n_pending, pending_bytes;
	struct interval_counts intervals;
	struct file_counts files;
	size_t n_processes;
	struct process_room processes;
	uint64_t n_rule_misses;
	uint64_t n_unlabelled;	/* samples for whose program's own labels there was no room */
	int kernel_names_error; /* -EPERM if the kernel hides them */
};

struct pipeline_status pipeline_status(const struct pipeline *pipeline);
struct container_counts pipeline_count_containers(const struct pipeline *pipeline);
