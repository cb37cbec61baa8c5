#include "profctl/print/chain_rows.h"

#include "analysis/chains.h"
#include "profctl/cli/message.h"

enum {
	MAX_NAMED_CALLERS = 3
};

bool shows_chains(const struct row_options *options, const struct grouping *by)
{
	/* Scripts look for a function by its row, so JSON and the whole list have one for each. */
	return !options->json && options->limit != SIZE_MAX && ranks_functions(by);
}

int join_chains(const struct row_options *options, const struct grouping *by, const ranking *all,
		ranking *ret)
{
	if (!shows_chains(options, by))
		return 0;
	int err = find_chain_ends(all, ret);
	if (ret->n == all->n)
		ret->n = 0;
	return err;
}

/* The rest of the chain that ends in @rank: "serve < main < start < 9 more". */
static json_t *callers_json(const struct call_tree *tree, const ranking *all,
			    const struct rank *rank)
{
	CLEANUP(free) char *text = NULL;
	size_t size, n = count_chain_callers(all, rank);
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	for (size_t i = 0; i < MIN(n, MAX_NAMED_CALLERS); i++) {
		rank = chain_caller(all, rank);
		fprintf(out, "%s%s", i ? " < " : "", call_name(tree, rank->function));
	}
	if (n > MAX_NAMED_CALLERS)
		fprintf(out, " < %zu more", n - MAX_NAMED_CALLERS);
	return fclose(out) == 0 ? json_string(text) : NULL;
}

int add_callers(json_t *row, const struct call_tree *tree, const ranking *all,
		const struct rank *rank)
{
	return json_object_set_new(row, "callers", callers_json(tree, all, rank)) < 0
		       ? FAIL_NO_MEMORY()
		       : 0;
}

void add_callers_column(struct table *table)
{
	table_add_column(table, "callers", "callers with the same total", CELL_PATH);
}
