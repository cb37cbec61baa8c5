/* Finds the names that need their binary even within a whole stack. */
#include "analysis/functions/function_set.h"

/* Places in a tree of bare names under the processes' names, and the first function found at each.
 */
struct meeting_places {
	struct node_table places;
	ARRAY(uint32_t) functions;
	struct placed_node {
		uint32_t comm; /* + 1: under which it was last met */
		uint32_t place;
	} * by_node;
	uint32_t *cut_stacks; /* by node: without the callees that have no rival */
	ARRAY(uint32_t) path;
};

static void meeting_places_release_cleanup(struct meeting_places *tree)
{
	node_table_release(&tree->places);
	ARRAY_RELEASE(&tree->functions);
	ARRAY_RELEASE(&tree->path);
	free(tree->by_node);
	free(tree->cut_stacks);
}

static int add_place(struct meeting_places *tree, uint32_t parent, uint32_t name, uint32_t function)
{
	int place = node_table_add(&tree->places, parent, name);
	return PUSH_IF_NEW(&tree->functions, place, function);
}

static int place_sample(const struct function_set *set, const struct profile *profile,
			const struct profile_sample *sample, struct meeting_places *tree,
			bool *meets)
{
	uint32_t comm = profile->labels.items[sample->labels].comm;
	uint32_t id = tree->cut_stacks[sample->stack];
	for (; id && tree->by_node[id].comm != comm + 1; id = profile->nodes.items[id].parent)
		if (ARRAY_PUSH(&tree->path, id) < 0)
			return -ENOMEM;
	int place = id ? (int)tree->by_node[id].place : add_place(tree, 0, comm + 1, 0);
	while (place >= 0 && tree->path.n) {
		id = tree->path.items[--tree->path.n];
		uint32_t function = set->by_frame[SIDE_MAIN][profile->nodes.items[id].frame];
		const struct function_entry *entry = &set->functions.items[function];
		place = add_place(tree, place, entry->name, function);
		if (place < 0)
			break;
		tree->by_node[id] = (struct placed_node){ comm + 1, place };
		const struct function_entry *first =
			&set->functions.items[tree->functions.items[place]];
		meets[entry->name] |= first->binary != entry->binary &&
				      first->n_binary_components[NAME_UNDER_PROGRAM] &&
				      entry->n_binary_components[NAME_UNDER_PROGRAM];
	}
	return MIN(place, 0);
}

/* Marks in @meets, by name, where two binaries' functions have the same process's name and callers.
 */
static int find_meetings(const struct function_set *set, const struct profile *profile,
			 const bool *has_rivals, bool *meets)
{
	CLEANUP(meeting_places_release)
	struct meeting_places tree = {
		.by_node = calloc(profile->nodes.n, sizeof(*tree.by_node)),
		.cut_stacks = calloc(profile->nodes.n, sizeof(*tree.cut_stacks)),
	};
	if (!tree.by_node || !tree.cut_stacks)
		return -ENOMEM;
	for (size_t id = 1; id < profile->nodes.n; id++) {
		struct profile_node node = profile->nodes.items[id];
		uint32_t name = set->functions.items[set->by_frame[SIDE_MAIN][node.frame]].name;
		tree.cut_stacks[id] = has_rivals[name] ? id : tree.cut_stacks[node.parent];
	}
	int err = add_place(&tree, 0, 0, 0);
	ARRAY_FOR_EACH(sample, &profile->samples)
		err = err ?: place_sample(set, profile, sample, &tree, meets);
	return err;
}

int function_set_name_in_stacks(struct function_set *set, const struct profile *profile)
{
	CLEANUP(free) bool *has_rivals = calloc(set->strings.offsets.n, sizeof(*has_rivals));
	CLEANUP(free) bool *meets = calloc(set->strings.offsets.n, sizeof(*meets));
	if (!has_rivals || !meets)
		return -ENOMEM;
	ARRAY_FOR_EACH(function, &set->functions)
		has_rivals[function->name] |= function->n_binary_components[NAME_UNDER_PROGRAM];
	if (memchr(has_rivals, true, set->strings.offsets.n) &&
	    find_meetings(set, profile, has_rivals, meets) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH(function, &set->functions)
		if (meets[function->name])
			function->n_binary_components[NAME_IN_STACK] =
				function->n_binary_components[NAME_UNDER_PROGRAM];
	return 0;
}
