#include "pipeline/labels/otel_watches.h"

#include <utlist.h>

#include "ring/record.h"
#include "runtime/process_configs.h"
#include "runtime/readers/exchange.h"

#define FIRST_SEARCH_NS (100 * NS_PER_MS) /* of a process's age; most end sooner */
#define MAX_SEARCH_GAP_NS (10 * NS_PER_MINUTE)
/* A process may publish and then sleep, so a search that is due this soon needs no other sample. */
#define HORIZON_NS (4 * NS_PER_S)
#define FIRST_PAUSE_NS (100 * NS_PER_MS) /* between two readings */
#define MAX_PAUSE_NS (1 * NS_PER_MINUTE)
#define CALM_NS (10 * NS_PER_S)	     /* beyond a pause, after which they are short again */
#define AFTER_END_NS (11 * NS_PER_S) /* its last samples may be pending */

/* Of the allowance, a few hundred times the CPU time that each takes. */
#define SEARCH_COST_NS (100 * NS_PER_MS)
#define LINE_COST_NS (250 * NS_PER_US)
#define READING_COST_NS (500 * NS_PER_MS)
#define MAX_CREDIT_NS (30 * NS_PER_S)

enum {
	MAX_WATCHES = 2048,
	MAX_RUNNING = 2, /* so one process that is stuck holds up no other */
};

struct otel_watch {
	struct job job;
	struct otel_watches *watches;
	struct process *process;
	bool is_wanted, is_running;
	int64_t begun_ns; /* the latest job */

	size_t n_lines;
	bool has_found;

	struct exchange exchange;
	int64_t read_ns, pause_ns;
	struct otel_context context;
	struct runtime_config config;
	struct wait_list waiting;
	struct otel_watch *prev, *next;
};

static int64_t due_ns(const struct process *process)
{
	if (process->has_otel_mapping)
		return process->otel ? process->otel->read_ns + process->otel->pause_ns : 0;
	int64_t born_ns = process->born_ns ?: (int64_t)process->start_ns;
	int64_t age_ns = MAX(process->otel_sought_ns - born_ns, 0);
	return born_ns + MAX(age_ns + MIN(age_ns, MAX_SEARCH_GAP_NS), FIRST_SEARCH_NS);
}

static bool has_gone(const struct process *process)
{
	return process->ended_ns || process->exited_ns > process->sampled_ns;
}

static void want(struct otel_watch *watch)
{
	struct otel_watches *watches = watch->watches;
	int64_t time_ns = MAX(due_ns(watch->process), 1);
	watch->is_wanted = true;
	watches->due_ns = MIN(watches->due_ns ?: INT64_MAX, time_ns);
}

static void spend(struct otel_watches *watches, int64_t cost_ns)
{
	watches->repaid_ns =
		MAX(watches->repaid_ns, watches->pipeline->now_ns - MAX_CREDIT_NS) + cost_ns;
}

static void remove_watch(struct otel_watches *watches, struct otel_watch *watch)
{
	DL_DELETE(watches->all, watch);
	watches->n--;
	ARRAY_RELEASE(&watch->context.rest);
	watch->process->otel = NULL;
	process_unref(watch->process);
	free(watch);
}

static void configure(const struct otel_watch *watch)
{
	if (watch->config.runtime)
		process_configs_set(watch->watches->pipeline->control, watch->process,
				    watch->process->sampled_ns, &watch->config);
}

static void run_reading(struct job *job)
{
	struct exchange *exchange = &((struct otel_watch *)job)->exchange;
	exchange_run(exchange);
	exchange_close(exchange);
}

static void end_job(struct otel_watch *watch)
{
	watch->is_running = false;
	watch->watches->n_running--;
	wait_list_wake(&watch->waiting);
}

