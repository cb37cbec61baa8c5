#include "profctl/cli/grouping.h"

#include "profctl/cli/message.h"

/* Removes @key from @keys, and says whether it was there. */
static bool take_key(struct key_list *keys, const char *key)
{
	size_t n_before = keys->n;
	keys->n = 0;
	for (size_t i = 0; i < n_before; i++)
		if (strcasecmp(keys->items[i], key) != 0)
			keys->items[keys->n++] = keys->items[i];
	return keys->n < n_before;
}

const char *flag_grouping(const char *text, void *field)
{
	struct grouping *grouping = field;
	struct key_list *labels = &grouping->labels;
	const char *problem = flag_keys(text, labels);
	if (problem)
		return problem;

	bool by_file = take_key(labels, "file");
	if (take_key(labels, "function"))
		grouping->identity = by_file ? CALLS_BY_NAME_AND_FILE : CALLS_BY_NAME;
	else
		grouping->identity = by_file ? CALLS_BY_FILE : CALLS_NONE;

	/* A number alone says little, once its process has gone. */
	if (lists_key(labels, "pid") && !lists_key(labels, "comm") && labels->n < MAX_KEYS)
		labels->items[labels->n++] = "comm";
	return NULL;
}

const char *flag_sort(const char *text, void *field)
{
	bool *by_total = field;
	*by_total = strcasecmp(text, "total") == 0;
	return *by_total || strcasecmp(text, "self") == 0 ? NULL : "expected self or total";
}

int rank_rows(const struct grouping *grouping, const struct profile *profile,
	      const struct profile *base, struct call_tree **ret_tree, ranking *ret_ranks)
{
	const struct call_tree_options options = {
		.group_keys = grouping->labels.items,
		.n_group_keys = grouping->labels.n,
		.identity = grouping->identity,
		.shows_files = grouping->identity == CALLS_BY_NAME_AND_FILE,
	};
	int err = call_tree_new(profile, base, &options, ret_tree);
	if (err == 0)
		err = grouping->identity == CALLS_NONE ? rank_groups(*ret_tree, ret_ranks)
						       : rank_functions(*ret_tree, ret_ranks);
	return err < 0 ? FAIL_NO_MEMORY() : 0;
}

json_t *costs_json(const struct summary *summary, const struct rank *rank)
{
	uint64_t self = rank->self.weight[SIDE_MAIN], total = rank->total.weight[SIDE_MAIN];
	return json_pack("{sI sI sf so? sI sI sf so?}", "samples",
			 (json_int_t)rank->self.count[SIDE_MAIN], "weight", (json_int_t)self,
			 "share", share_of(self, summary->weight), "cores",
			 cores_json(self, summary->covered_ns, summary->unit), "total_samples",
			 (json_int_t)rank->total.count[SIDE_MAIN], "total_weight",
			 (json_int_t)total, "total_share", share_of(total, summary->weight),
			 "total_cores", cores_json(total, summary->covered_ns, summary->unit));
}

json_t *grouped_row(const struct grouping *grouping, const struct call_tree *tree,
		    const struct rank *rank, json_t *costs)
{
	const char *name = call_name(tree, rank->function), *file = call_file(tree, rank->function);
	const char *kind = call_kind_name(tree->functions.items[rank->function].kind);
	if (grouping->identity == CALLS_BY_FILE)
		file = name;
	if (grouping->identity == CALLS_BY_FILE || grouping->identity == CALLS_NONE)
		name = kind = NULL;

	json_auto_t *row =
		json_pack("{so ss* ss* ss*}", "labels",
			  node_labels_json(tree, rank->group, &grouping->labels), "function", name,
			  "kind", kind, "file", rank->function && *file ? file : NULL);
	return json_object_update_new(row, costs) < 0 ? NULL : TAKE(row);
}

void add_grouping_columns(struct table *table, const struct grouping *grouping)
{
	add_label_columns(table, &grouping->labels);
	if (grouping->identity == CALLS_BY_FILE)
		table_add_column(table, "file", "file", CELL_PATH);
	if (grouping->identity == CALLS_BY_NAME_AND_FILE)
		table_add_column(table, "file", "file", CELL_FILE_NAME);
	if (grouping->identity == CALLS_BY_NAME || grouping->identity == CALLS_BY_NAME_AND_FILE)
		table_add_column(table, "function", "function", CELL_FUNCTION);
}
