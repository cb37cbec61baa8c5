/* profctl stats: how good each process's stacks are. */
#include "analysis/stack_quality.h"
#include "profctl/cli/message.h"
#include "profctl/print/rows.h"

struct stats_options {
	struct row_options rows;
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
	"Labels: " KEYS_HELP ".",
	"  profctl stats\n"
	"  profctl stats --by comm -S -1h\n",
};

static const char *const method_names[N_FRAME_METHODS] = {
	[METHOD_RULE] = "rule",	      [METHOD_GENERAL_RULE] = "general-rule",
	[METHOD_TRACKER] = "tracker", [METHOD_GO_TABLE] = "go-table",
	[METHOD_CODE] = "code",	      [METHOD_FRAME_POINTER] = "frame-pointer",
};

static int set_count(json_t *counts, const char *key, uint64_t count)
{
	return count ? json_object_set_new(counts, key, json_integer(count)) : 0;
}

static json_t *quality_json(const struct stack_quality *quality, const struct sample_groups *groups,
			    bool hides_cuts)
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
	return json_pack(
		"{so sI so so sf sf sO so sO}", "labels", group_labels_json(groups, quality->group),
		"samples", (json_int_t)quality->samples, "complete",
		hides_cuts ? json_null() : json_integer((json_int_t)complete), "complete_share",
		hides_cuts ? json_null() : json_real(share_of(complete, quality->samples)),
		"unnamed_share", share_of(quality->unnamed, quality->samples), "mean_depth",
		share_of(quality->frames, quality->samples), "frames_by_method", by_method,
		"truncated_by_reason", json_incref(quality->by_reason) ?: json_object(),
		"native_by_reason", by_gap);
}

static int print_stats(const struct stats_options *options, const struct answer *answer)
{
	CLEANUP(sample_groups_release) struct sample_groups groups = { .keys = &options->by };
	CLEANUP(stack_qualities_release) stack_qualities qualities = { 0 };
	if (group_samples(&groups, answer->profile) < 0 ||
	    measure_stacks(answer->profile, &groups, &qualities) < 0)
		return FAIL_NO_MEMORY();
	json_auto_t *rows = json_array();
	for (size_t i = 0; i < MIN(qualities.n, options->rows.limit); i++)
		if (add_row(rows, quality_json(&qualities.items[i], &groups,
					       answer->backend->input.hides_cuts)))
			return EXIT_FAILURE;
	if (options->rows.json)
		return print_json(rows_json(answer, rows, qualities.n));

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
	shorten_rows(rows, answer->profile);
	print_table(&table, rows, qualities.n);
	return 0;
}

int verb_stats(struct selection *selection, int argc, char **argv)
{
	struct stats_options options = {
		.rows.limit = 20,
		.by = { .items = { "pid", "comm" }, .n = 2 },
	};
	CLEANUP(answer_release) struct answer answer = { 0 };
	int status = parse_selection(argc, argv, &help, flags, &options, selection);
	/* It is about the frames that were unwound. */
	selection->question.frames = FRAMES_ALL;
	status = status ?: ask_selection(selection, &options.by, STACKS_AS_TAKEN, &answer);
	return status ?: print_stats(&options, &answer);
}