/* What was known stays after a failure, for a context may be dropped while its process runs on. */
static void finish_reading(struct job *job)
{
	struct otel_watch *watch = (struct otel_watch *)job;
	struct exchange *exchange = &watch->exchange;
	struct reader reply = reader_over(exchange->answers.items, exchange->answers.n);
	/* A reader that was started after an exec, or for a pid's next owner, reads another. */
	if (exchange->err || process_had_pid_until_ns(watch->process) != INT64_MAX ||
	    exchange->last.status == READING_TOO_EARLY) {
		want(watch);
	} else if (exchange->last.status == READING_READY &&
		   otel_context_learn(&watch->context, reply) == 0) {
		watch->config.runtime = RUNTIME_OTEL;
		memcpy(watch->config.words, exchange->last.layout.words,
		       sizeof(watch->config.words));
		configure(watch);
	} else {
		watch->process->has_otel_mapping = false;
		watch->process->otel_sought_ns = watch->begun_ns;
	}
	ARRAY_RELEASE(&exchange->answers);
	end_job(watch);
}

static void run_search(struct job *job)
{
	struct otel_watch *watch = (struct otel_watch *)job;
	struct request request = { .kind = REQUEST_MAPS, .lineage = watch->exchange.lineage };
	CLEANUP(fclose) FILE *text = host_open_stream(watch->exchange.host, &request);
	watch->n_lines = 0;
	watch->has_found = text && maps_next_otel_context(text, &watch->n_lines);
}

static void finish_search(struct job *job)
{
	struct otel_watch *watch = (struct otel_watch *)job;
	struct process *process = watch->process;
	spend(watch->watches, (int64_t)watch->n_lines * LINE_COST_NS);
	process->otel_sought_ns = MAX(process->otel_sought_ns, watch->begun_ns);
	process->has_otel_mapping |= watch->has_found;
	if (process->has_otel_mapping) {
		/* It does not queue a second time. */
		DL_DELETE(watch->watches->all, watch);
		DL_PREPEND(watch->watches->all, watch);
		want(watch);
	}
	end_job(watch);
}

static bool may_start(const struct otel_watches *watches)
{
	return watches->n_running < MAX_RUNNING && watches->repaid_ns <= watches->pipeline->now_ns;
}

static void start_job(struct otel_watches *watches, struct otel_watch *watch)
{
	struct host *host = watches->pipeline->host;
	int64_t now_ns = watch->begun_ns = watches->pipeline->now_ns;
	bool is_reading = watch->process->has_otel_mapping;
	if (is_reading) {
		bool is_restless = now_ns - watch->read_ns < watch->pause_ns + CALM_NS;
		watch->pause_ns = MIN(MAX(is_restless ? 2 * watch->pause_ns : 0, FIRST_PAUSE_NS),
				      MAX_PAUSE_NS);
		watch->read_ns = now_ns;
	}
	spend(watches, is_reading ? READING_COST_NS : SEARCH_COST_NS);
	watch->job = (struct job){ .run = is_reading ? run_reading : run_search,
				   .finish = is_reading ? finish_reading : finish_search,
				   .lane = watch->exchange.lineage.pids[0] };
	watch->is_wanted = false;
	watch->is_running = true;
	watches->n_running++;
	DL_DELETE(watches->all, watch);
	DL_APPEND(watches->all, watch);
	host->submit(host, is_reading ? JOB_ASKS_READER : JOB_READS_PROCESS, &watch->job);
}

static struct otel_watch *add_watch(struct otel_watches *watches, struct process *process)
{
	struct otel_watch *watch = watches->n < MAX_WATCHES ? malloc(sizeof(*watch)) : NULL;
	if (!watch)
		return NULL;
	*watch = (struct otel_watch){
		.watches = watches,
		.process = process_ref(process),
		.exchange = { watches->pipeline->host, process->lineage, .fd = -1,
			      .head.runtime = RUNTIME_OTEL },
	};
	DL_APPEND(watches->all, watch);
	watches->n++;
	return process->otel = watch;
}

