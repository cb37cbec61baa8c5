/*
 * A sample is a heading, and then its frames up to a blank line. Between them perf may print
 * nearly anything, so a line that is neither is skipped, and counted.
 */
#include "format/perf/read.h"

#include "base/clock.h"
#include "format/folded/line.h"
#include "format/perf/events.h"
#include "format/perf/stack.h"
#include "format/text/units.h"
#include "profile/selector.h"

enum {
	/* How far into a file its first sample is sought, not counting comments. */
	MAX_LINES_SURVEYED = 200,
};

/* Earlier times are no dates: no machine has been up for 30 years. */
#define MIN_DATE_NS (30 * 365 * NS_PER_DAY)

/* What -F has left of the headings. Zeroed, it has left enough. */
struct layout {
	bool is_terse; /* so little that none is sure */
	bool has_no_times;
};

struct perf_reader {
	struct input *input;
	struct perf_events events;
	struct layout layout;
	int64_t epoch_ns; /* what makes a date of perf's time, or 0 */
	uint64_t n_lost;
	size_t line_number;
	size_t n_skipped;
	size_t first_skipped;

	/* The short lines that were skipped last, which may be the start of a thread's name. */
	char stray[MAX_COMM_LENGTH + sizeof(" \n")];
	size_t stray_length;
	size_t n_stray_lines;

	bool has_sample; /* which still takes frames */
	bool has_call_graph;
	struct profile_sample sample;
	perf_stack stack;
};

struct perf_reader *perf_reader_new(struct input *input)
{
	input->profile = profile_new();
	input->hides_cuts = true;
	struct perf_reader *reader = input->profile ? calloc(1, sizeof(*reader)) : NULL;
	if (reader)
		reader->input = input;
	return reader;
}

void perf_reader_free(struct perf_reader *reader)
{
	perf_events_release(&reader->events);
	ARRAY_RELEASE(&reader->stack);
	free(reader);
}

static int end_sample(struct perf_reader *reader)
{
	if (!reader->has_sample)
		return 0;
	int stack = perf_stack_intern(&reader->stack, reader->input->profile);
	if (stack < 0)
		return stack;
	reader->sample.stack = stack;
	reader->has_sample = reader->has_call_graph = false;
	reader->stack.n = 0;
	return input_add_sample(reader->input, reader->sample,
				&reader->events.list.items[reader->sample.event - 1].weight);
}

/* Forgets the oldest stray lines, until they and @n_more bytes are at most @size. */
static void make_stray_room(struct perf_reader *reader, size_t n_more, size_t size)
{
	while (reader->stray_length && reader->stray_length + n_more > size) {
		const char *end = memchr(reader->stray, '\n', reader->stray_length);
		size_t n_gone = end ? (size_t)(end + 1 - reader->stray) : reader->stray_length;
		reader->stray_length -= n_gone;
		memmove(reader->stray, reader->stray + n_gone, reader->stray_length);
		reader->n_stray_lines--;
	}
}

/* perf prints a newline in a thread's name as it is. */
static int add_comm(struct perf_reader *reader, struct text_span comm)
{
	make_stray_room(reader, span_length(comm), MAX_COMM_LENGTH);
	if (reader->stray_length) {
		char *end = mempcpy(reader->stray + reader->stray_length, comm.start,
				    span_length(comm));
		comm = (struct text_span){ reader->stray, end };
		reader->n_skipped -= reader->n_stray_lines;
	}
	return string_table_add(&reader->input->profile->strings, comm.start, span_length(comm));
}

