/*
 * The store, fed from a real recording. history.sh makes the recordings and runs all of it.
 *
 *	history cost RECORDING DIRECTORY	time and memory to store and roll up its samples
 *	history generate RECORDING DIRECTORY	14 days of a busy host, up to the last full hour
 *	history query DIRECTORY			time to answer hours and days
 */
#include "store/history.h"

#include <malloc.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "history_host.h"
#include "profile/codec/codec.h"
#include "store/part.h"
#include "store/recording.h"

enum {
	RATE_HZ = 99,
	N_DAYS = 14,
	SECONDS_PER_SYNC = 10,
	/* The last hours are fed sample by sample: more than retention keeps exact. */
	FED_HOURS = 8,
	/* Before them only summaries would remain, so those of a few fed hours are repeated. */
	MODEL_HOURS = 2,
	/* And no more of the minutes' summaries than retention has room for. */
	HOURS_WITH_MINUTES = 72,
	N_QUERIES = 24,
};

static const struct history_limits limits = { .max_age_ns = N_DAYS * NS_PER_DAY, .max_bytes = GIB };

/* Plays the daemon's part. */
struct feeder {
	struct profile *source;
	struct history *history;
	struct importer importer; /* into the live profile */
	int64_t take_ns, sync_ns, slowest_sync_ns;
};

static void start_segment(struct feeder *feeder)
{
	profile_free(feeder->importer.target);
	feeder->importer.target = profile_new();
	importer_forget(&feeder->importer);
	CHECK(feeder->importer.target ? importer_follow(&feeder->importer, feeder->source)
				      : -ENOMEM);
}

static struct feeder feeder_open(const char *recording, const char *directory)
{
	struct feeder feeder = { .importer = { .keep_addresses = true, .keep_threads = true } };
	CHECK(recording_query(recording, &SELECTOR_EXACT, &feeder.source));
	if (!feeder.source->samples.n)
		errx(1, "%s has no samples", recording);
	CHECK(history_open(directory, &limits, &feeder.history));
	start_segment(&feeder);
	return feeder;
}

static void feeder_close(struct feeder *feeder)
{
	history_close(feeder->history);
	profile_free(feeder->source);
	profile_free(feeder->importer.target);
	importer_release(&feeder->importer);
}

static uint32_t own_labels(struct feeder *feeder, uint32_t id)
{
	return CHECK(import_labels(&feeder->importer, feeder->source->labels.items[id]));
}

/* Its stack is the recording's, and its labels are the live profile's. */
static void add_sample(struct feeder *feeder, struct profile_sample sample, uint64_t period_ns)
{
	struct importer *importer = &feeder->importer;
	sample.stack = CHECK(import_stack(importer, sample.stack));
	sample.event =
		CHECK(profile_add_event(importer->target, EVENT_CPU, UNIT_CPU_NS, period_ns));
	CHECK(ARRAY_PUSH(&importer->target->samples, sample));
}

static void end_second(struct feeder *feeder, int64_t now_ns, bool last)
{
	struct profile *live = feeder->importer.target;
	struct profile_span span = { now_ns - NS_PER_S, now_ns, .n_cpus = N_CPUS };
	span.events = CHECK(profile_add_string(live, HOST_EVENTS));
	ARRAY_FOR_EACH(sample, &live->samples)
		span.kept += sample->cpu == CPU_UNKNOWN ? 0 : sample->count;
	CHECK(ARRAY_PUSH(&live->spans, span));

	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	last |= history_segment_full(feeder->history, live, now_ns);
	CHECK(history_take(feeder->history, live, last));
	int64_t taken_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	feeder->take_ns += taken_ns - start_ns;
	if (now_ns / NS_PER_S % SECONDS_PER_SYNC == 0) {
		CHECK(history_sync(feeder->history, now_ns));
		int64_t sync_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - taken_ns;
		feeder->sync_ns += sync_ns;
		feeder->slowest_sync_ns = MAX(feeder->slowest_sync_ns, sync_ns);
	}
	if (last)
		start_segment(feeder);
}

static double status_mib(const char *field)
{
	CLEANUP(fclose) FILE *status = fopen("/proc/self/status", "re");
	char line[256];
	while (status && fgets(line, sizeof(line), status))
		if (strncmp(line, field, strlen(field)) == 0)
			return strtod(line + strlen(field), NULL) / KIB;
	errx(1, "/proc/self/status has no %s", field);
}

