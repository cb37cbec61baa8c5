#include "profd/worker/history_writer.h"

#include "base/clock.h"
#include "profd/log.h"
#include "profile/measures.h"
#include "profile/shrink.h"
#include "profile/waiting.h"

/* With the time that a write takes, a crash loses less than ten seconds. */
#define WRITE_INTERVAL_NS (8 * NS_PER_S)
#define CLOCK_STEP_NS (250 * NS_PER_MS)

enum {
	SAMPLES_PER_TAKE = 16384,
	/* Deep stacks that all differ fill a segment's tables many times between two writes. */
	SIZE_PER_TAKE = 6 * MIB,
};

static struct history_limits limits_of(const struct settings *settings)
{
	return (struct history_limits){ .max_age_ns = settings->max_age_ns,
					.max_bytes = settings->max_history_bytes,
					.keep_everything = settings->is_recording,
					.max_query_bytes = settings->max_memory_bytes };
}

static void run_write(struct job *job)
{
	struct history_writer *writer = (struct history_writer *)job;
	writer->write_error = history_sync(writer->history, clock_ns(CLOCK_REALTIME));
}

static uint64_t count_unwritten(struct history_writer *writer)
{
	struct totals *totals = &writer->shared->totals;
	struct history_status status;
	history_get_status(writer->history, &status);
	totals->dropped += status.dropped_samples - writer->n_dropped;
	writer->n_dropped = status.dropped_samples;
	return totals->dropped + totals->died_unwritten;
}

static void finish_write(struct job *job)
{
	struct history_writer *writer = (struct history_writer *)job;
	writer->is_writing = false;
	writer->being_written.unwritten = count_unwritten(writer);
	if (!writer->write_error)
		writer->shared->written = writer->being_written;
	if (writer->write_error < 0 && writer->write_error != writer->reported_error)
		log_error(writer->write_error, "cannot write the history");
	else if (!writer->write_error && writer->reported_error)
		log_message("the history is being written again");
	writer->reported_error = writer->write_error;
}

/* The names that samples will have. */
static char *list_events(const struct settings *settings, uint32_t measures_on)
{
	const struct event_list *events = &settings->events;
	char *text = NULL;
	FILE *out = open_memstream(&text, &(size_t){ 0 });
	if (!out)
		return NULL;
	for (const struct event_spec *spec = events->items; spec < events->items + events->n;
	     spec++)
		fprintf(out, "%s\n",
			spec->source == SOURCE_HEAP	? EVENT_HEAP_ALLOC "\n" EVENT_HEAP_LIVE
			: spec->source == SOURCE_GROWTH ? EVENT_MEMORY_GROWTH "\n" EVENT_RESIDENT
							: spec->name);
	if (settings_look_at_waits(settings))
		fputs(EVENT_LOOKS "\n", out);
	if (settings_count_lifetimes(settings))
		fputs(EVENT_STARTS "\n" EVENT_EXITS "\n", out);
	for (size_t id = 0; id < N_MEASURES; id++)
		if (measures_on & 1U << id)
			fprintf(out, "%s\n", measures[id].name);
	fclose(out);
	return text;
}

int history_writer_open(struct history_writer *writer, struct shared_state *shared,
			uint32_t measures_on, int notify_fd)
{
	const struct settings *settings = &shared->setup.settings;
	const char *directory = settings->state_directory;
	struct history_limits limits = limits_of(settings);
	int err = history_open(directory, &limits, &writer->history);
	if (err == -EBUSY)
		log_message(
			"another profd already keeps its history in %s; stop it, or pass --state-dir",
			directory);
	else if (err == -EPROTONOSUPPORT)
		log_message("the history in %s is from a newer profd; upgrade, or move it away",
			    directory);
	else if (err < 0)
		log_error(err, "the worker, as user %u, cannot open the history in %s", geteuid(),
			  directory);
	if (err < 0)
		return err;

	writer->write_job = (struct job){ .run = run_write, .finish = finish_write };
	writer->pool = job_pool_new(1, SIZE_MAX, notify_fd);
	writer->shared = shared;
	writer->events = list_events(settings, measures_on);
	return writer->pool && writer->events ? 0 : log_error(-ENOMEM, "cannot start");
}

void history_writer_configure(struct history_writer *writer, const struct settings *settings)
{
	struct history_limits limits = limits_of(settings);
	history_set_limits(writer->history, &limits);
}