static int begin_sample(struct perf_reader *reader, const struct perf_heading *heading)
{
	struct profile *profile = reader->input->profile;
	int event = perf_events_count(&reader->events, heading);
	if (event == -E2BIG)
		return error_set(&reader->input->problem, -EFBIG, "it has more than %d events",
				 MAX_PERF_EVENTS);
	int comm = add_comm(reader, heading->comm);
	if (event < 0 || comm < 0)
		return -ENOMEM;
	bool is_level = reader->events.list.items[event].unit == UNIT_HELD_BYTES;
	/* perf has only the thread's name, so that stands for the process's too. */
	struct profile_labels labels = {
		.pid = heading->pid,
		.tid = heading->tid,
		.comm = comm,
		.thread = comm,
		.flags = is_level ? LABELS_LEVEL : 0,
	};
	int id = profile_add_labels(profile, &labels);
	if (id < 0)
		return id;
	reader->has_sample = true;
	reader->sample = (struct profile_sample){ .time_ns = heading->time_ns,
						  .weight = heading->period,
						  .count = !is_level || heading->period,
						  .labels = id,
						  .event = event + 1,
						  .cpu = heading->cpu };
	if (heading->time_ns != NO_TIME)
		reader->sample.time_ns =
			MIN(MAX(heading->time_ns + reader->epoch_ns, 0), MAX_TIME_NS - 1);
	struct text_span frame = find_perf_frame(heading->rest);
	return span_length(frame) ? perf_stack_add(&reader->stack, profile, frame) : 0;
}

/* "PERF_RECORD_LOST lost 12", from --show-lost-events. The other records say nothing new. */
static void read_record(struct perf_reader *reader, struct text_span rest)
{
	uint64_t n;
	if (span_is(take_word(&rest), "PERF_RECORD_LOST") && span_is(take_word(&rest), "lost") &&
	    word_to_number(take_word(&rest), 10, &n))
		reader->n_lost += MIN(n, MAX_INPUT_WEIGHT - reader->n_lost);
}

static int read_heading(struct perf_reader *reader, const struct perf_heading *heading)
{
	int err = end_sample(reader);
	if (err < 0 || !(heading->fields & FIELD_RECORD))
		return err ?: begin_sample(reader, heading);
	read_record(reader, heading->rest);
	return MIN(add_comm(reader, heading->comm), 0);
}

/* "# reference time: DATE = 1700000000.5 (TOD) = 355.25 (monotonic)", from --header. */
static void read_comment(struct perf_reader *reader, struct text_span line)
{
	const char *equals = span_find(line, " = ");
	if (!span_starts_with(line, "# reference time: ") || !equals)
		return;
	struct text_span rest = { equals + strlen(" = "), line.end };
	int64_t date_ns, clock_ns;
	if (perf_seconds_parse(take_word(&rest), &date_ns) && span_is(take_word(&rest), "(TOD)") &&
	    span_is(take_word(&rest), "=") && perf_seconds_parse(take_word(&rest), &clock_ns))
		reader->epoch_ns = date_ns - clock_ns;
}

static void skip_line(struct perf_reader *reader, struct text_span line)
{
	if (!reader->n_skipped++)
		reader->first_skipped = reader->line_number;
	line.start = trim_blanks(line).start;
	make_stray_room(reader, span_length(line) + 1, sizeof(reader->stray));
	if (span_length(line) >= sizeof(reader->stray))
		return;
	reader->n_stray_lines = reader->stray_length ? reader->n_stray_lines + 1 : 1;
	*(char *)mempcpy(reader->stray + reader->stray_length, line.start, span_length(line)) =
		'\n';
	reader->stray_length += span_length(line) + 1;
}

static int read_frame(struct perf_reader *reader, struct text_span line)
{
	struct perf_heading none;
	if (!reader->has_sample && reader->layout.is_terse &&
	    perf_heading_parse(span_of(""), false, &none)) {
		while (reader->stray_length &&
		       isspace((uint8_t)reader->stray[reader->stray_length - 1]))
			reader->stray_length--;
		int err = begin_sample(reader, &none);
		if (err < 0)
			return err;
	}
	if (!reader->has_sample) {
		skip_line(reader, line);
		return 0;
	}
	/* What the heading seemed to have was an address of data. */
	if (!reader->has_call_graph)
		reader->stack.n = 0;
	reader->has_call_graph = true;
	if (reader->stack.n == MAX_INPUT_DEPTH)
		return error_set(&reader->input->problem, -EFBIG,
				 "the stack at line %zu has more than %d frames",
				 reader->line_number, MAX_INPUT_DEPTH);
	return perf_stack_add(&reader->stack, reader->input->profile, line);
}

