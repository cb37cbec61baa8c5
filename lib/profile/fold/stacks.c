#include "profile/fold/stacks.h"

#include <math.h>

#include "profile/import.h"
#include "profile/measures.h"
#include "profile/waiting.h"

enum {
	/* Scores are ranked by the top bits of their representation: to about 3%. */
	RANK_SHIFT = 18,
	N_RANKS = 1 << (31 - RANK_SHIFT),
	MIN_EVENT_WORTH = 1000, /* samples, on an idle machine */
	BACKGROUND_SHARE = 16,	/* they have few stacks, so one part in so many does */
	LOOK_SHARE = 4,		/* they are always on, and must leave CPU time its room */
	IDLE_DISCOUNT = 1024,	/* or idle threads would have the room of all the waits */
};

/*
 * As multiples of the score that keeps a node: what a leaf needs at one caller to stay there, and
 * in all to move up. Moving takes its time away from the callers it passes, so light ones do not.
 */
#define LEAF_STAYS 0.5F
#define LEAF_MOVES 2.0F

static uint32_t rank_of(float score)
{
	uint32_t bits;
	memcpy(&bits, &score, sizeof(bits));
	return bits >> RANK_SHIFT;
}

float keep_highest(float *scores, size_t n, size_t budget)
{
	uint32_t histogram[N_RANKS] = { 0 };
	for (size_t i = 0; i < n; i++)
		histogram[rank_of(scores[i])]++;
	uint32_t lowest = N_RANKS - 1;
	for (; lowest && histogram[lowest] <= budget; lowest--)
		budget -= histogram[lowest];

	for (size_t i = 0; i < n; i++) {
		uint32_t rank = rank_of(scores[i]);
		if (rank == lowest && budget)
			budget--;
		else if (rank <= lowest)
			scores[i] = 0;
	}
	uint32_t bits = (lowest + 1) << RANK_SHIFT;
	float above;
	memcpy(&above, &bits, sizeof(above));
	return above;
}

static double ranked_weight(const struct profile *profile, const struct profile_sample *sample)
{
	bool is_idle = profile->events.items[sample->event].unit == UNIT_WAIT_NS &&
		       profile_labels_are_idle(profile, sample->labels);
	return (double)MAX(sample->weight, 1) / (is_idle ? IDLE_DISCOUNT : 1);
}

static unsigned share_of_event(const struct profile *profile, uint32_t id)
{
	if (profile_event_is_of_looks(profile, id))
		return LOOK_SHARE;
	return profile_event_is_background(profile, id) ? BACKGROUND_SHARE : 1;
}

/*
 * By event: what its weight is worth in samples of CPU time. Each event gets as much of a summary
 * as CPU time does, however many samples it has, and a stack's part goes by its weight. A whole
 * measure is worth one sample, which ranks its cgroups and makes no process light.
 */
static float *rate_events(const struct profile *profile)
{
	CLEANUP(free) double *totals = calloc(profile->strings.offsets.n, sizeof(*totals));
	float *rates = totals ? calloc(profile->events.n, sizeof(*rates)) : NULL;
	if (!rates)
		return NULL;
	double n_cpu_samples = 0;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		const struct profile_event *event = &profile->events.items[sample->event];
		if (profile->labels.items[sample->labels].flags & LABELS_TALLY)
			continue;
		totals[event->name] += ranked_weight(profile, sample);
		if (event->unit == UNIT_CPU_NS && !sample_is_measured(profile, sample))
			n_cpu_samples += sample->count;
	}
	for (size_t id = 0; id < profile->events.n; id++) {
		uint32_t name = profile->events.items[id].name;
		double worth = measure_find(profile_string(profile, name))
				       ? 1
				       : MAX(n_cpu_samples, MIN_EVENT_WORTH);
		worth /= share_of_event(profile, id);
		rates[id] = (float)(worth / MAX(totals[name], 1));
	}
	return rates;
}

