#include "profd/worker/archive.h"

#include "base/clock.h"
#include "profd/log.h"
#include "profile/import.h"

/* With the time that a write takes, a crash loses less than ten seconds. */
#define WRITE_INTERVAL_NS (8 * NS_PER_S)
#define CLOCK_STEP_NS (250 * NS_PER_MS)

enum {
	SAMPLES_PER_TAKE = 16384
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

static void finish_write(struct job *job)
{
	struct archive *archive = (struct archive *)job;
	archive->is_writing = false;
	if (archive->write_error < 0 && archive->write_error != archive->reported_error)
		log_error(archive->write_error, "cannot write the history");
	else if (!archive->write_error && archive->reported_error)
		log_message("the history is being written again");
	archive->reported_error = archive->write_error;
}

int archive_open(struct archive *archive, const struct settings *settings, uint32_t n_cpus,
		 int notify_fd)
{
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
	archive->n_cpus = n_cpus;
	return archive->writer && archive->live.profile ? 0 : log_error(-ENOMEM, "cannot start");
}

void archive_configure(struct archive *archive, const struct settings *settings)
{
	struct history_limits limits = limits_of(settings);
	history_set_limits(archive->history, &limits);
}

static void end_span(struct archive *archive)
{
	const struct moment *start = &archive->span_start, *end = &archive->last;
	struct profile_span span = { .start_ns = start->wall_ns,
				     .end_ns = MAX(end->wall_ns, start->wall_ns),
				     .kept = end->kept - start->kept,
				     .idle = end->idle - start->idle,
				     .lost = end->lost - start->lost,
				     .n_cpus = archive->n_cpus };
	if (end->monotonic_ns == start->monotonic_ns ||
	    ARRAY_PUSH(&archive->live.profile->spans, span) == 0)
		archive->span_start = *end;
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
}

void archive_take(struct archive *archive)
{
	take(archive, false);
}

void archive_advance(struct archive *archive, const struct moment *now)
{
	jobs_finish(job_pool_collect(archive->writer));
	if (!archive->last.monotonic_ns) {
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
	if (is_due || archive->live.profile->samples.n >= SAMPLES_PER_TAKE) {
		take(archive, false);
		archive->next_write_ns = now->monotonic_ns + WRITE_INTERVAL_NS;
		if (!archive->is_writing)
			job_pool_submit(archive->writer, &archive->write_job);
		archive->is_writing = true;
	}
}

int archive_finish(struct archive *archive)
{
	job_pool_free(TAKE(archive->writer));
	take(archive, true);
	run_write(&archive->write_job);
	finish_write(&archive->write_job);
	return archive->write_error;
}
