#include "profile/fold/fold.h"

#include "profile/fold/labels.h"
#include "profile/fold/stacks.h"
#include "profile/measures.h"
#include "profile/merge.h"

enum {
	/* A process keeps stacks of its own if it has one part in this many of the samples. */
	HEAVY_PROCESS_SHARE = 128,
	/* While nodes have too many sums each, it takes more, up to one part in this many. */
	CERTAIN_PROCESS_SHARE = 8,
	POOLING_FACTOR = 4,
	MAX_SUMS_PER_NODE = 2,
	NODES_PER_LABEL_VALUE = 8,
};

static struct profile_labels pool_of(struct profile_labels labels)
{
	labels.pid = 0;
	labels.flags |= LABELS_POOLED;
	return labels;
}

/* Sets @pools[id] to the pool that labels @id should join, if it is light and has company. */
static int choose_pools(struct profile *profile, const float *counts, size_t n, unsigned share,
			uint32_t *pools)
{
	CLEANUP(free) uint32_t *members = calloc(2 * n, sizeof(*members));
	if (!members)
		return -ENOMEM;
	double total = 0;
	for (size_t id = 0; id < n; id++)
		total += counts[id];

	for (size_t id = 0; id < n; id++) {
		struct profile_labels labels = profile->labels.items[id];
		/* A level needs its pid, for a later snapshot to replace it. */
		if (!counts[id] || labels.flags & LABELS_LEVEL ||
		    (counts[id] >= total / share && !(labels.flags & LABELS_POOLED)))
			continue;
		labels = pool_of(labels);
		int pool = profile_add_labels(profile, &labels);
		if (pool < 0)
			return pool;
		pools[id] = pool;
		members[pool]++;
	}
	for (size_t id = 0; id < n; id++)
		if (pools[id] == id || members[pools[id]] < 2)
			pools[id] = 0;
	return 0;
}

/* Moves sample @index to @pool, and leaves a tally of it under its own labels. */
static int move_to_pool(struct profile *profile, size_t index, uint32_t pool)
{
	struct profile_sample tally = profile->samples.items[index];
	struct profile_labels labels = profile->labels.items[tally.labels];
	profile->samples.items[index].labels = pool;
	profile->losses |= PROFILE_POOLED_PROCESSES;
	if (labels.flags & LABELS_POOLED)
		return 0; /* tallied when it was first pooled */

	labels.flags |= LABELS_TALLY;
	int id = profile_add_labels(profile, &labels);
	if (id < 0)
		return id;
	tally.labels = id;
	tally.stack = 0;
	return ARRAY_PUSH(&profile->samples, tally);
}

static int pool_light_processes(struct profile *profile, unsigned share)
{
	size_t n_labels = profile->labels.n, n_samples = profile->samples.n;
	CLEANUP(free) float *counts = count_by_labels(profile, false);
	CLEANUP(free) uint32_t *pools = calloc(n_labels, sizeof(*pools));
	if (!counts || !pools || choose_pools(profile, counts, n_labels, share, pools) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < n_samples; i++) {
		uint32_t pool = pools[profile->samples.items[i].labels];
		if (pool && move_to_pool(profile, i, pool) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* What is left of labels beyond the limit: only what access control needs. */
static int add_nameless(struct profile *profile, const struct profile_labels *labels)
{
	int comm = profile_add_string(profile, OTHER_NAME);
	struct profile_labels nameless = pool_of((struct profile_labels){
		.uid = labels->uid,
		.flags = labels->flags & (LABELS_PRIVILEGED | LABELS_TALLY),
		.comm = comm,
		.program = labels->program ? comm : 0 });
	return comm < 0 ? comm : profile_add_labels(profile, &nameless);
}

/* Coarsens the lightest of too many tallies, or else of too many labels with stacks. */
static int limit_labels(struct profile *profile, bool tallies, bool keep_names)
{
	if (profile->labels.n <= MAX_SUMMARY_LABELS)
		return 0;
	CLEANUP(free) float *counts = count_by_labels(profile, tallies);
	if (!counts)
		return -ENOMEM;
	keep_highest(counts, profile->labels.n,
		     keep_names ? MAX_SUMMARY_LABELS : 2 * MAX_SUMMARY_LABELS);

	for (size_t i = 0, n = profile->samples.n; i < n; i++) {
		uint32_t id = profile->samples.items[i].labels;
		struct profile_labels labels = profile->labels.items[id], pool = pool_of(labels);
		if (counts[id] || labels.flags & LABELS_MEASURE ||
		    tallies != !!(labels.flags & LABELS_TALLY))
			continue;
		int coarser = keep_names ? profile_add_labels(profile, &pool)
					 : add_nameless(profile, &labels);
		if (coarser < 0)
			return coarser;
		if (tallies)
			profile->samples.items[i].labels = coarser;
		else if (move_to_pool(profile, i, coarser) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Sums what has become alike, and leaves out the records that are no longer used. */
static int compact(struct profile **profile)
{
	struct selector selector = SELECTOR_STORED;
	CLEANUP(merger_free) struct merger *merger = merger_new(&selector);
	if (!merger)
		return -ENOMEM;
	int err = merger_add(merger, *profile,
			     &(struct merge_part){ .range = RANGE_ALL, .view = VIEW_BOTH });
	if (err < 0)
		return err;
	struct time_range range = { (*profile)->start_ns, (*profile)->end_ns };
	profile_free(*profile);
	*profile = merger_finish(merger, range);
	return 0;
}

/* Folding stacks would not make the measures fewer. */
static size_t count_sums(const struct profile *profile)
{
	return profile->samples.n - profile_count_measured(profile);
}

static bool fits(const struct profile *profile, size_t budget)
{
	return profile->nodes.n + count_sums(profile) <= 2 * budget + profile->labels.n;
}

int profile_fold(struct profile **profile, size_t budget)
{
	if ((*profile)->labels.n <= budget && fits(*profile, budget))
		return 0;
	/* First, or each value would pass for a light process that has no company. */
	int folded = fold_label_values(*profile, budget / NODES_PER_LABEL_VALUE);
	if (folded < 0 || (folded && compact(profile) < 0))
		return -ENOMEM;
	if ((*profile)->labels.n <= budget && fits(*profile, budget))
		return 0;
	unsigned share = HEAVY_PROCESS_SHARE;
	if (pool_light_processes(*profile, share) < 0 || limit_labels(*profile, false, false) < 0 ||
	    limit_labels(*profile, true, true) < 0 || limit_labels(*profile, true, false) < 0)
		return -ENOMEM;

	/* Folded stacks add nodes, and processes that share code each have a sum at a node. */
	size_t n_nodes = budget / 2;
	int err = fold_stacks(*profile, n_nodes, false) ?: compact(profile);
	while (err == 0 && n_nodes && !fits(*profile, budget)) {
		if (share > CERTAIN_PROCESS_SHARE &&
		    count_sums(*profile) >
			    MAX_SUMS_PER_NODE * (*profile)->nodes.n + (*profile)->labels.n) {
			share /= POOLING_FACTOR;
			err = pool_light_processes(*profile, share);
		} else {
			n_nodes = MIN(n_nodes, (*profile)->nodes.n) * 2 / 3;
			err = fold_stacks(*profile, n_nodes, false);
		}
		err = err ?: compact(profile);
	}
	return err;
}
