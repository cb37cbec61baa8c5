#include "profctl/verbs/chosen_function.h"

#include "format/text/units.h"
#include "profctl/cli/message.h"

enum {
	MAX_OTHERS_SHOWN = 3
};

static void mention_other_matches(const struct call_tree *tree, const ranking *ranks)
{
	for (size_t i = 1; i < MIN(ranks->n, 1 + MAX_OTHERS_SHOWN); i++) {
		CLEANUP(free) char *name = call_full_name(tree, ranks->items[i].function);
		print_note("also matches, with %s: %s",
			   percent_text(share_of(ranks->items[i].total.weight[SIDE_MAIN],
						 tree->summaries[SIDE_MAIN].weight))
				   .text,
			   name ?: UNKNOWN_NAME);
	}
	if (ranks->n > 1 + MAX_OTHERS_SHOWN)
		print_note("and %s more", count_text(ranks->n - 1 - MAX_OTHERS_SHOWN).text);
}

/* The name of a frame that the answer hides, and that @pattern matches. Or NULL. */
static const char *find_hidden(const struct answer *answer, const struct pattern *pattern)
{
	ARRAY_FOR_EACH(id, &answer->hidden.names) {
		const char *name = profile_string(answer->profile, *id);
		if (pattern_match_name(pattern, name) > 0)
			return name;
	}
	return NULL;
}

/* A function may be left only in the few stacks of start-up, or lose to a looser match. */
static void mention_hidden(const struct chosen_function *chosen, const char *text)
{
	const struct call_tree *tree = chosen->tree;
	const struct call_function *function =
		&tree->functions.items[chosen->function.own.function];
	const char *name = function_bare_name(tree->set, function->member);
	/* A script's main is not the runtime's. */
	if (function->kind == FRAME_INTERPRETED || function->kind == FRAME_JIT)
		return;
	const char *hidden =
		find_hidden(&chosen->answer, &(struct pattern){ .text = text })
			?: find_hidden(&chosen->answer, &(struct pattern){ .text = name });
	if (hidden)
		print_note(
			"%.200s is a runtime's own function; for all its samples, give --frames all",
			hidden);
}

static int choose_among(const char *text, struct chosen_function *chosen, ranking *ranks)
{
	/* A name need not be a pattern. */
	CLEANUP(pattern_release) struct pattern pattern = { 0 };
	struct error problem;
	bool is_pattern = pattern_compile(text, &pattern, &problem) == 0;
	if (keep_matches(chosen->tree, text, is_pattern ? &pattern : NULL, ranks) < 0)
		return FAIL_NO_MEMORY();
	const char *hidden = ranks->n ? NULL : find_hidden(&chosen->answer, &pattern);
	if (hidden)
		return FAIL(
			"%.200s is a runtime's own function, and counts in its callers; to see it, give --frames all",
			hidden);
	if (!ranks->n)
		return FAIL(
			"no sample has a function '%.200s'%s%s; 'profctl top --sort total' lists them",
			text, is_pattern ? "" : ", and that is ",
			is_pattern ? "" : problem.message);

	mention_other_matches(chosen->tree, ranks);
	chosen->name = call_full_name(chosen->tree, ranks->items->function);
	if (!chosen->name ||
	    find_neighbours(chosen->tree, ranks->items->function, &chosen->function) < 0)
		return FAIL_NO_MEMORY();
	mention_hidden(chosen, text);
	return 0;
}

int choose_function(struct selection *selection, const char *text, struct chosen_function *ret)
{
	CLEANUP(array) ranking ranks = { 0 };
	int status = ask_selection(selection, NULL, STACKS_INLINED, &ret->answer);
	if (status)
		return status;
	if (rank_profile(&by_function, ret->answer.profile, NULL, &ret->tree, &ranks) < 0)
		return FAIL_NO_MEMORY();
	return ranks.n ? choose_among(text, ret, &ranks) : EXIT_FAILURE;
}

void chosen_function_release_cleanup(struct chosen_function *chosen)
{
	neighbourhood_release_cleanup(&chosen->function);
	free(chosen->name);
	call_tree_free(chosen->tree);
	answer_release_cleanup(&chosen->answer);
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

void print_chosen_function(const struct chosen_function *chosen)
{
	const struct rank *own = &chosen->function.own;
	text_write(stdout, chosen->name, TEXT_LINE);
	print_cost(": total", &own->total, &chosen->answer.summary);
	print_cost(", self", &own->self, &chosen->answer.summary);
	putchar('\n');
}