static float worth_of(const struct profile *profile, const float *rates,
		      const struct profile_sample *sample)
{
	return profile->events.items[sample->event].unit == UNIT_CPU_NS &&
			       !sample_is_measured(profile, sample)
		       ? (float)MAX(sample->count, 1)
		       : (float)ranked_weight(profile, sample) * rates[sample->event];
}

float *count_by_labels(const struct profile *profile, bool tallies)
{
	CLEANUP(free) float *rates = rate_events(profile);
	float *counts = rates ? calloc(profile->labels.n, sizeof(*counts)) : NULL;
	if (!counts)
		return NULL;
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (tallies == !!(profile->labels.items[sample->labels].flags & LABELS_TALLY))
			counts[sample->labels] += worth_of(profile, rates, sample);
	return counts;
}

/* What becomes of one sample. Lists and links hold a sample's index + 1. */
struct cut {
	float score;	 /* with that of the cuts that follow it */
	uint32_t leaf;	 /* frame */
	uint32_t next;	 /* in the list of the node where it waits */
	uint32_t leader; /* a cut of the same leaf whose fate it shares */
	uint32_t home;	 /* the node under which the leaf is kept, or 0 */
};

struct folding {
	struct profile *profile;
	uint32_t marker; /* the frame that stands for what was cut */
	float threshold;
	bool keeps_leaves;
	struct cut *cuts;      /* by sample */
	uint32_t *kept_caller; /* by node: itself, if it is kept */
	uint32_t *waiting;     /* by node: a list of cuts */
	float *own_scores;     /* by frame: of the samples that end in it */
	uint32_t *leaders;     /* by frame, for the node in hand */
};

/*
 * Scores each node by the samples at and below it. Those of a light process count for more, so that
 * it keeps some shape beside a heavy one. A parent never scores less than its child.
 */
static void score_nodes(struct folding *folding, const float *rates, const float *counts,
			float *scores)
{
	const struct profile *profile = folding->profile;
	const struct profile_node *nodes = profile->nodes.items;
	for (size_t i = 0; i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		float score =
			worth_of(profile, rates, sample) / sqrtf(MAX(counts[sample->labels], 1));
		folding->cuts[i] =
			(struct cut){ .score = score, .leaf = nodes[sample->stack].frame };
		scores[sample->stack] += score;
		folding->own_scores[folding->cuts[i].leaf] += score;
	}
	for (size_t id = profile->nodes.n - 1; id > 0; id--) {
		scores[nodes[id].parent] += scores[id];
		/* What was folded before is folded anew, with the rest. */
		if (nodes[id].frame == folding->marker ||
		    nodes[nodes[id].parent].frame == folding->marker)
			scores[id] = 0;
	}
}

static int choose_nodes(struct folding *folding, size_t n_nodes)
{
	const struct profile *profile = folding->profile;
	CLEANUP(free) float *counts = count_by_labels(profile, false);
	CLEANUP(free) float *scores = calloc(profile->nodes.n, sizeof(*scores));
	CLEANUP(free) float *rates = rate_events(profile);
	if (!counts || !scores || !rates)
		return -ENOMEM;
	score_nodes(folding, rates, counts, scores);
	folding->threshold = keep_highest(scores, profile->nodes.n, n_nodes);

	for (size_t id = 1; id < profile->nodes.n; id++) {
		struct profile_node node = profile->nodes.items[id];
		/* Without its root, a truncated stack would count as complete. */
		bool truncated =
			!node.parent && profile->frames.items[node.frame].kind == FRAME_TRUNCATED;
		folding->kept_caller[id] =
			scores[id] || truncated ? id : folding->kept_caller[node.parent];
	}
	return 0;
}

static void wait_at(struct folding *folding, uint32_t node, uint32_t link)
{
	folding->cuts[link - 1].next = folding->waiting[node];
	folding->waiting[node] = link;
}

