#include "profctl/verbs/chosen_function.h"

#include "format/text/units.h"
#include "profctl/cli/message.h"

enum {
	MAX_RIVALS_SHOWN = 3
};

const struct grouping by_function = { .identity = CALLS_BY_NAME_AND_FILE };

struct tally {
	struct rank rank;
	uint32_t last_counted; /* the node whose total was last added */
};

/* @path has the nodes from the root down to @id, by depth. */
static void count_call(struct tally *tally, const struct call_tree *tree, const uint32_t *path,
		       uint32_t id)
{
	const struct call_node *node = &tree->nodes.items[id];
	uint32_t depth = tree->nodes.items[tally->last_counted].depth;
	call_cost_add(&tally->rank.self, &node->self);
	if (tally->last_counted && depth < node->depth && path[depth] == tally->last_counted)
		return;
	call_cost_add(&tally->rank.total, &node->total);
	tally->last_counted = id;
}

static int compare_totals(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;
	return descending(a->total.weight[SIDE_MAIN], b->total.weight[SIDE_MAIN])
		       ?: descending(b->function, a->function);
}

static int collect(const struct tally *tallies, size_t n, ranking *ranks)
{
	for (uint32_t function = 0; function < n; function++) {
		struct rank rank = tallies[function].rank;
		rank.function = function;
		if (tallies[function].last_counted && ARRAY_PUSH(ranks, rank) < 0)
			return -ENOMEM;
	}
	if (ranks->n)
		qsort(ranks->items, ranks->n, sizeof(*ranks->items), compare_totals);
	return 0;
}

static uint32_t member_of(const struct call_tree *tree, uint32_t function)
{
	return tree->functions.items[function].member;
}

int find_neighbours(const struct call_tree *tree, uint32_t function, struct neighbourhood *ret)
{
	size_t n = tree->functions.n;
	CLEANUP(free) struct tally *callers = calloc(n, sizeof(*callers));
	CLEANUP(free) struct tally *callees = calloc(n, sizeof(*callees));
	CLEANUP(free) uint64_t *weights = calloc(n, sizeof(*weights));
	CLEANUP(free) bool *is_it = calloc(n, sizeof(*is_it));
	CLEANUP(free) uint32_t *path = calloc(tree->max_depth + 1, sizeof(*path));
	if (!callers || !callees || !weights || !is_it || !path)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++)
		is_it[i] = function && tree->functions.items[i].kind != CALL_GROUP &&
			   member_of(tree, i) == member_of(tree, function);

	struct tally own = { 0 };
	for (uint32_t id = 1; id < tree->nodes.n; id++) {
		const struct call_node *node = &tree->nodes.items[id];
		uint32_t caller = tree->nodes.items[node->parent].function;
		path[node->depth] = id;
		if (is_it[caller])
			count_call(&callees[node->function], tree, path, id);
		if (!is_it[node->function])
			continue;
		count_call(&own, tree, path, id);
		if (tree->functions.items[caller].kind != CALL_GROUP)
			count_call(&callers[caller], tree, path, id);
		weights[node->function] += node->total.weight[SIDE_MAIN];
		if (weights[node->function] >= weights[own.rank.function])
			own.rank.function = node->function;
	}
	ret->own = own.rank;
	return collect(callers, n, &ret->callers) ?: collect(callees, n, &ret->callees);
}

void neighbourhood_release_cleanup(struct neighbourhood *neighbourhood)
{
	ARRAY_RELEASE(&neighbourhood->callers);
	ARRAY_RELEASE(&neighbourhood->callees);
}

char *full_name(const struct call_tree *tree, uint32_t function)
{
	return function_name(tree->set, member_of(tree, function), NAME_IN_FULL);
}

enum likeness {
	LIKE_NOT,
	LIKE_PATTERN,
	LIKE_BUT_FOR_PARAMETERS,
	LIKE_BUT_FOR_FILE,
	LIKE_EXACTLY,
};

static enum likeness likeness(const struct call_tree *tree, uint32_t function, const char *text,
			      const pattern_list *patterns)
{
	uint32_t member = member_of(tree, function);
	if (function_is_spelt(tree->set, member, text)) {
		CLEANUP(free) char *full = full_name(tree, function);
		bool is_bare = strcmp(text, function_bare_name(tree->set, member)) == 0;
		return !is_bare && full && strcmp(full, text) == 0 ? LIKE_EXACTLY
								   : LIKE_BUT_FOR_FILE;
	}
	const char *name = call_name(tree, function);
	size_t length = strlen(text);
	if (strncmp(name, text, length) == 0 &&
	    (!name[length] || name[length] == '(' || strncmp(name + length, " (", 2) == 0))
		return name[length] ? LIKE_BUT_FOR_PARAMETERS : LIKE_BUT_FOR_FILE;
	return patterns_match(patterns, tree->set, member, tree->functions.items[function].kind) > 0
		       ? LIKE_PATTERN
		       : LIKE_NOT;
}