/* Makes the peak of resident memory start from the present, and returns that. */
static double reset_peak_mib(void)
{
	malloc_trim(0);
	FILE *file = fopen("/proc/self/clear_refs", "we");
	if (!file || fputs("5", file) < 0 || fclose(file) < 0)
		err(1, "/proc/self/clear_refs");
	return status_mib("VmRSS:");
}

static void print_costs(const struct feeder *feeder, double n, double before_mib)
{
	printf("take: %.0f ns a sample\n", (double)feeder->take_ns / n);
	printf("write and roll up: %.0f ns a sample, at most %.0f ms at once\n",
	       (double)feeder->sync_ns / n, (double)feeder->slowest_sync_ns / NS_PER_MS);
	printf("peak memory, with the live profile: %.1f MiB\n", status_mib("VmHWM:") - before_mib);
}

static double distinct_share(const struct profile *profile)
{
	CLEANUP(free) bool *seen = calloc(profile->nodes.n, sizeof(*seen));
	size_t n = 0;
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (seen && !seen[sample->stack])
			n += seen[sample->stack] = true;
	return (double)n / (double)profile->samples.n;
}

static void measure_cost(const char *recording, const char *directory)
{
	struct feeder feeder = feeder_open(recording, directory);
	const struct profile *source = feeder.source;
	double n = (double)source->samples.n, before_mib = reset_peak_mib();
	int64_t now_ns = source->start_ns - source->start_ns % NS_PER_S + NS_PER_S;
	ARRAY_FOR_EACH(sample, &source->samples) {
		for (; sample->time_ns >= now_ns; now_ns += NS_PER_S)
			end_second(&feeder, now_ns, false);
		sample->labels = own_labels(&feeder, sample->labels);
		add_sample(&feeder, *sample, source->events.items[sample->event].period);
	}
	end_second(&feeder, now_ns, true);
	for (int i = 1; i <= 2 * SECONDS_PER_SYNC; i++)
		end_second(&feeder, now_ns + NS_PER_HOUR + i * NS_PER_S, true);

	printf("%.0f samples, %.0f%% with a stack of their own\n", n, 100 * distinct_share(source));
	struct stat file;
	CHECK(stat(recording, &file) < 0 ? -errno : 0);
	printf("on disk before roll-up: %.1f bytes a sample\n", (double)file.st_size / n);
	print_costs(&feeder, n, before_mib);
	feeder_close(&feeder);
}

/* Gives new build IDs and pids, so that to use @profile again repeats no stack. */
static void redeploy(struct profile *profile, int64_t number)
{
	for (size_t id = 1; id < profile->files.n; id++) {
		const char *old = profile_string(profile, profile->files.items[id].build_id);
		char new[41];
		snprintf(new, sizeof(new), "%040zx",
			 (size_t)hash_u64(hash_record(old, strlen(old)) + number));
		profile->files.items[id].build_id = CHECK(profile_add_string(profile, new));
	}
	uint32_t shift = hash_u64(number) % 4000000;
	ARRAY_FOR_EACH(labels, &profile->labels) {
		/* Or each copy of a level would be added to the others. */
		if (labels->flags & LABELS_LEVEL)
			continue;
		labels->pid = labels->pid ? 1 + (labels->pid + shift) % 4000000 : 0;
		labels->tid = labels->tid ? 1 + (labels->tid + shift) % 4000000 : 0;
	}
}

/* Each CPU plays its own stretch of the recording, as processes of its own. */
static void add_second(struct feeder *feeder, int64_t second)
{
	const int64_t period_ns = NS_PER_S / RATE_HZ;
	struct profile *live = feeder->importer.target;
	size_t n = feeder->source->samples.n;
	struct {
		uint32_t source, live;
	} last[N_CPUS] = { 0 };
	for (int64_t tick = second * RATE_HZ; tick < (second + 1) * RATE_HZ; tick++) {
		for (int cpu = 0; cpu < N_CPUS; cpu++) {
			struct profile_sample sample =
				feeder->source->samples.items[(tick + n / N_CPUS * cpu) % n];
			if (last[cpu].source != sample.labels) {
				uint32_t id = own_labels(feeder, sample.labels);
				struct profile_labels labels = in_unit(live, live->labels.items[id],
								       unit_on_cpu(second, cpu));
				labels.tid = labels.pid += cpu;
				last[cpu].source = sample.labels;
				last[cpu].live = CHECK(profile_add_labels(live, &labels));
			}
			sample.labels = last[cpu].live;
			sample.time_ns = second * NS_PER_S + tick % RATE_HZ * period_ns +
					 cpu * period_ns / N_CPUS + hash_u64(tick + cpu) % 20000;
			sample.cpu = cpu;
			sample.weight = period_ns;
			add_sample(feeder, sample, period_ns);
		}
	}
	add_defaults(&feeder->importer, second);
}

