#include "fleet/clickhouse/result.h"

#include "base/clock.h"
#include "fleet/clickhouse/conditions.h"
#include "fleet/clickhouse/event_bits.h"
#include "fleet/host_identity.h"
#include "profile/merge.h"

#define MAX_ANSWER_BYTES (2 * GIB)
/* Far more than any fleet takes, yet quick to deal out in 32-bit counts. */
#define MAX_COUNT (1ULL << 44)

static void id_table_release(struct id_table *table)
{
	INTERNED_RELEASE(&table->ids);
	ARRAY_RELEASE(&table->local);
}

void result_release_cleanup(struct result *result)
{
	profile_free(result->profile);
	ARRAY_RELEASE(&result->sums);
	id_table_release(&result->stacks);
	id_table_release(&result->frames);
}

int place_of(struct id_table *table, uint64_t id)
{
	int index = id ? INTERN(&table->ids, &id) : 0;
	if (index < 0 || id_map_extend(&table->local, table->ids.n + 1) < 0)
		return -ENOMEM;
	return id ? index + 1 : 0;
}

bool question_keeps(const struct fleet_question *question, const char *key)
{
	for (size_t i = 0; i < question->n_keys; i++)
		if (strcmp(question->keys[i], key) == 0)
			return true;
	return question->all_labels;
}

bool is_free_form(const char *key)
{
	return !find_label_field(label_columns, key) && strcmp(key, HOST_LABEL) != 0;
}

/* Hosts with windows of other lengths overlap, and no moment may count twice. */
static int add_span(struct profile *profile, const struct profile_span *span)
{
	size_t n = profile->spans.n;
	if (!n || span->start_ns >= profile->spans.items[n - 1].end_ns)
		return ARRAY_PUSH(&profile->spans, *span);
	struct profile_span *last = &profile->spans.items[n - 1];
	last->end_ns = MAX(last->end_ns, span->end_ns);
	last->kept += span->kept;
	last->idle += span->idle;
	last->lost += span->lost;
	last->n_cpus = MAX(last->n_cpus, span->n_cpus);
	return 0;
}

