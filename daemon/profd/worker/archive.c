#include "profd/worker/archive.h"

#include "base/clock.h"
#include "profd/log.h"
#include "profile/import.h"
#include "profile/shrink.h"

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
	struct archive *archive = (struct archive *)job;
	archive->write_error = history_sync(archive->history, clock_ns(CLOCK_REALTIME));
}

static uint64_t count_unwritten(struct archive *archive)
{
	struct totals *totals = &archive->shared->totals;
	struct history_status status;
	history_get_status(archive->history, &status);
	totals->dropped += status.dropped_samples - archive->n_dropped;
	archive->n_dropped = status.dropped_samples;
	return totals->dropped + totals->died_unwritten;
}

static void finish_write(struct job *job)
{
	struct archive *archive = (struct archive *)job;
	archive->is_writing = false;
	archive->being_written.unwritten = count_unwritten(archive);
	if (!archive->write_error)
		archive->shared->written = archive->being_written;
	if (archive->write_error < 0 && archive->write_error != archive->reported_error)
		log_error(archive->write_error, "cannot write the history");
	else if (!archive->write_error && archive->reported_error)
		log_message("the history is being written again");
	archive->reported_error = archive->write_error;
}

/* The names that samples will have. */
static char *list_events(const struct event_list *events)
{
	char *text = NULL;
	FILE *out = open_memstream(&text, &(size_t){ 0 });
	if (!out)
		return NULL;
	for (const struct event_spec *spec = events->items; spec < events->items + events->n;
	     spec++)
		fprintf(out, "%s\n",
			spec->source == SOURCE_HEAP ? EVENT_HEAP_ALLOC "\n" EVENT_HEAP_LIVE
						    : spec->name);
	fclose(out);
	return text;
}

int archive_open(struct archive *archive, struct shared_state *shared, int notify_fd)
{
	const struct settings *settings = &shared->setup.settings;
	const char *directory = settings->state_directory;
	struct history_limits limits = limits_of(settings);
	int err = history_open(directory, &limits, &archive->history);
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

	archive->write_job = (struct job){ .run = run_write, .finish = finish_write };
	archive->writer = job_pool_new(1, notify_fd);
	archive->live = (struct live){ .profile = profile_new(), .generation = 1 };
	archive->shared = shared;
	archive->events = list_events(&settings->events);
	return archive->writer && archive->events && archive->live.profile
		       ? 0
		       : log_error(-ENOMEM, "cannot start");
}

void archive_configure(struct archive *archive, const struct settings *settings)
{
	struct history_limits limits = limits_of(settings);
	history_set_limits(archive->history, &limits);
}

static int add_span(struct archive *archive, const struct moment *start, const struct moment *end)
{
	const struct worker_setup *setup = &archive->shared->setup;
	struct profile *profile = archive->live.profile;
	if (setup->n_sampled_cpus < setup->n_cpus)
		profile->losses |= PROFILE_ISOLATED_CPUS;
	int events = profile_add_string(profile, archive->events);
	struct profile_span span = { .start_ns = start->wall_ns,
				     .end_ns = MAX(end->wall_ns, start->wall_ns),
				     .kept = end->kept - start->kept,
				     .idle = end->idle - start->idle,
				     .lost = end->lost - start->lost,
				     .n_cpus = setup->n_sampled_cpus,
				     .events = events };
	return events < 0 ? events : ARRAY_PUSH(&profile->spans, span);
}

static void end_span(struct archive *archive)
{
	if (archive->last.monotonic_ns == archive->span_start.monotonic_ns ||
	    add_span(archive, &archive->span_start, &archive->last) == 0)
		archive->span_start = archive->last;
}

/* The worker may have died between a write and its note of that, so the store has the last word. */
static struct moment find_end_of_store(struct archive *archive, const struct moment *now)
{
	struct moment end = archive->shared->written;
	struct selector since = { .since_ns = end.wall_ns,
				  .until_ns = now->wall_ns + 1,
				  .no_stacks = true };
	CLEANUP(profile_free) struct profile *stored = NULL;
	if (history_query(archive->history, &since, INT64_MAX, &stored) < 0)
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
static void account_for_predecessor(struct archive *archive, const struct moment *now)
{
	struct moment stored = find_end_of_store(archive, now);
	uint64_t known = count_unwritten(archive) - stored.unwritten;
	archive->shared->totals.died_unwritten += excess(now->kept, stored.kept + known);
	struct moment gap = { .wall_ns = now->wall_ns,
			      .idle = excess(now->idle, stored.idle),
			      .lost = excess(now->kept + now->lost, stored.kept + stored.lost) };
	if (gap.lost)
		add_span(archive, &(struct moment){ .wall_ns = MIN(stored.wall_ns, now->wall_ns) },
			 &gap);
}

static void move_held_ids(const struct live *live, struct profile *next)
{
	struct importer importer = { .target = next, .keep_addresses = true, .keep_threads = true };
	/* Ids of the old table would mean anything in the new one. */
	if (importer_follow(&importer, live->profile) < 0)
		abort();
	live->holder.move(live->holder.context, &importer);
	importer_release(&importer);
}

static void take(struct archive *archive, bool is_last)
{
	struct live *live = &archive->live;
	if (live->holder.flush)
		live->holder.flush(live->holder.context);
	end_span(archive);
	CLEANUP(profile_free) struct profile *next = NULL;
	if (is_last || history_segment_full(archive->history, live->profile, archive->last.wall_ns))
		next = profile_new();
	if (history_take(archive->history, live->profile, next != NULL) == 0 && next) {
		if (live->holder.move)
			move_held_ids(live, next);
		profile_free(live->profile);
		live->profile = TAKE(next);
		live->generation++;
	}
	archive->taken_size = profile_size(live->profile);
}

void archive_take(struct archive *archive)
{
	take(archive, false);
	count_unwritten(archive);
}

void archive_advance(struct archive *archive, const struct moment *now)
{
	jobs_finish(job_pool_collect(archive->writer));
	if (!archive->last.monotonic_ns) {
		if (archive->shared->written.wall_ns)
			account_for_predecessor(archive, now);
		else
			archive->shared->written = *now;
		archive->span_start = archive->last = *now;
		archive->next_write_ns = now->monotonic_ns + WRITE_INTERVAL_NS;
	}
	/* After a suspend or a step of the clock, sampling goes on at another time of day. */
	int64_t elapsed_ns = now->monotonic_ns - archive->last.monotonic_ns;
	if (llabs(now->wall_ns - archive->last.wall_ns - elapsed_ns) > CLOCK_STEP_NS) {
		end_span(archive);
		archive->span_start.wall_ns = now->wall_ns - elapsed_ns;
	}
	archive->last = *now;

	bool is_due = now->monotonic_ns >= archive->next_write_ns;
	if (is_due || archive->live.profile->samples.n >= SAMPLES_PER_TAKE ||
	    profile_size(archive->live.profile) >= archive->taken_size + SIZE_PER_TAKE) {
		take(archive, false);
		archive->next_write_ns = now->monotonic_ns + WRITE_INTERVAL_NS;
		if (!archive->is_writing) {
			archive->being_written = archive->span_start;
			archive->is_writing = true;
			job_pool_submit(archive->writer, &archive->write_job);
		}
	}
}

int archive_finish(struct archive *archive)
{
	job_pool_free(TAKE(archive->writer));
	take(archive, true);
	archive->being_written = archive->span_start;
	run_write(&archive->write_job);
	finish_write(&archive->write_job);
	return archive->write_error;
}
