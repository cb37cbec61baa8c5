#include "explain/culprit.h"

#include <math.h>

#include "analysis/functions/function_set.h"
#include "explain/own_code.h"
#include "profile/selector.h"

#define MOST 0.5 /* of the rise */

/* What a sample adds to the rise. */
static double signed_rate(const struct side sides[N_SIDES], enum call_side side,
			  const struct profile_sample *sample)
{
	double rate = share_of(sample->weight, sides[side].covered_ns);
	return side == SIDE_MAIN ? rate : -rate;
}

/* @rises has room for a value for each sample. Returns how many values there are, or -ENOMEM. */
static int tally_values(const struct side sides[N_SIDES], const char *key,
			struct string_table *values, double *rises)
{
	int n_values = 0;
	char scratch[LABEL_VALUE_SIZE];
	for (enum call_side side = 0; side < N_SIDES; side++)
		ARRAY_FOR_EACH(sample, &sides[side].profile->samples) {
			const char *value =
				profile_label(sides[side].profile, sample, key, scratch);
			int id = string_table_add(values, value, strlen(value));
			if (id < 0)
				return id;
			rises[id] += signed_rate(sides, side, sample);
			n_values = MAX(n_values, id + 1);
		}
	return n_values;
}

int find_rising_label(const struct side sides[N_SIDES], const char *key, char **ret)
{
	struct string_table values = { 0 };
	CLEANUP(free)
	double *rises = calloc(sides[SIDE_BASE].profile->samples.n +
				       sides[SIDE_MAIN].profile->samples.n + 1,
			       sizeof(*rises));
	int n_values = rises ? tally_values(sides, key, &values, rises) : -ENOMEM, best = 0;
	for (int i = 0; i < n_values; i++)
		best = rises[i] > rises[best] ? i : best;
	bool is_found = n_values > 0 && rises[best] > 0 && *string_table_get(&values, best);
	*ret = is_found ? strdup(string_table_get(&values, best)) : NULL;
	string_table_release(&values);
	return n_values < 0 || (is_found && !*ret) ? -ENOMEM : 0;
}

struct tally {
	double rise;
	double weight, height; /* afterwards: and that times how far it lies above the leaf */
	uint32_t frame;	       /* one of its frames there */
	const struct profile_sample *last; /* so that recursion counts once */
};

/* Returns the whole rise. */
static double tally_functions(const struct side sides[N_SIDES], const struct function_set *set,
			      struct tally *tallies)
{
	double whole = 0;
	for (enum call_side side = 0; side < N_SIDES; side++) {
		const struct profile *profile = sides[side].profile;
		ARRAY_FOR_EACH(sample, &profile->samples) {
			double rate = signed_rate(sides, side, sample), height = 0;
			whole += rate;
			for (uint32_t node = sample->stack; node;
			     node = profile->nodes.items[node].parent, height++) {
				uint32_t frame = profile->nodes.items[node].frame;
				struct tally *tally = &tallies[set->by_frame[side][frame]];
				if (tally->last == sample)
					continue;
				tally->last = sample;
				tally->rise += rate;
				if (side == SIDE_MAIN) {
					tally->frame = frame;
					tally->weight += rate;
					tally->height += rate * height;
				}
			}
		}
	}
	return whole;
}

static double mean_height(const struct tally *tally)
{
	return tally->height / tally->weight;
}

/* The line of @function that has the most samples, or 0. */
static int find_line(const struct profile *profile, const struct function_set *set,
		     uint32_t function)
{
	CLEANUP(free) uint64_t *weights = calloc(profile->frames.n, sizeof(*weights));
	if (!weights)
		return -ENOMEM;
	uint32_t best = 0;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		const struct profile_node *node = &profile->nodes.items[sample->stack];
		while (node->frame && set->by_frame[SIDE_MAIN][node->frame] != function)
			node = &profile->nodes.items[node->parent];
		weights[node->frame] += node->frame ? sample->weight : 0;
		best = weights[node->frame] > weights[best] ? node->frame : best;
	}
	return (int)MIN(profile->frames.items[best].line, INT32_MAX);
}

/* Where the total stays, the rise is what the functions that rose most took from the others. */
static double largest_rise(const struct tally *tallies, size_t n)
{
	double largest = 0;
	for (size_t i = 0; i < n; i++)
		largest = fmax(largest, tallies[i].rise);
	return largest;
}

int find_culprit(const struct side sides[N_SIDES], bool is_takeover, struct culprit *ret)
{
	const struct profile *after = sides[SIDE_MAIN].profile;
	CLEANUP(function_set_free) struct function_set *set = NULL;
	int err = function_set_new(after, sides[SIDE_BASE].profile, &set);
	CLEANUP(free)
	struct tally *tallies = err ? NULL : calloc(set->functions.n, sizeof(*tallies));
	if (!tallies)
		return -ENOMEM;
	double whole = tally_functions(sides, set, tallies);
	if (is_takeover)
		whole = largest_rise(tallies, set->functions.n);

	const struct tally *own = NULL, *callee = NULL, *end = tallies + set->functions.n;
	for (const struct tally *tally = tallies; whole > 0 && tally < end; tally++)
		if (tally->rise >= MOST * whole &&
		    whose_code(after, &after->frames.items[tally->frame]) == CODE_OWN &&
		    (!own || mean_height(tally) < mean_height(own)))
			own = tally;
	if (!own)
		return 0;
	for (const struct tally *tally = tallies; tally < end; tally++)
		if (tally->rise >= MOST * whole && mean_height(tally) < mean_height(own) &&
		    whose_code(after, &after->frames.items[tally->frame]) == CODE_LIBRARY &&
		    (!callee || mean_height(tally) > mean_height(callee)))
			callee = tally;

	int line = find_line(after, set, own - tallies);
	ret->is_leaf = mean_height(own) < 1 - MOST;
	ret->line = MAX(line, 0);
	ret->share = fmin(own->rise / whole, 1);
	ret->function = function_name(set, own - tallies, NAME_ALONE);
	ret->callee = callee ? function_name(set, callee - tallies, NAME_ALONE) : NULL;
	return line < 0 || !ret->function || (callee && !ret->callee) ? -ENOMEM : 0;
}

void culprit_release(struct culprit *culprit)
{
	free(culprit->function);
	free(culprit->callee);
}