uint32_t find_by_full_name(const struct call_tree *tree, const ranking *ranks, const char *name)
{
	const struct rank *best = NULL;
	enum likeness best_found = LIKE_BUT_FOR_FILE;
	ARRAY_FOR_EACH(rank, ranks) {
		enum likeness found = likeness(tree, rank->function, name, &(pattern_list){ 0 });
		if (found > best_found ||
		    (found == best_found && (!best || compare_totals(rank, best) < 0))) {
			best = rank;
			best_found = found;
		}
	}
	return best ? best->function : 0;
}

/* Leaves in @ranks those that are most like @text, and each function once. */
static int keep_matches(const struct call_tree *tree, const char *text, ranking *ranks)
{
	CLEANUP(free) bool *is_seen = calloc(tree->set->functions.n, sizeof(*is_seen));
	if (!is_seen)
		return FAIL_NO_MEMORY();
	/* A name need not be a pattern. */
	struct patterns patterns = { 0 };
	const char *problem = flag_pattern(text, &patterns.focus);

	enum likeness best = LIKE_PATTERN;
	size_t n_kept = 0;
	ARRAY_FOR_EACH(rank, ranks) {
		enum likeness found = likeness(tree, rank->function, text, &patterns.focus);
		if (found < best || is_seen[member_of(tree, rank->function)])
			continue;
		if (found > best)
			n_kept = 0;
		best = found;
		is_seen[member_of(tree, rank->function)] = true;
		ranks->items[n_kept++] = *rank;
	}
	ranks->n = n_kept;
	patterns_release(&patterns);
	if (n_kept)
		return 0;
	return FAIL("no sample has a function '%.200s'%s%s; 'profctl top --sort total' lists them",
		    text, problem ? ", and that is " : "", problem ?: "");
}

static void mention_rivals(const struct call_tree *tree, const ranking *ranks)
{
	for (size_t i = 1; i < MIN(ranks->n, 1 + MAX_RIVALS_SHOWN); i++) {
		CLEANUP(free) char *name = full_name(tree, ranks->items[i].function);
		print_message("also matches, with %s: %s",
			      percent_text(share_of(ranks->items[i].total.weight[SIDE_MAIN],
						    tree->summaries[SIDE_MAIN].weight))
				      .text,
			      name ?: UNKNOWN_NAME);
	}
	if (ranks->n > 1 + MAX_RIVALS_SHOWN)
		print_message("and %s more", count_text(ranks->n - 1 - MAX_RIVALS_SHOWN).text);
}

int find_subject(struct selection *selection, const char *text, struct subject *ret)
{
	CLEANUP(ranking_release) ranking ranks = { 0 };
	struct question question = { .stacks = STACKS_INLINED };
	int status =
		report_begin(selection, question, &ret->answer)
			?: rank_rows(&by_function, ret->answer.profile, NULL, &ret->tree, &ranks);
	if (status || !ranks.n)
		return status ?: EXIT_FAILURE;
	qsort(ranks.items, ranks.n, sizeof(*ranks.items), compare_totals);
	status = keep_matches(ret->tree, text, &ranks);
	if (status)
		return status;
	mention_rivals(ret->tree, &ranks);
	ret->name = full_name(ret->tree, ranks.items[0].function);
	if (!ret->name || find_neighbours(ret->tree, ranks.items[0].function, &ret->function) < 0)
		return FAIL_NO_MEMORY();
	return 0;
}

void subject_release_cleanup(struct subject *subject)
{
	neighbourhood_release_cleanup(&subject->function);
	free(subject->name);
	call_tree_free(subject->tree);
	answer_release_cleanup(&subject->answer);
}

json_t *neighbour_row(const struct call_tree *tree, const struct neighbourhood *function,
		      const struct rank *rank)
{
	json_auto_t *row = grouped_row(&by_function, tree, rank,
				       costs_json(&tree->summaries[SIDE_MAIN], rank));
	double share =
		share_of(rank->total.weight[SIDE_MAIN], function->own.total.weight[SIDE_MAIN]);
	return json_object_set_new(row, "function_share", json_real(share)) < 0 ? NULL : TAKE(row);
}

static void print_cost(const char *heading, const struct call_cost *cost, const struct summary *all)
{
	printf("%s %s (%s)", heading,
	       percent_text(share_of(cost->weight[SIDE_MAIN], all->weight)).text,
	       weight_text(cost->weight[SIDE_MAIN], all->unit).text);
}

void print_subject(const struct subject *subject)
{
	const struct rank *own = &subject->function.own;
	text_write(stdout, subject->name, TEXT_LINE);
	print_cost(": total", &own->total, &subject->answer.summary);
	print_cost(", self", &own->self, &subject->answer.summary);
	putchar('\n');
}