/* Joins the cuts at @node by leaf. Each leaf then stays, moves up or is given up. */
static void settle_at(struct folding *folding, uint32_t node)
{
	struct cut *cuts = folding->cuts;
	for (uint32_t link = folding->waiting[node]; link; link = cuts[link - 1].next) {
		struct cut *cut = &cuts[link - 1];
		cut->leader = folding->leaders[cut->leaf];
		if (cut->leader)
			cuts[cut->leader - 1].score += cut->score;
		else
			folding->leaders[cut->leaf] = link;
	}
	for (uint32_t link = folding->waiting[node], next; link; link = next) {
		struct cut *cut = &cuts[link - 1];
		next = cut->next;
		folding->leaders[cut->leaf] = 0;
		if (cut->leader)
			continue;
		if (cut->score >= folding->threshold * LEAF_STAYS)
			cut->home = node;
		else if (folding->own_scores[cut->leaf] >= folding->threshold * LEAF_MOVES)
			wait_at(folding, folding->profile->nodes.items[node].parent, link);
	}
}

static void find_homes(struct folding *folding)
{
	const struct profile *profile = folding->profile;
	for (size_t i = 0; i < profile->samples.n; i++) {
		uint32_t stack = profile->samples.items[i].stack;
		if (folding->kept_caller[stack] != stack &&
		    folding->cuts[i].leaf != folding->marker)
			wait_at(folding, folding->kept_caller[stack], i + 1);
	}
	for (size_t node = profile->nodes.n - 1; node > 0; node--)
		settle_at(folding, node);
}

static int rewrite_stacks(struct folding *folding)
{
	struct profile *profile = folding->profile;
	for (size_t i = 0; i < profile->samples.n; i++) {
		struct profile_sample *sample = &profile->samples.items[i];
		uint32_t caller = folding->kept_caller[sample->stack];
		if (caller == sample->stack ||
		    (folding->keeps_leaves && caller == profile->nodes.items[sample->stack].parent))
			continue;
		const struct cut *cut = &folding->cuts[i];
		while (cut->leader)
			cut = &folding->cuts[cut->leader - 1];
		bool has_leaf =
			cut->home || (folding->keeps_leaves && cut->leaf != folding->marker);
		int stack = profile_add_node(profile, cut->home ?: caller, folding->marker);
		if (stack >= 0 && has_leaf)
			stack = profile_add_node(profile, stack, cut->leaf);
		if (stack < 0)
			return stack;
		sample->stack = stack;
		profile->losses |= PROFILE_FOLDED_STACKS;
	}
	return 0;
}

int fold_stacks(struct profile *profile, size_t n_nodes, bool keeps_leaves)
{
	int marker = profile_add_folded_frame(profile);
	CLEANUP(free) struct cut *cuts = calloc(profile->samples.n + 1, sizeof(*cuts));
	CLEANUP(free) uint32_t *kept_caller = calloc(profile->nodes.n, sizeof(*kept_caller));
	CLEANUP(free) uint32_t *waiting = calloc(profile->nodes.n, sizeof(*waiting));
	CLEANUP(free) uint32_t *leaders = calloc(profile->frames.n, sizeof(*leaders));
	CLEANUP(free) float *own_scores = calloc(profile->frames.n, sizeof(*own_scores));
	struct folding folding = { .profile = profile,
				   .marker = marker,
				   .keeps_leaves = keeps_leaves,
				   .cuts = cuts,
				   .kept_caller = kept_caller,
				   .waiting = waiting,
				   .own_scores = own_scores,
				   .leaders = leaders };
	if (marker < 0 || !cuts || !kept_caller || !waiting || !own_scores || !leaders ||
	    choose_nodes(&folding, n_nodes) < 0)
		return -ENOMEM;
	if (!keeps_leaves)
		find_homes(&folding);
	return rewrite_stacks(&folding);
}