static void feed_hours(struct feeder *feeder, int64_t end_ns, int n_hours)
{
	int64_t end = end_ns / NS_PER_S;
	int64_t seconds_per_round = MAX(feeder->source->samples.n / N_CPUS / RATE_HZ, 1);
	for (int64_t second = end - n_hours * 3600; second < end; second++) {
		if (second % seconds_per_round == 0) {
			redeploy(feeder->source, second);
			importer_forget(&feeder->importer);
			CHECK(importer_follow(&feeder->importer, feeder->source));
		}
		add_second(feeder, second);
		end_second(feeder, (second + 1) * NS_PER_S, second + 1 == end);
	}
}

static struct profile *shifted_summary(sqlite3 *model, int64_t id, int64_t shift_ns)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	struct profile *summary = NULL;
	CHECK(sql_prepare(model, SQL("SELECT data FROM summaries WHERE part = ?", id), &row));
	CHECK(sql_step(row));
	const void *bytes = sqlite3_column_blob(row, 0);
	CHECK(profile_decode(bytes, sqlite3_column_bytes(row, 0), &summary));
	redeploy(summary, shift_ns);
	summary->start_ns += shift_ns;
	summary->end_ns += shift_ns;
	ARRAY_FOR_EACH(sample, &summary->samples)
		sample->time_ns += shift_ns;
	ARRAY_FOR_EACH(span, &summary->spans) {
		span->start_ns += shift_ns;
		span->end_ns += shift_ns;
	}
	return summary;
}

/* Copies the summaries below @parent, down to @level, and returns the copies of its children. */
static part_array copy_summaries(sqlite3 *model, sqlite3 *db, int64_t parent, int level,
				 int64_t shift_ns)
{
	part_array parts = { 0 };
	CHECK(parts_load(model, SQL(SELECT_PARTS "WHERE parent = ? AND level >= ?", parent, level),
			 &parts));
	ARRAY_FOR_EACH(part, &parts) {
		part_array children = copy_summaries(model, db, part->id, level, shift_ns);
		CLEANUP(profile_free)
		struct profile *summary = shifted_summary(model, part->id, shift_ns);
		byte_array bytes;
		CHECK(block_encode(summary, true, &bytes, &part->extent));
		CHECK(sql_end(db, sql_begin(db) ?: store_summary(db, part, &bytes, &children)));
		ARRAY_RELEASE(&bytes);
		part->id = sqlite3_last_insert_rowid(db);
		ARRAY_RELEASE(&children);
	}
	return parts;
}

/* Fills the days up to @end_ns, which is on the hour, with summaries. */
static void generate_old_days(const char *recording, const char *directory, int64_t end_ns)
{
	struct feeder feeder = feeder_open(recording, directory);
	feed_hours(&feeder, end_ns, MODEL_HOURS);
	for (int i = 0; i < MODEL_HOURS + 1; i++)
		CHECK(history_sync(feeder.history, end_ns));
	feeder_close(&feeder);

	char path[PATH_MAX], model_path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/" HISTORY_FILE, directory);
	snprintf(model_path, sizeof(model_path), "%s/model.db", directory);
	CLEANUP(sqlite3_close) sqlite3 *model = NULL;
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	CHECK(rename(path, model_path) < 0 ? -errno : 0);
	CHECK(database_open(model_path, DATABASE_WRITER, &model));
	CHECK(database_open(path, DATABASE_WRITER, &db));
	for (int ago = N_DAYS * 24 - FED_HOURS; ago >= 0; ago -= MODEL_HOURS) {
		int level = ago < HOURS_WITH_MINUTES ? LEVEL_MINUTE : LEVEL_TEN_MINUTES;
		part_array hours = copy_summaries(model, db, 0, level, -ago * NS_PER_HOUR);
		ARRAY_RELEASE(&hours);
	}
	sqlite3_close(TAKE(model));
	unlink(model_path);
}

static void print_levels(const char *directory, int64_t end_ns)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/" HISTORY_FILE, directory);
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	CHECK(database_open(path, DATABASE_READER, &db));
	for (int level = 0; level < N_LEVELS; level++) {
		int64_t oldest_ns;
		CHECK(sql_get(db, SQL("SELECT min(start_ns) FROM parts WHERE level = ?", level),
			      &oldest_ns));
		printf("level %d reaches back %.1f hours\n", level,
		       (double)(end_ns - oldest_ns) / NS_PER_HOUR);
	}
}