/* The lines of -F srcline and srccode, and the registers or branches that follow a call graph. */
static bool is_about_last_frame(const struct perf_reader *reader, struct text_span line)
{
	return span_starts_with(line, "|") ||
	       (reader->stack.n && span_starts_with(line, reader->has_call_graph ? " " : "  ") &&
		!span_starts_with(line, "   "));
}

/* As in text that was pasted. */
static bool is_frame_without_tab(const struct perf_reader *reader, struct text_span line)
{
	struct perf_heading heading;
	bool takes_frames = reader->has_sample ? reader->has_call_graph || !reader->stack.n
					       : reader->layout.is_terse && reader->stray_length;
	return takes_frames && find_perf_frame(line).start == line.start &&
	       !(perf_heading_parse(line, true, &heading) && perf_heading_is_sure(&heading));
}

/* A name alone may be the first line of one, so it is a heading only once a frame follows. */
static bool is_heading(const struct perf_reader *reader, struct text_span line,
		       struct perf_heading *ret)
{
	return perf_heading_parse(line, !reader->layout.has_no_times, ret) &&
	       (perf_heading_is_sure(ret) ||
		(reader->layout.is_terse && !span_starts_with(line, "# ") &&
		 (ret->fields || span_length(find_perf_frame(ret->rest)))));
}

static int read_line(struct perf_reader *reader, struct text_span line)
{
	struct perf_heading heading;
	int err = 0;
	if (!span_length(trim_blanks(line))) {
		/* A tracepoint's fields may end in a newline. */
		err = reader->has_call_graph || reader->layout.is_terse ? end_sample(reader) : 0;
	} else if (is_perf_frame(line) || is_frame_without_tab(reader, line)) {
		err = read_frame(reader, line);
	} else if (is_heading(reader, line, &heading)) {
		err = read_heading(reader, &heading);
	} else if (*line.start == '#') {
		read_comment(reader, line);
	} else if (reader->has_sample && !reader->stack.n && span_length(find_perf_frame(line))) {
		/* A tracepoint's fields had a newline. */
		err = perf_stack_add(&reader->stack, reader->input->profile, find_perf_frame(line));
	} else if (!is_about_last_frame(reader, line)) {
		skip_line(reader, line);
		return 0;
	} else if (reader->stack.n && span_ends_with(trim_blanks(line), " (inlined)")) {
		reader->stack.items[reader->stack.n - 1].frame.kind = FRAME_INLINED;
	}
	reader->stray_length = 0;
	return err;
}

int perf_reader_add(struct perf_reader *reader, const char *text, size_t size)
{
	int err = 0;
	for (struct text_span rest = { text, text + size }; err == 0 && rest.start < rest.end;) {
		struct text_span line = take_line(&rest);
		line.end = memchr(line.start, '\0', span_length(line)) ?: line.end;
		reader->line_number++;
		err = read_line(reader, line);
	}
	return err;
}

/* The text does not tell when perf began and ended, so its first and last samples do. */
static int add_span(struct perf_reader *reader)
{
	struct profile *profile = reader->input->profile;
	struct profile_span span = { .start_ns = MAX_TIME_NS,
				     .kept = profile->samples.n,
				     .lost = reader->n_lost };
	int64_t last_ns = 0;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		if (sample->time_ns == NO_TIME)
			continue;
		bool is_cpu = profile->events.items[sample->event].unit == UNIT_CPU_NS;
		int64_t length_ns = (int64_t)MAX(is_cpu ? sample->weight : 0, NS_PER_US);
		last_ns = MAX(last_ns, sample->time_ns);
		span.start_ns = MIN(span.start_ns, sample->time_ns);
		span.end_ns = MAX(span.end_ns, MIN(sample->time_ns + length_ns, MAX_TIME_NS));
	}
	/* As the sums of `perf record --off-cpu`, which come last. */
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (sample->time_ns == NO_TIME)
			sample->time_ns = last_ns;
	reader->input->has_times = span.end_ns > 0;
	return reader->input->has_times ? ARRAY_PUSH(&profile->spans, span) : 0;
}

