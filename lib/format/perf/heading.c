#include "format/perf/heading.h"

#include "base/clock.h"
#include "profile/selector.h"

/* With the space before them. Where no time stands between, only this tells an id from a period. */
enum {
	MIN_ID_COLUMNS = 6,
	MIN_PERIOD_COLUMNS = 11,
};

enum {
	NS_DIGITS = 9,
};

bool perf_seconds_parse(struct text_span word, int64_t *ret_ns)
{
	const char *point = memchr(word.start, '.', span_length(word));
	uint64_t seconds = 0, fraction = 0;
	if (!point || word.end - point > NS_DIGITS + 1 ||
	    !word_to_number((struct text_span){ word.start, point }, 10, &seconds) ||
	    !word_to_number((struct text_span){ point + 1, word.end }, 10, &fraction))
		return false;
	for (ptrdiff_t n_digits = word.end - point - 1; n_digits < NS_DIGITS; n_digits++)
		fraction *= 10;
	*ret_ns = seconds < MAX_TIME_NS / NS_PER_S ? (int64_t)(seconds * NS_PER_S + fraction)
						   : NO_TIME;
	return true;
}

/* A thread that is being torn down has the id -1. */
static bool parse_id(struct text_span word, uint32_t *ret)
{
	uint64_t id = 0;
	if (!span_is(word, "-1") && (!word_to_number(word, 10, &id) || id > UINT32_MAX))
		return false;
	*ret = id;
	return true;
}

/* Each take_*() takes its field off the heading's rest if it is there, and else changes nothing. */
static void take_cpu(struct perf_heading *heading)
{
	struct text_span rest = heading->rest, word = take_word(&rest);
	if (!span_starts_with(word, "[") || !span_ends_with(word, "]"))
		return;
	uint64_t cpu = CPU_UNKNOWN;
	if (!span_is(word, "[-01]") &&
	    !word_to_number((struct text_span){ word.start + 1, word.end - 1 }, 10, &cpu))
		return;
	heading->cpu = MIN(cpu, CPU_UNKNOWN);
	heading->fields |= FIELD_CPU;
	heading->rest = rest;
}

/* With the fields misc and tod, which come before it. */
static void take_time(struct perf_heading *heading)
{
	struct text_span rest = heading->rest, word = take_word(&rest);
	if (heading->fields && span_is_made_of(word, "KUHGgMESp"))
		word = take_word(&rest);
	if (span_length(word) == strlen("2000-01-01") && word.start[4] == '-' &&
	    span_is_made_of(word, "0123456789-")) {
		take_word(&rest);
		word = take_word(&rest);
	}
	if (!span_ends_with(word, ":") ||
	    !perf_seconds_parse((struct text_span){ word.start, word.end - 1 }, &heading->time_ns))
		return;
	heading->fields |= FIELD_TIME;
	heading->rest = rest;
}

static void take_ids(struct perf_heading *heading)
{
	struct perf_heading next = *heading;
	struct text_span word = take_word(&next.rest);
	const char *slash = memchr(word.start, '/', span_length(word));
	ptrdiff_t n_columns = word.end - heading->rest.start + !span_length(heading->comm);
	if (!parse_id((struct text_span){ word.start, slash ?: word.end }, &next.pid) ||
	    !parse_id((struct text_span){ slash ? slash + 1 : word.start, word.end }, &next.tid))
		return;
	next.fields |= FIELD_IDS;
	struct perf_heading after = next;
	take_cpu(&after);
	take_time(&after);
	if (slash || after.fields != next.fields ||
	    (n_columns >= MIN_ID_COLUMNS && n_columns < MIN_PERIOD_COLUMNS))
		*heading = next;
}

static void take_event(struct perf_heading *heading)
{
	struct text_span rest = heading->rest, word = take_word(&rest);
	if (span_starts_with(word, "PERF_RECORD_")) {
		heading->fields |= FIELD_RECORD;
	} else if (span_ends_with(word, ":") && !span_is_made_of(word, "0123456789.:")) {
		heading->event = (struct text_span){ word.start, word.end - 1 };
		heading->fields |= FIELD_EVENT;
		heading->rest = rest;
	}
}

static void take_period(struct perf_heading *heading)
{
	struct perf_heading next = *heading;
	struct text_span word = take_word(&next.rest);
	ptrdiff_t n_columns = word.end - heading->rest.start + !span_length(heading->comm);
	if (!word_to_number(word, 10, &next.period) ||
	    (n_columns < MIN_PERIOD_COLUMNS && !(heading->fields & FIELD_TIME)))
		return;
	next.fields |= FIELD_PERIOD;
	struct perf_heading after = next;
	take_event(&after);
	/* An address may have only digits too. */
	if (after.fields & FIELD_EVENT || !starts_with_padded_address(heading->rest))
		*heading = next;
}

static struct perf_heading read_fields(struct text_span comm, struct text_span rest)
{
	struct perf_heading heading = {
		.cpu = CPU_UNKNOWN,
		.time_ns = NO_TIME,
		.period = 1,
		.comm = comm,
		.event = span_of(""),
		.rest = rest,
	};
	take_ids(&heading);
	take_cpu(&heading);
	take_time(&heading);
	take_period(&heading);
	take_event(&heading);
	return heading;
}

bool perf_heading_is_sure(const struct perf_heading *heading)
{
	const uint32_t untimed = FIELD_IDS | FIELD_EVENT;
	return heading->fields & (FIELD_TIME | FIELD_RECORD) ||
	       (heading->fields & untimed) == untimed;
}

static bool may_be_heading(const struct perf_heading *heading)
{
	struct text_span rest = heading->rest;
	return heading->fields & FIELD_EVENT || starts_with_padded_address(rest) ||
	       !span_length(take_word(&rest));
}

/* Fields that a name only seems to have end before the real ones do. */
static int compare_readings(const struct perf_heading *a, const struct perf_heading *b)
{
	return COMPARE(perf_heading_is_sure(a), perf_heading_is_sure(b))
		       ?: COMPARE(a->rest.start, b->rest.start)
		       ?: __builtin_popcount(a->fields) - __builtin_popcount(b->fields);
}

/* Tries each word as the last of the thread's name. */
bool perf_heading_parse(struct text_span line, bool may_have_time, struct perf_heading *ret)
{
	bool is_found = false, is_past_address = false;
	struct text_span comm = { line.start, line.start };
	for (size_t n_words = 0;; n_words++) {
		struct perf_heading reading = read_fields(comm, line);
		bool fits = perf_heading_is_sure(&reading) ||
			    (!is_past_address && span_length(comm) <= MAX_COMM_LENGTH &&
			     may_be_heading(&reading));
		if (fits && (may_have_time || !(reading.fields & FIELD_TIME)) &&
		    (!is_found || compare_readings(&reading, ret) >= 0)) {
			*ret = reading;
			is_found = true;
		}
		is_past_address |= starts_with_padded_address(line);
		struct text_span word = take_word(&line);
		comm = (struct text_span){ n_words ? comm.start : word.start, word.end };
		/* profd's own export may have a longer name, but then of one word. */
		if (!span_length(word) || (n_words && span_length(comm) > MAX_COMM_LENGTH))
			return is_found;
	}
}