static void generate(const char *recording, const char *directory)
{
	int64_t end_ns = clock_ns(CLOCK_REALTIME) / NS_PER_HOUR * NS_PER_HOUR;
	generate_old_days(recording, directory, end_ns - FED_HOURS * NS_PER_HOUR);

	struct feeder feeder = feeder_open(recording, directory);
	double before_mib = reset_peak_mib(), n = FED_HOURS * 3600.0 * N_CPUS * RATE_HZ;
	feed_hours(&feeder, end_ns, FED_HOURS);
	struct history_status status;
	history_get_status(feeder.history, &status);
	printf("%.1f days in %.0f MiB\n", (double)(end_ns - status.oldest_ns) / NS_PER_DAY,
	       (double)status.bytes / MIB);
	print_costs(&feeder, n, before_mib);
	feeder_close(&feeder);
	print_levels(directory, end_ns);
}

static int compare_times(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;
	return (*a > *b) - (*a < *b);
}

/* To the bytes for the socket. The ranges crowd towards the end, where there is most to read. */
static void time_queries(struct history *history, struct time_range all, const char *name,
			 int64_t length_ns, struct selector selector)
{
	int64_t times_ns[N_QUERIES], room_ns = all.end_ns - all.start_ns - length_ns;
	size_t most_bytes = 0;
	for (int i = 0; i < N_QUERIES; i++, room_ns = room_ns / 10 * 7) {
		selector.until_ns = all.end_ns - room_ns;
		selector.since_ns = selector.until_ns - length_ns;
		CLEANUP(profile_free) struct profile *answer = NULL;
		CLEANUP(free) void *bytes = NULL;
		size_t size;
		int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
		CHECK(history_query(history, &selector, INT64_MAX, &answer));
		CHECK(profile_encode(answer, &bytes, &size));
		times_ns[i] = clock_ns(CLOCK_MONOTONIC) - start_ns;
		most_bytes = MAX(most_bytes, profile_bytes(answer));
	}
	qsort(times_ns, N_QUERIES, sizeof(*times_ns), compare_times);
	int64_t median_ns = times_ns[N_QUERIES / 2];
	printf("%-28s median %5.3f s, worst %5.3f s, answer at most %3.0f MiB\n", name,
	       (double)median_ns / NS_PER_S, (double)times_ns[N_QUERIES - 1] / NS_PER_S,
	       (double)most_bytes / MIB);
}

static void measure_queries(const char *directory)
{
	CLEANUP(history_close) struct history *history = NULL;
	CLEANUP(profile_free) struct profile *totals = NULL;
	CHECK(history_open(directory, &limits, &history));
	struct selector ever = { .until_ns = INT64_MAX, .event = EVENT_CPU, .no_stacks = true };
	CHECK(history_query(history, &ever, INT64_MAX, &totals));
	struct time_range all = { totals->start_ns, totals->end_ns };
	if (all.end_ns - all.start_ns < 7 * NS_PER_DAY)
		errx(1, "%s holds less than a week", directory);

	struct selector stacks = { .event = EVENT_CPU, .detail = DETAIL_ADDRESSES };
	struct selector timeline = { .event = EVENT_CPU,
				     .no_stacks = true,
				     .step_ns = NS_PER_MINUTE };
	time_queries(history, all, "5 minutes", 5 * NS_PER_MINUTE, stacks);
	time_queries(history, all, "an hour", NS_PER_HOUR, stacks);
	time_queries(history, all, "a day", NS_PER_DAY, stacks);
	time_queries(history, all, "an hour's totals by minute", NS_PER_HOUR, timeline);
	timeline.step_ns = 20 * NS_PER_MINUTE;
	time_queries(history, all, "a day's totals by 20 minutes", NS_PER_DAY, timeline);
}

int main(int argc, char **argv)
{
	if (argc == 4 && strcmp(argv[1], "cost") == 0)
		measure_cost(argv[2], argv[3]);
	else if (argc == 4 && strcmp(argv[1], "generate") == 0)
		generate(argv[2], argv[3]);
	else if (argc == 3 && strcmp(argv[1], "query") == 0)
		measure_queries(argv[2]);
	else
		errx(2,
		     "usage: history cost|generate RECORDING DIRECTORY, or history query DIRECTORY");
	return 0;
}
