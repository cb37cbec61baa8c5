/* The text of `perf script`, which the Firefox Profiler, FlameScope and speedscope read. */
#include <inttypes.h>

#include "analysis/functions/function_set.h"
#include "analysis/summary.h"
#include "format/writers.h"

enum {
	/* Most readers count records and ignore their period, so a sum is repeated, up to here. */
	MAX_REPEATED_SAMPLES = 10000000,
};

/* Readers split at spaces, and take '#' for the start of a comment. */
static char *make_word(const char *raw)
{
	char *word = text_clean(*raw ? raw : UNKNOWN_NAME, TEXT_LINE);
	for (char *c = word; c && *c; c++)
		if (*c == ' ' || (*c == '#' && c == word))
			*c = '_';
	return word;
}

struct frame_lines {
	const struct function_set *functions;
	char **by_frame; /* NULL until needed */
};

static char *make_frame_line(const struct profile *profile, const struct function_set *functions,
			     uint32_t id)
{
	const struct profile_frame *frame = &profile->frames.items[id];
	const char *path = frame_path(profile, frame);
	if (frame->kind == FRAME_INLINED)
		path = "inlined";
	else if (frame->kind == FRAME_KERNEL)
		path = "[kernel.kallsyms]";
	else if (frame->kind == FRAME_JIT)
		path = "[JIT]";
	else if (frame->kind == FRAME_INTERPRETED)
		path = "";
	CLEANUP(free)
	char *raw = function_name_of_frame(functions, profile, SIDE_MAIN, id, NAME_UNDER_PROGRAM);
	CLEANUP(free) char *name = raw ? text_clean(raw, TEXT_LINE) : NULL;
	CLEANUP(free) char *file = make_word(path);
	char *line;
	if (!name || !file ||
	    asprintf(&line, "\t%16" PRIx64 " %s (%s)\n", frame->address, name, file) < 0)
		return NULL;
	return line;
}

static int write_stack(FILE *out, const struct profile *profile, uint32_t stack,
		       struct frame_lines lines)
{
	do {
		uint32_t frame = profile->nodes.items[stack].frame;
		if (!lines.by_frame[frame])
			lines.by_frame[frame] = make_frame_line(profile, lines.functions, frame);
		if (!lines.by_frame[frame])
			return -ENOMEM;
		fputs_unlocked(lines.by_frame[frame], out);
	} while ((stack = profile->nodes.items[stack].parent));
	fputc('\n', out);
	return 0;
}

static int write_sample(FILE *out, const struct profile *profile,
			const struct profile_sample *sample, uint32_t n_records,
			struct frame_lines lines)
{
	const struct profile_labels *labels = &profile->labels.items[sample->labels];
	const char *name = sampled_event(profile);
	/* perf knows only threads, and its comm is the thread's own. */
	CLEANUP(free)
	char *comm = make_word(profile_string(profile, labels->thread ?: labels->comm));
	CLEANUP(free) char *event = make_word(strcmp(name, EVENT_CPU) == 0 ? "cpu-clock" : name);
	int err = comm && event ? 0 : -ENOMEM;
	for (uint32_t i = 0; err == 0 && i < n_records; i++) {
		fprintf(out, "%s  %" PRIu32 "/%" PRIu32, comm, labels->pid,
			labels->tid ?: labels->pid);
		if (sample->cpu != CPU_UNKNOWN)
			fprintf(out, " [%03u]", sample->cpu);
		fprintf(out, " %" PRId64 ".%06" PRId64 ": %10" PRIu64 " %s:\n",
			(int64_t)(sample->time_ns / NS_PER_S),
			(int64_t)(sample->time_ns % NS_PER_S / NS_PER_US),
			sample->weight / n_records + (i < sample->weight % n_records), event);
		err = write_stack(out, profile, sample->stack, lines);
	}
	return err;
}

static int compare_times(const void *left, const void *right)
{
	const struct profile_sample *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns);
}

int write_perf_script(const struct profile *profile, UNUSED const struct format_options *options,
		      FILE *out)
{
	size_t n = profile->samples.n;
	if (!n)
		return 0;
	CLEANUP(free) struct profile_sample *samples = calloc(n, sizeof(*samples));
	CLEANUP(free) char **lines = calloc(profile->frames.n, sizeof(*lines));
	CLEANUP(function_set_free) struct function_set *functions = NULL;
	struct summary summary;
	if (!samples || !lines || summarize(profile, &summary) < 0 ||
	    function_set_new(profile, NULL, &functions) < 0)
		return -ENOMEM;
	memcpy(samples, profile->samples.items, n * sizeof(*samples));
	qsort(samples, n, sizeof(*samples), compare_times);

	int err = 0;
	bool repeats = summary.count <= MAX_REPEATED_SAMPLES;
	for (size_t i = 0; err == 0 && i < n && !ferror(out); i++)
		err = write_sample(out, profile, &samples[i],
				   repeats ? MAX(samples[i].count, 1) : 1,
				   (struct frame_lines){ functions, lines });
	for (size_t i = 0; i < profile->frames.n; i++)
		free(lines[i]);
	return err;
}
