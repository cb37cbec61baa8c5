/*
 * Writes a recording whose every sample is known, from lines on stdin. Times are epoch seconds.
 *
 *	span|START|END|IDLE|LOST[|EVENT%0aEVENT...]
 *	START|END|COUNT|KEY=VALUE KEY=VALUE...|ROOT;...;LEAF
 *
 * COUNT samples are spaced evenly. Keys are labels, "event", or "period" in ns (default: 10 ms).
 * A frame is NAME[@FILE], after "k:" if in the kernel, "u:" if unnamed or "t:" if it is the reason
 * for a truncation; "i:", "j:" and "p:" mean inlined, JIT and interpreted, with FILE as the source.
 * The event "off-cpu" is time, "heap-alloc" bytes and "heap-live" a level. A measure with no cgroup
 * is the machine's. %XX stands for any byte.
 */
#include <err.h>
#include <math.h>

#include "base/clock.h"
#include "profile/measures.h"
#include "store/recording.h"

static uint32_t must(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", strerror(-result));
	return result;
}

static char *unescape(char *text)
{
	char *out = text;
	for (const char *in = text; *in; in++, out++) {
		*out = *in;
		if (*in == '%' && in[1] && in[2]) {
			*out = (char)strtol((char[]){ in[1], in[2], '\0' }, NULL, 16);
			in += 2;
		}
	}
	*out = '\0';
	return text;
}

static char *next_field(char **line)
{
	if (!*line)
		errx(EXIT_FAILURE, "a line has too few fields");
	return strsep(line, "|");
}

static int64_t next_number(char **line)
{
	return strtoll(next_field(line), NULL, 10);
}

static int64_t next_time(char **line)
{
	char *fraction;
	int64_t seconds = strtoll(next_field(line), &fraction, 10);
	return seconds * NS_PER_S + llround(strtod(fraction, NULL) * NS_PER_S);
}

static uint32_t add_frame(struct profile *profile, char *text)
{
	if (strncmp(text, "t:", 2) == 0)
		return must(profile_add_truncation(profile, text + 2));
	struct profile_frame frame = { .method = METHOD_RULE };
	if (strncmp(text, "k:", 2) == 0)
		frame = (struct profile_frame){ .kind = FRAME_KERNEL };
	if (strncmp(text, "i:", 2) == 0)
		frame.kind = FRAME_INLINED;
	if (strncmp(text, "j:", 2) == 0)
		frame.kind = FRAME_JIT;
	if (strncmp(text, "p:", 2) == 0)
		frame.kind = FRAME_INTERPRETED;
	if (strncmp(text, "u:", 2) == 0)
		frame.flags = FRAME_UNNAMED;
	if (frame.kind || frame.flags)
		text += 2;
	frame.name = must(profile_add_string(profile, unescape(strsep(&text, "@"))));
	if (frame.kind > FRAME_KERNEL && text)
		frame.source = must(profile_add_string(profile, unescape(TAKE(text))));
	const char *usual_file = frame.kind == FRAME_KERNEL ? "[kernel]" : "/opt/app/server";
	frame.file = must(profile_add_file(profile, text ? unescape(text) : usual_file, ""));
	return must(profile_add_frame(profile, &frame));
}

