/* profctl stats: how good each process's stacks are. */
#include "analysis/sample_groups.h"
#include "profctl/cli/message.h"
#include "profctl/print/rows.h"

struct stats_options {
	struct listing listing;
	struct key_list by;
};

static const struct flag flags[] = {
	{ 0, "by", "LABELS", "what a row is (default: pid,comm)", flag_keys,
	  offsetof(struct stats_options, by) },
	LIMIT_FLAG(struct stats_options, "at most N rows, or 'all' (default: 20)"),
	JSON_FLAG(struct stats_options),
	{ 0 },
};

static const struct command_help help = {
	"Shows, for each process, how many stacks are complete, how deep they are, how their\n"
	"frames were unwound, why the others were cut, and why any lack the names of interpreted\n"
	"or compiled code.\n"
	"Labels: " STANDARD_KEYS ".",
	"  profctl stats\n"
	"  profctl stats --by comm -S -1h\n",
};

static const char *const method_names[N_FRAME_METHODS] = {
	[METHOD_RULE] = "rule",	      [METHOD_GENERAL_RULE] = "general-rule",
	[METHOD_TRACKER] = "tracker", [METHOD_GO_TABLE] = "go-table",
	[METHOD_CODE] = "code",	      [METHOD_FRAME_POINTER] = "frame-pointer",
};

/* The samples of one row. */
struct quality {
	uint32_t group;
	uint64_t samples;
	uint64_t truncated;
	uint64_t unnamed;
	uint64_t frames;
	uint64_t by_method[N_FRAME_METHODS];
	json_t *by_reason;
	uint64_t by_gap[N_FRAME_GAPS + 1];
};

static int count_reason(struct quality *quality, const char *raw, uint64_t count)
{
	CLEANUP(free) char *reason = text_clean(*raw ? raw : "unknown", TEXT_UNICODE);
	if (!quality->by_reason)
		quality->by_reason = json_object();
	count += json_integer_value(json_object_get(quality->by_reason, reason));
	return json_object_set_new(quality->by_reason, reason, json_integer(count));
}

static int count_sample(struct quality *quality, const struct profile *profile,
			const struct profile_sample *sample)
{
	quality->samples += sample->count;
	uint32_t gaps_seen = 1 << GAP_NONE;
	for (uint32_t id = sample->stack; id; id = profile->nodes.items[id].parent) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->nodes.items[id].frame];
		if (frame->kind == FRAME_TRUNCATED) {
			quality->truncated += sample->count;
			return count_reason(quality, profile_string(profile, frame->source),
					    sample->count);
		}
		if (id == sample->stack && frame->flags & FRAME_UNNAMED)
			quality->unnamed += sample->count;
		quality->frames += sample->count;
		quality->by_method[frame->method] += sample->count;
		unsigned gap = MIN(frame_gap(frame), N_FRAME_GAPS);
		quality->by_gap[gap] += gaps_seen >> gap & 1 ? 0 : sample->count;
		gaps_seen |= 1U << gap;
	}
	return 0;
}

static int compare_qualities(const void *left, const void *right)
{
	const struct quality *a = left, *b = right;
	return descending(a->samples, b->samples) ?: descending(b->group, a->group);
}

static int set_count(json_t *counts, const char *key, uint64_t count)
{
	return count ? json_object_set_new(counts, key, json_integer(count)) : 0;
}

static json_t *quality_json(const struct quality *quality, const struct sample_groups *groups)
{
	json_auto_t *by_method = json_object(), *by_gap = json_object();
	int err = 0;
	for (size_t i = METHOD_NONE + 1; i < N_FRAME_METHODS; i++)
		err |= set_count(by_method, method_names[i], quality->by_method[i]);
	for (size_t i = 0; i < ARRAY_SIZE(quality->by_gap); i++)
		err |= set_count(by_gap, frame_gap_name(i), quality->by_gap[i]);
	if (err)
		return NULL;
	uint64_t complete = quality->samples - quality->truncated;
	return json_pack("{so sI sI sf sf sf sO so sO}", "labels",
			 group_labels_json(groups, quality->group), "samples",
			 (json_int_t)quality->samples, "complete", (json_int_t)complete,
			 "complete_share", share_of(complete, quality->samples), "unnamed_share",
			 share_of(quality->unnamed, quality->samples), "mean_depth",
			 share_of(quality->frames, quality->samples), "frames_by_method", by_method,
			 "truncated_by_reason", json_incref(quality->by_reason) ?: json_object(),
			 "native_by_reason", by_gap);
}

static int make_rows(const struct profile *profile, const struct sample_groups *groups,
		     size_t limit, json_t *rows)
{
	size_t n = groups->values.n;
	CLEANUP(free) struct quality *qualities = calloc(n + 1, sizeof(*qualities));
	if (!qualities)
		return FAIL_NO_MEMORY();

	int status = 0;
	for (size_t i = 0; status == 0 && i < profile->samples.n; i++) {
		struct quality *quality = &qualities[groups->of_sample[i]];
		quality->group = groups->of_sample[i];
		if (count_sample(quality, profile, &profile->samples.items[i]) < 0)
			status = FAIL_NO_MEMORY();
	}
	qsort(qualities, n, sizeof(*qualities), compare_qualities);
	for (size_t i = 0; i < n; i++) {
		if (status == 0 && i < limit)
			status = add_row(rows, quality_json(&qualities[i], groups));
		json_decref(qualities[i].by_reason);
	}
	return status;
}

static int print_stats(const struct stats_options *options, const struct selection *selection,
		       const struct answer *answer)
{
	CLEANUP(sample_groups_release) struct sample_groups groups = { .keys = &options->by };
	json_auto_t *rows = json_array();
	int status = group_samples(&groups, answer->profile);
	if (status == 0)
		status = make_rows(answer->profile, &groups, options->listing.limit, rows);
	if (status)
		return status;
	if (options->listing.json)
		return print_json(listing_json(selection, answer, rows, groups.values.n));

	struct table table = { 0 };
	add_label_columns(&table, &options->by);
	table_add_column(&table, "samples", "samples", CELL_COUNT);
	table_add_column(&table, "complete_share", "complete", CELL_SHARE);
	table_add_column(&table, "mean_depth", "depth", CELL_DECIMAL);
	table_add_column(&table, "frames_by_method", "unwound by", CELL_BREAKDOWN);
	table_add_column(&table, "truncated_by_reason", "cut because", CELL_BREAKDOWN);
	size_t i;
	const json_t *row;
	bool has_gaps = false;
	json_array_foreach(rows, i, row)
		has_gaps |= json_object_size(json_object_get(row, "native_by_reason")) > 0;
	if (has_gaps)
		table_add_column(&table, "native_by_reason", "only native because", CELL_BREAKDOWN);
	print_table(&table, rows, groups.values.n);
	return 0;
}

int verb_stats(const struct global_options *global, int argc, char **argv)
{
	struct stats_options options = {
		.listing.limit = 20,
		.by = { .items = { "pid", "comm" }, .n = 2 },
	};
	struct question question = { .keys = &options.by, .stacks = STACKS_AS_TAKEN };
	CLEANUP(selection_release) struct selection selection = selection_new(global);
	CLEANUP(answer_release) struct answer answer = { 0 };
	int status = parse_selection(argc, argv, &help, flags, &options, &selection);
	if (status == 0)
		status = report_begin(&selection, question, &answer);
	return status ? status : print_stats(&options, &selection, &answer);
}