static int add_span(struct history_writer *writer, struct profile *profile,
		    const struct moment *start, const struct moment *end)
{
	const struct worker_setup *setup = &writer->shared->setup;
	if (setup->n_sampled_cpus < setup->n_cpus)
		profile->losses |= PROFILE_ISOLATED_CPUS;
	int events = profile_add_string(profile, writer->events);
	struct profile_span span = { .start_ns = start->wall_ns,
				     .end_ns = MAX(end->wall_ns, start->wall_ns),
				     .kept = end->kept - start->kept,
				     .idle = end->idle - start->idle,
				     .lost = end->lost - start->lost,
				     .n_cpus = setup->n_sampled_cpus,
				     .events = events };
	return events < 0 ? events : ARRAY_PUSH(&profile->spans, span);
}

static void end_span(struct history_writer *writer, struct profile *live)
{
	if (writer->last.monotonic_ns == writer->span_start.monotonic_ns ||
	    add_span(writer, live, &writer->span_start, &writer->last) == 0)
		writer->span_start = writer->last;
}

/* The worker may have died between a write and its note of that, so the store has the last word. */
static struct moment find_end_of_store(struct history_writer *writer, const struct moment *now)
{
	struct moment end = writer->shared->written;
	struct selector since = { .since_ns = end.wall_ns,
				  .until_ns = now->wall_ns + 1,
				  .no_stacks = true };
	CLEANUP(profile_free) struct profile *stored = NULL;
	if (history_query(writer->history, &since, INT64_MAX, &stored) < 0)
		return end;
	ARRAY_FOR_EACH(span, &stored->spans) {
		end.wall_ns = MAX(end.wall_ns, span->end_ns);
		end.kept += span->kept;
		end.idle += span->idle;
		end.lost += span->lost;
	}
	return end;
}

static uint64_t excess(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* What the worker before had not written becomes a span in which all was lost. */
static void account_for_predecessor(struct history_writer *writer, struct profile *live,
				    const struct moment *now)
{
	struct moment stored = find_end_of_store(writer, now);
	uint64_t known = count_unwritten(writer) - stored.unwritten;
	writer->shared->totals.died_unwritten += excess(now->kept, stored.kept + known);
	struct moment gap = { .wall_ns = now->wall_ns,
			      .idle = excess(now->idle, stored.idle),
			      .lost = excess(now->kept + now->lost, stored.kept + stored.lost) };
	if (gap.lost)
		add_span(writer, live,
			 &(struct moment){ .wall_ns = MIN(stored.wall_ns, now->wall_ns) }, &gap);
}

struct profile *history_writer_take(struct history_writer *writer, struct profile *live,
				    bool is_last)
{
	end_span(writer, live);
	struct profile *next = NULL;
	if (is_last || history_segment_full(writer->history, live, writer->last.wall_ns))
		next = profile_new();
	if (history_take(writer->history, live, next != NULL) < 0)
		profile_free(TAKE(next));
	writer->taken_size = profile_size(next ?: live);
	count_unwritten(writer);
	return next;
}

bool history_writer_advance(struct history_writer *writer, struct profile *live,
			    const struct moment *now)
{
	jobs_finish(job_pool_collect(writer->pool));
	if (!writer->last.monotonic_ns) {
		if (writer->shared->written.wall_ns)
			account_for_predecessor(writer, live, now);
		else
			writer->shared->written = *now;
		writer->span_start = writer->last = *now;
		writer->next_write_ns = now->monotonic_ns + WRITE_INTERVAL_NS;
	}
	/* After a suspend or a step of the clock, sampling goes on at another time of day. */
	int64_t elapsed_ns = now->monotonic_ns - writer->last.monotonic_ns;
	if (llabs(now->wall_ns - writer->last.wall_ns - elapsed_ns) > CLOCK_STEP_NS) {
		end_span(writer, live);
		writer->span_start.wall_ns = now->wall_ns - elapsed_ns;
	}
	writer->last = *now;
	return now->monotonic_ns >= writer->next_write_ns || live->samples.n >= SAMPLES_PER_TAKE ||
	       profile_size(live) >= writer->taken_size + SIZE_PER_TAKE;
}

void history_writer_write(struct history_writer *writer)
{
	writer->next_write_ns = writer->last.monotonic_ns + WRITE_INTERVAL_NS;
	if (writer->is_writing)
		return;
	writer->being_written = writer->span_start;
	writer->is_writing = true;
	job_pool_submit(writer->pool, &writer->write_job);
}

int history_writer_finish(struct history_writer *writer)
{
	job_pool_free(TAKE(writer->pool));
	writer->being_written = writer->span_start;
	run_write(&writer->write_job);
	finish_write(&writer->write_job);
	return writer->write_error;
}