static void add_notes(const struct perf_reader *reader)
{
	struct input *input = reader->input;
	if (input->has_times && input->profile->spans.items->start_ns < MIN_DATE_NS)
		notes_add(
			&input->notes,
			"These times count from boot, so -S and -U take @SECONDS; 'perf record -k mono' keeps the date.");
	if (!input->has_times && reader->n_lost)
		notes_add(&input->notes, "perf lost %s more samples.",
			  count_text(reader->n_lost).text);
	if (reader->n_skipped)
		notes_add(&input->notes,
			  "Lines that are part of no sample were skipped: %s, from line %zu on.",
			  count_text(reader->n_skipped).text, reader->first_skipped);
}

int perf_reader_finish(struct perf_reader *reader)
{
	int err = end_sample(reader);
	if (err == 0 && !reader->input->profile->samples.n)
		return error_set(&reader->input->problem, -ENODATA, "perf took no samples");
	err = err ?: perf_events_finish(&reader->events, reader->input) ?: add_span(reader);
	if (err == 0)
		add_notes(reader);
	return err;
}

/* A process may have a name that looks like a heading. */
static bool is_folded_stack(struct text_span line)
{
	line = trim_blanks(line);
	return span_find(line, ";") && take_last_number(&line, &(struct decimal){ 0 });
}

/* Returns whether @rest is perf's. An odd name can make one heading seem sure, so they vote. */
static bool survey(struct text_span rest, struct layout *ret)
{
	size_t n_sure = 0, n_timed = 0, n_terse = 0;
	bool has_header = false, is_in_sample = false;
	for (size_t n = 0; n < MAX_LINES_SURVEYED && rest.start < rest.end;) {
		struct text_span line = take_line(&rest);
		struct perf_heading heading;
		has_header |= span_starts_with(line, "# perf version :");
		n += !span_starts_with(line, "#");
		if (!span_length(trim_blanks(line)) || is_folded_stack(line)) {
			is_in_sample = false;
		} else if (is_perf_frame(line)) {
			n_terse += !is_in_sample && starts_with_padded_address(line);
			is_in_sample = true;
		} else if (perf_heading_parse(line, true, &heading)) {
			bool is_sure = perf_heading_is_sure(&heading);
			n_sure += is_sure;
			n_timed += !!(heading.fields & FIELD_TIME);
			n_terse += !is_sure && (!is_in_sample || span_length(heading.comm)) &&
				   starts_with_padded_address(heading.rest) &&
				   !take_last_number(&line, &(struct decimal){ 0 });
			is_in_sample |= is_sure && !span_length(find_perf_frame(heading.rest));
		}
	}
	*ret = (struct layout){ .is_terse = n_terse > n_sure,
				.has_no_times = 2 * n_timed < n_sure + n_terse };
	return has_header || n_sure || n_terse;
}

int input_read_perf_script(const void *bytes, size_t size, struct input *ret)
{
	struct layout layout;
	if (!size || !survey((struct text_span){ bytes, (const char *)bytes + size }, &layout))
		return -EMEDIUMTYPE;
	CLEANUP(perf_reader_free) struct perf_reader *reader = perf_reader_new(ret);
	if (!reader)
		return -ENOMEM;
	reader->layout = layout;
	return perf_reader_add(reader, bytes, size) ?: perf_reader_finish(reader);
}