static void read_labels(struct profile *profile, char *text, struct profile_sample *sample)
{
	struct profile_labels labels = { 0 };
	const struct {
		const char *key;
		uint32_t *field;
		bool is_number;
	} keys[] = {
		{ "pid", &labels.pid, true },
		{ "tid", &labels.tid, true },
		{ "uid", &labels.uid, true },
		{ "comm", &labels.comm, false },
		{ "thread", &labels.thread, false },
		{ "cgroup", &labels.cgroup, false },
		{ "unit", &labels.unit, false },
		{ "container", &labels.container, false },
		{ "container_name", &labels.container_name, false },
		{ "pod", &labels.pod, false },
		{ "namespace", &labels.namespace, false },
		{ "program", &labels.program, false },
		{ "parent", &labels.parent, false },
	};
	const char *event = EVENT_CPU;
	for (char *pair; (pair = strtok_r(text, " ", &text));) {
		size_t length = strcspn(unescape(pair), "="), i = 0;
		const char *value = pair + length + 1;
		while (i < ARRAY_SIZE(keys) &&
		       (strncmp(keys[i].key, pair, length) != 0 || keys[i].key[length]))
			i++;
		if (i < ARRAY_SIZE(keys))
			*keys[i].field = keys[i].is_number
						 ? strtoul(value, NULL, 10)
						 : must(profile_add_string(profile, value));
		else if (strncmp(pair, "cpu=", length + 1) == 0)
			sample->cpu = strtoul(value, NULL, 10);
		else if (strncmp(pair, "period=", length + 1) == 0)
			sample->weight = strtoul(value, NULL, 10);
		else if (strncmp(pair, "event=", length + 1) == 0)
			event = value;
		else
			labels.extra = must(profile_add_string(profile, pair));
	}
	enum event_unit unit = strcmp(event, EVENT_CPU) == 0 ? UNIT_CPU_NS : UNIT_COUNT;
	if (strcmp(event, "off-cpu") == 0)
		unit = UNIT_WAIT_NS;
	if (strcmp(event, "heap-alloc") == 0)
		unit = UNIT_BYTES;
	if (strcmp(event, EVENT_HEAP_LIVE) == 0)
		unit = UNIT_HELD_BYTES;
	const struct measure *measure = measure_find(event);
	if (measure) {
		unit = measure->unit;
		labels.flags = LABELS_MEASURE | (labels.cgroup ? 0 : LABELS_MACHINE);
	}
	labels.flags |= unit == UNIT_HELD_BYTES ? LABELS_LEVEL : 0;
	sample->event = must(profile_add_event(profile, event, unit, sample->weight));
	sample->labels = must(profile_add_labels(profile, &labels));
}

static void add_samples(struct profile *profile, char *line)
{
	int64_t start_ns = next_time(&line);
	int64_t length_ns = next_time(&line) - start_ns;
	int64_t count = next_number(&line);
	struct profile_sample sample = { .count = 1, .weight = 10 * NS_PER_MS };
	read_labels(profile, next_field(&line), &sample);
	char *frames = next_field(&line);
	for (char *frame; (frame = strtok_r(frames, ";", &frames));)
		sample.stack =
			must(profile_add_node(profile, sample.stack, add_frame(profile, frame)));

	for (int64_t i = 0; i < count; i++) {
		sample.time_ns = start_ns + (int64_t)((__int128)length_ns * i / count);
		must(ARRAY_PUSH(&profile->samples, sample));
		ARRAY_FOR_EACH(span, &profile->spans)
			span->kept += !sample_is_measured(profile, &sample) &&
				      span->start_ns <= sample.time_ns &&
				      sample.time_ns < span->end_ns;
	}
}

static void add_span(struct profile *profile, char *line)
{
	struct profile_span span = { .n_cpus = 4 };
	span.start_ns = next_time(&line);
	span.end_ns = next_time(&line);
	span.idle = next_number(&line);
	span.lost = next_number(&line);
	span.events = line ? must(profile_add_string(profile, unescape(line))) : 0;
	must(ARRAY_PUSH(&profile->spans, span));
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(EXIT_FAILURE, "usage: make-recording FILE <LINES");
	CLEANUP(profile_free) struct profile *profile = profile_new();
	CLEANUP(free) char *line = NULL;
	must(profile ? 0 : -ENOMEM);
	for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
		line[strcspn(line, "\n")] = '\0';
		if (strncmp(line, "span|", strlen("span|")) == 0)
			add_span(profile, line + strlen("span|"));
		else
			add_samples(profile, line);
	}
	must(recording_write(profile, argv[1]));
	return EXIT_SUCCESS;
}
