#include "profctl/record/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "query/memory_file.h"
#include "store/history.h"
#include "store/recording.h"

static bool is_stdout(const char *path)
{
	return strcmp(path, "-") == 0;
}

/* A device, a pipe or a link is to be written through, not replaced. */
static bool is_written_through(const char *path)
{
	struct stat info;
	return is_stdout(path) || (lstat(path, &info) == 0 && !S_ISREG(info.st_mode));
}

static int check_path(const char *path)
{
	struct stat info;
	if (stat(path, &info) == 0 && S_ISDIR(info.st_mode))
		return -EISDIR;
	if (is_written_through(path))
		return access(path, W_OK) == 0 || errno == ENOENT ? 0 : -errno;

	CLEANUP(free) char *draft = NULL;
	if (asprintf(&draft, "%s.XXXXXX", path) < 0)
		return -ENOMEM;
	CLEANUP(close) int fd = mkostemp(draft, O_CLOEXEC);
	return fd < 0 || unlink(draft) < 0 ? -errno : 0;
}

int record_output_check(const char *path)
{
	if (is_stdout(path) && isatty(STDOUT_FILENO))
		return FAIL_USAGE(
			"a recording is not for a terminal; name a file, as in -o out.profd");
	int err = is_stdout(path) ? 0 : check_path(path);
	return err < 0 ? FAIL("cannot write %s: %s", path, strerror(-err)) : 0;
}

static int copy_file(const char *from, const char *to)
{
	CLEANUP(fclose) FILE *in = fopen(from, "re");
	if (!in)
		return -errno;
	CLEANUP(fclose)
	FILE *out = is_stdout(to) ? fdopen(dup(STDOUT_FILENO), "w") : fopen(to, "we");
	return out ? copy_stream(in, out, SIZE_MAX) : -errno;
}

static void tell_of_event(const struct profile *profile, const struct event_spec *spec)
{
	const char *name = spec->source == SOURCE_HEAP ? EVENT_HEAP_ALLOC : spec->name;
	uint64_t weight = 0;
	enum event_unit unit = UNIT_COUNT;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		const struct profile_event *event = &profile->events.items[sample->event];
		if (strcmp(profile_string(profile, event->name), name) != 0)
			continue;
		weight += sample->weight;
		unit = event->unit;
	}
	if (weight)
		print_note("it has %s of %s; add -e %s%s to see that",
			   weight_text(weight, unit).text, name, name,
			   spec->source == SOURCE_HEAP ? " or -e " EVENT_HEAP_LIVE : "");
	else
		print_note("it has nothing of %s", name);
}

/* Reading the file back is also the proof that it is whole. */
static int read_back(const char *file, const char *path, const struct event_list *events)
{
	struct selector selector = SELECTOR_ALL;
	selector.no_stacks = true;
	CLEANUP(profile_free) struct profile *profile = NULL;
	int err = recording_query(file, &selector, &profile);
	if (err < 0)
		return err;

	uint64_t kept = 0, lost = 0;
	ARRAY_FOR_EACH(span, &profile->spans) {
		kept += span->kept;
		lost += span->lost;
	}
	print_note("wrote %s: %" PRIu64 " samples, %" PRIu64 " lost; %s%s",
		   is_stdout(path) ? "to standard output" : path, kept, lost,
		   kept ? "see profctl top -i " : "record for longer, or raise -F",
		   kept ? path : "");
	for (size_t i = 1; i < events->n; i++)
		tell_of_event(profile, &events->items[i]);
	return 0;
}

/* The worker of a profd that was killed holds the history for a moment longer. */
static int finish_history(const char *directory, const char *file)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + 10 * NS_PER_S;
	int err;
	while ((err = recording_from_history(directory, file)) == -EBUSY &&
	       clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		usleep(10000);
	return err;
}

int record_output_save(const char *path, struct private_daemon *daemon,
		       const struct event_list *events)
{
	char rescue[PATH_MAX];
	snprintf(rescue, sizeof(rescue), "%s/recording.profd", daemon->directory);
	const char *file = is_written_through(path) ? rescue : path;

	int err = finish_history(daemon->directory, file);
	bool finished = err >= 0;
	if (finished && file == rescue)
		err = copy_file(rescue, path);
	if (err >= 0)
		err = read_back(file, path, events);
	if (err >= 0)
		return 0;

	if (!finished && recording_from_history(daemon->directory, rescue) < 0)
		snprintf(rescue, sizeof(rescue), "%s/" HISTORY_FILE, daemon->directory);
	const char *name = is_stdout(path) ? "to standard output" : path;
	if (access(rescue, F_OK) < 0)
		return FAIL("cannot write %s: %s", name, strerror(-err));
	free(TAKE(daemon->directory));
	return FAIL("cannot write %s: %s; the samples are kept in %s", name, strerror(-err),
		    rescue);
}
