#include "analysis/functions/neighbours.h"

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
	ARRAY_SORT(ranks, compare_totals);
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

char *call_full_name(const struct call_tree *tree, uint32_t function)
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
			      const struct pattern *pattern)
{
	uint32_t member = member_of(tree, function);
	if (function_is_spelt(tree->set, member, text)) {
		CLEANUP(free) char *full = call_full_name(tree, function);
		bool is_bare = strcmp(text, function_bare_name(tree->set, member)) == 0;
		return !is_bare && full && strcmp(full, text) == 0 ? LIKE_EXACTLY
								   : LIKE_BUT_FOR_FILE;
	}
	const char *name = call_name(tree, function);
	size_t length = strlen(text);
	if (strncmp(name, text, length) == 0 &&
	    (!name[length] || name[length] == '(' || strncmp(name + length, " (", 2) == 0))
		return name[length] ? LIKE_BUT_FOR_PARAMETERS : LIKE_BUT_FOR_FILE;
	enum frame_kind kind = tree->functions.items[function].kind;
	return pattern && pattern_match(pattern, tree->set, member, kind) > 0 ? LIKE_PATTERN
									      : LIKE_NOT;
}

uint32_t find_by_full_name(const struct call_tree *tree, const ranking *ranks, const char *name)
{
	const struct rank *best = NULL;
	enum likeness best_found = LIKE_BUT_FOR_FILE;
	ARRAY_FOR_EACH(rank, ranks) {
		enum likeness found = likeness(tree, rank->function, name, NULL);
		if (found > best_found ||
		    (found == best_found && (!best || compare_totals(rank, best) < 0))) {
			best = rank;
			best_found = found;
		}
	}
	return best ? best->function : 0;
}

int keep_matches(const struct call_tree *tree, const char *text, const struct pattern *pattern,
		 ranking *ranks)
{
	CLEANUP(free) bool *is_seen = calloc(tree->set->functions.n, sizeof(*is_seen));
	if (!is_seen)
		return -ENOMEM;
	ARRAY_SORT(ranks, compare_totals);
	enum likeness best = LIKE_PATTERN;
	size_t n_kept = 0;
	ARRAY_FOR_EACH(rank, ranks) {
		enum likeness found = likeness(tree, rank->function, text, pattern);
		if (found < best || is_seen[member_of(tree, rank->function)])
			continue;
		if (found > best)
			n_kept = 0;
		best = found;
		is_seen[member_of(tree, rank->function)] = true;
		ranks->items[n_kept++] = *rank;
	}
	ranks->n = n_kept;
	return 0;
}
