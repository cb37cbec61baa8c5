/*
 * From a record to the live table: unwind, name, label. A sample that needs a file which is still
 * being read is set aside with its mappings, so that the draining never waits.
 */
#pragma once

#include "profd/worker/kernel_names.h"
#include "profd/worker/labels.h"
#include "profd/worker/ledger.h"
#include "profd/worker/mixed_stack.h"
#include "profd/worker/processes.h"
#include "profd/worker/rings.h"
#include "profd/worker/stack_trail.h"
#include "profd/worker/user_names.h"
#include "profd/worker/weighing.h"

struct waiting_sample;

struct pipeline {
	struct totals *totals;
	struct sampler_control *control;
	struct live *live;
	struct unwinder *unwinder;
	struct files *files;
	struct processes processes;
	struct kernel_names *kernel_names;
	struct labels *labels;
	struct event_list events;
	struct weighing weighing;
	struct ledger ledger;
	struct jit_names *jit_names;

	enum unwind_mode mode;
	uint64_t max_waiting_bytes;
	int64_t started_ns;	/* older samples were taken while no one followed the mappings */
	int64_t now_ns;		/* of the drain in progress; the caller sets it, and the next */
	int64_t wall_offset_ns; /* CLOCK_REALTIME less CLOCK_BOOTTIME */

	struct waiting_sample *waiting; /* the oldest first */
	uint64_t n_waiting;
	uint64_t waiting_bytes;
	/* Given up and counted, but the one sample of a wait or a block that may last for days. */
	struct waiting_sample *provisional;
	uint64_t provisional_bytes;
	struct ZSTD_CCtx_s *packer;
	struct ZSTD_DCtx_s *unpacker;
	char *scratch;			     /* for one record */
	uint32_t stack_needs[N_STACK_HINTS]; /* behind each hint */
	struct user_names user_names;
	struct mixed_stack mixed_stack;
	struct stack_trail trails[N_TRAILS];
};

/* @pipeline is zeroed. */
int pipeline_init(struct pipeline *pipeline, struct shared_state *shared,
		  struct sampler_control *control, struct errands *errands, struct live *live);
void pipeline_configure(struct pipeline *pipeline, const struct settings *settings);

void pipeline_add_sample(struct pipeline *pipeline, const struct sample_record *record, size_t size,
			 int cpu);
void pipeline_add_event(struct pipeline *pipeline, const struct perf_event_header *event,
			int64_t time_ns);

/* Whether a sample from before @time_ns is still waiting. */
bool pipeline_is_behind(const struct pipeline *pipeline, int64_t time_ns);

/* Finishes those that have waited since before @time_ns, with the frames that they have. */
void pipeline_give_up(struct pipeline *pipeline, int64_t time_ns);

/* Forgets the provisional samples whose waits have ended and whose blocks were freed. */
void pipeline_expire(struct pipeline *pipeline);