int result_read_windows(struct result *result, struct reader rows)
{
	result->profile = profile_new();
	result->extent = RANGE_NONE;
	if (!result->profile)
		return -ENOMEM;
	while (reader_left(&rows)) {
		struct profile_span span = { .start_ns =
						     (int64_t)reader_uint(&rows, 4) * NS_PER_S };
		int64_t length_ns = (int64_t)reader_uint(&rows, 2) * NS_PER_S;
		uint64_t sampled_ns = reader_uint(&rows, 8);
		span.end_ns = span.start_ns + (int64_t)MIN(sampled_ns, (uint64_t)length_ns);
		span.n_cpus = reader_uint(&rows, 4);
		span.kept = reader_uint(&rows, 8);
		span.idle = reader_uint(&rows, 8);
		span.lost = reader_uint(&rows, 8);
		result->profile->losses |= reader_uint(&rows, 4) & FLEET_LOSSES;
		if (rows.failed || !length_ns)
			return -EBADMSG;
		result->extent = range_union(
			result->extent,
			(struct time_range){ span.start_ns, span.start_ns + length_ns });
		if (add_span(result->profile, &span) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int read_string(struct profile *profile, struct reader *rows)
{
	struct sized_string string = read_sized_string(rows);
	return string_table_add(&profile->strings, string.text, string.length);
}

static int compare_labels(const void *left, const void *right)
{
	const struct label_line *a = left, *b = right;
	return memcmp(a->key.text, b->key.text, MIN(a->key.length, b->key.length))
		       ?: COMPARE(a->key.length, b->key.length);
}

typedef ARRAY(struct label_line) label_lines;

static int add_line(label_lines *lines, struct sized_string key, struct sized_string value)
{
	return value.length ? ARRAY_PUSH(lines, (struct label_line){ key, value }) : 0;
}

static int read_lines(const struct fleet_question *question, struct reader *rows,
		      label_lines *lines)
{
	int err = 0;
	if (question_keeps(question, HOST_LABEL))
		err = add_line(lines, sized(HOST_LABEL), read_sized_string(rows));
	if (question->all_labels) {
		for (uint64_t n = reader_uleb(rows) / 2; err == 0 && n && !rows->failed; n--) {
			struct sized_string key = read_sized_string(rows);
			err = add_line(lines, key, read_sized_string(rows));
		}
		return err;
	}
	for (size_t i = 0; err == 0 && i < question->n_keys; i++) {
		const char *key = question->keys[i];
		if (is_free_form(key))
			err = add_line(lines, sized(key), read_sized_string(rows));
	}
	return err;
}

static int read_extra(struct result *result, struct reader *rows)
{
	CLEANUP(array) label_lines lines = { 0 };
	CLEANUP(buffer_release) struct buffer text = { 0 };
	text.failed = read_lines(result->question, rows, &lines) < 0;
	ARRAY_SORT(&lines, compare_labels);
	ARRAY_FOR_EACH(line, &lines) {
		put_raw(&text, "\n", line != lines.items);
		put_raw(&text, line->key.text, line->key.length);
		put_raw(&text, "=", 1);
		put_raw(&text, line->value.text, line->value.length);
	}
	return string_table_add_buffer(&result->profile->strings, &text);
}

static int read_labels(struct result *result, struct reader *rows)
{
	struct profile_labels labels = { 0 };
	for (const struct label_field *column = label_columns; column->name; column++) {
		if (!question_keeps(result->question, column->name))
			continue;
		int64_t value = column->is_number ? (int64_t)reader_uint(rows, 4)
						  : read_string(result->profile, rows);
		if (value < 0)
			return -ENOMEM;
		*label_field_of(&labels, column) = value;
	}
	int extra = read_extra(result, rows);
	labels.extra = extra;
	labels.flags = labels.pid ? 0 : LABELS_POOLED;
	return extra < 0 ? extra : profile_add_labels(result->profile, &labels);
}

static int read_event(struct profile *profile, struct reader *rows)
{
	struct sized_string string = read_sized_string(rows);
	CLEANUP(free) char *name = strndup(string.text, string.length);
	uint64_t unit = reader_uint(rows, 1), period = reader_uint(rows, 8);
	if (unit >= N_EVENT_UNITS)
		return -EBADMSG;
	return name ? profile_add_event(profile, name, unit, period) : -ENOMEM;
}

int result_read_sums(struct result *result, struct reader rows)
{
	const struct selector *selector = result->question->selector;
	while (reader_left(&rows)) {
		struct result_sum sum = { .range = result->extent };
		int event = read_event(result->profile, &rows), labels = read_labels(result, &rows);
		if (selector->step_ns > 0) {
			sum.range.start_ns = reader_int(&rows, 8);
			sum.range.end_ns = reader_int(&rows, 8);
		}
		int stack =
			selector->no_stacks ? 0 : place_of(&result->stacks, reader_uint(&rows, 8));
		int leaf =
			selector->no_stacks ? 0 : place_of(&result->frames, reader_uint(&rows, 8));
		sum.count = reader_uint(&rows, 8);
		sum.weight = reader_uint(&rows, 8);
		if (event < 0 || labels < 0 || stack < 0 || leaf < 0)
			return event < 0 ? event : -ENOMEM;
		/* A window may have arrived since the extent was read, and may end after it. */
		sum.range = range_intersection(sum.range, result->extent);
		if (rows.failed || range_is_empty(sum.range) || sum.count > MAX_COUNT)
			return -EBADMSG;
		sum.event = event;
		sum.labels = labels;
		sum.stack = stack;
		sum.leaf = leaf;
		if (ARRAY_PUSH(&result->sums, sum) < 0)
			return -ENOMEM;
	}
	return 0;
}

int result_note_frames(struct result *result, struct reader rows)
{
	while (reader_left(&rows)) {
		reader_uint(&rows, 8);
		for (uint64_t n = reader_uleb(&rows); n && !rows.failed; n--)
			if (place_of(&result->frames, reader_uint(&rows, 8)) < 0)
				return -ENOMEM;
	}
	return rows.failed ? -EBADMSG : 0;
}

int result_read_frames(struct result *result, struct reader rows)
{
	struct profile *profile = result->profile;
	while (reader_left(&rows)) {
		int place = place_of(&result->frames, reader_uint(&rows, 8));
		struct profile_frame frame = { .kind = reader_uint(&rows, 1) };
		frame.flags = reader_uint(&rows, 4);
		int name = read_string(profile, &rows), path = read_string(profile, &rows);
		int source = read_string(profile, &rows);
		if (rows.failed || frame.kind >= N_FRAME_KINDS)
			return -EBADMSG;
		int file = INTERN(&profile->files, &(struct profile_file){ .path = MAX(path, 0) });
		frame.name = name;
		frame.file = file;
		frame.source = source;
		int id = (place | name | path | source | file) < 0
				 ? -ENOMEM
				 : profile_add_frame(profile, &frame);
		if (id < 0)
			return id;
		result->frames.local.items[place] = id;
	}
	return 0;
}

int result_read_stacks(struct result *result, struct reader rows)
{
	while (reader_left(&rows)) {
		int place = place_of(&result->stacks, reader_uint(&rows, 8)), node = 0;
		for (uint64_t n = reader_uleb(&rows); n && !rows.failed && node >= 0; n--) {
			int frame = place_of(&result->frames, reader_uint(&rows, 8));
			node = frame < 0 ? frame
					 : profile_add_node(result->profile, node,
							    result->frames.local.items[frame]);
		}
		if (place < 0 || node < 0)
			return -ENOMEM;
		result->stacks.local.items[place] = node;
	}
	return rows.failed ? -EBADMSG : 0;
}

static int stack_of(struct result *result, const struct result_sum *sum)
{
	struct profile *profile = result->profile;
	if (sum->stack && result->stacks.local.items[sum->stack])
		return (int)result->stacks.local.items[sum->stack];
	if (sum->stack) {
		int frame = profile_add_truncation(profile, "missing-in-clickhouse");
		return frame < 0 ? frame : profile_add_node(profile, 0, frame);
	}
	if (!sum->leaf)
		return 0;
	profile->losses |= PROFILE_FOLDED_STACKS;
	int frame = profile_add_folded_frame(profile);
	int root = frame < 0 ? frame : profile_add_node(profile, 0, frame);
	return root < 0 ? root
			: profile_add_node(profile, root, result->frames.local.items[sum->leaf]);
}

static int merge_sum(struct result *result, struct merger *merger, struct result_sum sum)
{
	struct profile *profile = result->profile;
	bool is_level = profile->events.items[sum.event].unit == UNIT_HELD_BYTES;
	int stack = stack_of(result, &sum), err = MIN(stack, 0);
	while (err == 0 && sum.count) {
		struct profile_sample sample = { .time_ns = sum.range.start_ns,
						 .count = MIN(sum.count, UINT32_MAX),
						 .stack = stack,
						 .labels = sum.labels,
						 .event = sum.event,
						 .cpu = CPU_UNKNOWN };
		sample.weight = (unsigned __int128)sum.weight * sample.count / sum.count;
		sum.count -= sample.count;
		sum.weight -= sample.weight;
		profile->samples.n = 0;
		err = ARRAY_PUSH(&profile->samples, sample)
			      ?: merger_add(merger, profile,
					    &(struct merge_part){ .range = sum.range,
								  .is_window = !is_level });
	}
	return err;
}

static uint32_t losses_of(const struct result *result, struct time_range range)
{
	const struct selector *selector = result->question->selector;
	uint32_t losses = result->profile->losses;
	if (selector->no_stacks && !has_patterns(&result->question->patterns))
		losses &= ~PROFILE_FOLDED_STACKS;
	if (!question_keeps(result->question, "pid") && !selector_names_pids(selector))
		losses &= ~PROFILE_POOLED_PROCESSES;
	if (range.start_ns < selector->since_ns || range.end_ns > selector->until_ns)
		losses |= PROFILE_WIDENED;
	if (selector->detail & DETAIL_ADDRESSES)
		losses |= PROFILE_NO_ADDRESSES;
	return losses | (selector->detail & DETAIL_THREADS ? PROFILE_NO_THREADS : 0);
}

int result_finish(struct result *result, struct profile **ret)
{
	const struct selector *asked = result->question->selector;
	const struct selector steps = { .since_ns = asked->since_ns,
					.step_ns = asked->step_ns,
					.event = asked->event,
					.detail = selector_names_arguments(asked) ? DETAIL_ARGUMENTS
										  : 0 };
	CLEANUP(merger_free) struct merger *merger = merger_new(&steps);
	if (!merger)
		return -ENOMEM;
	merger_set_limit(merger, MAX_ANSWER_BYTES);
	int err = merger_add(merger, result->profile, &(struct merge_part){ .range = RANGE_ALL });
	result->profile->spans.n = 0;
	for (size_t i = 0; err == 0 && i < result->sums.n; i++)
		err = merge_sum(result, merger, result->sums.items[i]);
	if (err < 0)
		return err;

	struct time_range range = range_union(
		result->extent, (struct time_range){ asked->since_ns, asked->until_ns });
	*ret = merger_finish(merger, range);
	(*ret)->losses = ((*ret)->losses & PROFILE_SPREAD_TIMES) | losses_of(result, range);
	return 0;
}