static const struct otel_sample *sample_of(const struct sample_record *record)
{
	struct reader section = record_section(record, SECTION_OTEL_CONTEXT);
	return reader_bytes(&section, sizeof(struct otel_sample));
}

static bool is_newer(const struct otel_watch *watch, const struct otel_sample *sample)
{
	return sample && sample->published_ns > watch->context.head.published_ns;
}

/* Whether @record gives a reason to read the context of @process, which has one. */
static bool needs_reading(const struct process *process, const struct sample_record *record)
{
	const struct otel_watch *watch = process->otel;
	if (!watch || !watch->config.runtime)
		return true;
	const struct otel_sample *sample = sample_of(record);
	if (is_newer(watch, sample))
		return true;
	if ((int64_t)record->time_ns < watch->read_ns + NS_PER_S)
		return false;
	/* The library with the variable may be loaded later. And a context may be made anew. */
	return sample ? watch->context.head.has_thread_part && !watch->config.words[OTEL_STORAGE]
		      : record->cause.event != LOOK_EVENT;
}

void otel_watches_see(struct otel_watches *watches, struct process *process,
		      const struct sample_record *record)
{
	if (!process || watches->pipeline->is_native_only || record->flags & SAMPLE_32_BIT)
		return;
	int64_t time_ns = (int64_t)record->time_ns;
	struct otel_watch *watch = process->otel;
	if (watch)
		configure(watch);
	if (process->has_otel_mapping
		    ? !needs_reading(process, record)
		    : time_ns <= process->otel_sought_ns || due_ns(process) > time_ns + HORIZON_NS)
		return;
	watch = watch ?: add_watch(watches, process);
	if (!watch || watch->is_running)
		return;
	/* At once, so that this sample can wait for it. */
	if (watch->config.runtime && due_ns(process) <= watches->pipeline->now_ns &&
	    may_start(watches))
		start_job(watches, watch);
	else
		want(watch);
}

struct wait_list *otel_awaited(const struct process *process, const struct sample_record *record)
{
	struct otel_watch *watch = process ? process->otel : NULL;
	return watch && watch->is_running && is_newer(watch, sample_of(record)) ? &watch->waiting
										: NULL;
}

const struct otel_context *otel_context_of(const struct process *process)
{
	static const struct otel_context none;
	return process && process->otel ? &process->otel->context : &none;
}

int64_t otel_watches_deadline_ns(const struct otel_watches *watches)
{
	return watches->due_ns && watches->n_running < MAX_RUNNING
		       ? MAX(watches->due_ns, watches->repaid_ns)
		       : INT64_MAX;
}

void otel_watches_advance(struct otel_watches *watches)
{
	int64_t now_ns = watches->pipeline->now_ns;
	if (now_ns < otel_watches_deadline_ns(watches))
		return;
	watches->due_ns = 0;
	struct otel_watch *watch, *next;
	DL_FOREACH_SAFE(watches->all, watch, next) {
		if (!watch->is_wanted)
			continue;
		/* Thousands may be waiting for their turn. */
		if (!may_start(watches)) {
			watches->due_ns = now_ns;
			return;
		}
		int64_t time_ns = due_ns(watch->process);
		/* A listing may have put its search off. */
		if (has_gone(watch->process) ||
		    (!watch->process->has_otel_mapping && time_ns > now_ns + HORIZON_NS))
			watch->is_wanted = false;
		else if (time_ns <= now_ns)
			start_job(watches, watch);
		else
			want(watch);
	}
}

void otel_watches_expire(struct otel_watches *watches)
{
	struct otel_watch *watch, *next;
	DL_FOREACH_SAFE(watches->all, watch, next) {
		const struct process *process = watch->process;
		bool is_needed = watch->config.runtime
					 ? !process->ended_ns ||
						   watches->pipeline->now_ns - process->ended_ns <
							   AFTER_END_NS
					 : watch->is_wanted && !has_gone(process);
		if (!is_needed && !watch->is_running)
			remove_watch(watches, watch);
	}
}
