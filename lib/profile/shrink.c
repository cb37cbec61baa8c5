#include "profile/shrink.h"

#include <math.h>

#include "profile/fold/labels.h"
#include "profile/fold/stacks.h"
#include "profile/range.h"
#include "profile/selector.h"
#include "profile/tables/sums.h"

enum {
	MAX_ROUNDS = 100,
	/* With fewer nodes kept, what is left of the stacks is their leaves. */
	MIN_NODES = 64,
	/* Up to this many steps, their number is what the question was about. */
	STEPS_OF_A_CHART = 16384,
	STEPS_BESIDE_STACKS = 256,
	GRAIN_FACTOR = 8,
	/* Less than one part in this many of the size is not worth its detail. */
	SMALL_PART = 16,
};

enum aspect {
	ASPECT_STACKS,
	ASPECT_VALUES,
	ASPECT_OWNERS,
	ASPECT_TIMES,
	N_ASPECTS,
};

struct round {
	struct profile *profile;
	struct shrinking *shrinking;
	size_t max_size;
	double kept_share;
	size_t n_nodes; /* what the last round that folded them kept */
	size_t n_values;

	double n_distinct[N_ASPECTS];
	double sizes[N_ASPECTS];
	double leaf_size; /* what each function's own time needs */
	int64_t length_ns;
	size_t n_cpus;
};

/* The size of the string @id, the first time that it is asked for. */
static double size_once(const struct profile *profile, bool *seen, uint32_t id)
{
	if (seen[id])
		return 0;
	seen[id] = true;
	return (double)strlen(profile_string(profile, id));
}

static int measure_labels(struct round *round)
{
	const struct profile *profile = round->profile;
	CLEANUP(free) bool *seen = calloc(profile->strings.offsets.n, sizeof(*seen));
	int n_owners = count_owners(profile);
	if (!seen || n_owners < 0)
		return -ENOMEM;
	round->n_distinct[ASPECT_OWNERS] = n_owners;
	ARRAY_FOR_EACH(labels, &profile->labels) {
		round->n_distinct[ASPECT_VALUES] += !seen[labels->extra];
		round->sizes[ASPECT_VALUES] += size_once(profile, seen, labels->extra);
		const uint32_t names[] = { labels->comm,      labels->thread,
					   labels->cgroup,    labels->unit,
					   labels->container, labels->program,
					   labels->parent,    labels->container_name,
					   labels->pod,	      labels->namespace };
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			round->sizes[ASPECT_OWNERS] += size_once(profile, seen, names[i]);
	}
	return 0;
}

static int measure_samples(struct round *round)
{
	const struct profile *profile = round->profile;
	CLEANUP(free) bool *stacks = calloc(profile->nodes.n, sizeof(*stacks));
	CLEANUP(free) bool *leaves = calloc(profile->frames.n, sizeof(*leaves));
	CLEANUP(free) bool *names = calloc(profile->strings.offsets.n, sizeof(*names));
	CLEANUP(free) bool *cpus = calloc(CPU_UNKNOWN + 1, sizeof(*cpus));
	if (!stacks || !leaves || !names || !cpus)
		return -ENOMEM;
	struct time_range extent = RANGE_NONE;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		if (!labels_are_of_level(&profile->labels.items[sample->labels]))
			extent = range_union(extent, (struct time_range){ sample->time_ns,
									  sample->time_ns + 1 });
		round->n_distinct[ASPECT_STACKS] += !stacks[sample->stack];
		stacks[sample->stack] = true;
		round->n_cpus += !cpus[sample->cpu];
		cpus[sample->cpu] = true;
		uint32_t leaf = profile->nodes.items[sample->stack].frame;
		if (!leaves[leaf])
			round->leaf_size +=
				(double)profile_size(&(struct profile){
					.frames.n = 1, .nodes.n = 1, .samples.n = 1 }) +
				size_once(profile, names, profile->frames.items[leaf].name);
		leaves[leaf] = true;
	}
	int64_t step_ns = MAX(round->shrinking->step_ns, round->shrinking->grain_ns);
	round->length_ns = range_is_empty(extent) ? 0 : extent.end_ns - extent.start_ns;
	size_t n_steps = step_ns ? round->length_ns / step_ns : 0;
	round->n_distinct[ASPECT_TIMES] = (double)MIN(n_steps + 1, profile->samples.n);
	return 0;
}

/* Records that combine aspects are as many as the product, so each is charged by its logarithm. */
static void share_out(struct round *round, enum aspect first, enum aspect last, size_t size)
{
	double sum = 0;
	for (size_t i = first; i <= last; i++)
		sum += log(MAX(round->n_distinct[i], 1));
	for (size_t i = first; sum > 0 && i <= last; i++)
		round->sizes[i] += (double)size * log(MAX(round->n_distinct[i], 1)) / sum;
}

static int measure(struct round *round)
{
	const struct profile *profile = round->profile;
	memset(round->n_distinct, 0, sizeof(round->n_distinct));
	memset(round->sizes, 0, sizeof(round->sizes));
	round->leaf_size = 0;
	round->n_cpus = 0;
	if (measure_labels(round) < 0 || measure_samples(round) < 0)
		return -ENOMEM;
	round->sizes[ASPECT_STACKS] =
		(double)profile_size(&(struct profile){ .strings.text.n = profile->strings.text.n,
							.files.n = profile->files.n,
							.frames.n = profile->frames.n,
							.nodes.n = profile->nodes.n }) -
		round->sizes[ASPECT_VALUES] - round->sizes[ASPECT_OWNERS];
	share_out(round, ASPECT_VALUES, ASPECT_OWNERS,
		  profile_size(&(struct profile){ .labels.n = profile->labels.n }));
	round->n_distinct[ASPECT_OWNERS] *= (double)round->n_cpus;
	share_out(round, ASPECT_STACKS, ASPECT_TIMES,
		  profile_size(&(struct profile){ .samples.n = profile->samples.n }));
	return 0;
}

static bool has_addresses(const struct profile *profile)
{
	ARRAY_FOR_EACH(frame, &profile->frames)
		if (frame->address || frame->line)
			return true;
	return false;
}

/* Each of these returns 1, or 0 if it has nothing to give. */
static int coarsen_stacks(struct round *round, bool is_last_resort)
{
	struct profile *profile = round->profile;
	struct shrinking *shrinking = round->shrinking;
	bool keeps_leaves = !is_last_resort && !shrinking->folds_rare_leaves;
	size_t n_nodes = MIN(round->n_nodes, profile->nodes.n);
	if (keeps_leaves &&
	    (n_nodes < MIN_NODES || round->leaf_size > (double)round->max_size / 2)) {
		if (!has_addresses(profile))
			return 0;
		profile->losses |= PROFILE_NO_ADDRESSES;
		shrinking->has_dropped_addresses = true;
		return 1;
	}
	if (!n_nodes || (!is_last_resort && n_nodes < MIN_NODES))
		return 0;
	round->n_nodes = (size_t)((double)n_nodes * round->kept_share);
	return fold_stacks(profile, round->n_nodes, keeps_leaves) ?: 1;
}

static int coarsen_values(struct round *round, UNUSED bool is_last_resort)
{
	int folded = 0;
	round->n_values = MIN(round->n_values, (size_t)round->n_distinct[ASPECT_VALUES]);
	while (!folded && round->n_values) {
		round->n_values = (size_t)((double)round->n_values * round->kept_share);
		folded = fold_label_values(round->profile, round->n_values);
	}
	return folded;
}

static int coarsen_owners(struct round *round, bool is_last_resort)
{
	if (round->n_cpus > 1) {
		ARRAY_FOR_EACH(sample, &round->profile->samples)
			sample->cpu = CPU_UNKNOWN;
		round->profile->losses |= PROFILE_NO_THREADS;
		return 1;
	}
	return fold_owners(
		round->profile,
		&(struct owner_folding){ .kept_share = round->kept_share,
					 .may_lose_names = is_last_resort,
					 .leaves_tallies = round->shrinking->leaves_tallies });
}

static int coarsen_times(struct round *round, bool is_last_resort)
{
	struct shrinking *shrinking = round->shrinking;
	double n_steps = round->n_distinct[ASPECT_TIMES];
	double n_spared = round->profile->nodes.n > 1 ? STEPS_BESIDE_STACKS : STEPS_OF_A_CHART;
	if (n_steps <= (is_last_resort || shrinking->step_ns == STEP_EXACT ? 1 : n_spared))
		return 0;
	/* A multiple of the last grain, so that a time is rounded alike whenever it came. */
	double goal_ns = 2 * (double)round->length_ns / n_steps;
	int64_t grain_ns = shrinking->grain_ns ?: 1;
	while (grain_ns < MAX_TIME_NS / GRAIN_FACTOR && (double)grain_ns < goal_ns)
		grain_ns *= GRAIN_FACTOR;
	if (grain_ns == shrinking->grain_ns)
		return 0;
	shrinking->grain_ns = grain_ns;
	round->profile->losses |= PROFILE_COARSE_TIMES;
	return 1;
}

static int coarsen_largest(struct round *round, bool is_last_resort, double min_size)
{
	static int (*const coarsen[N_ASPECTS])(struct round *, bool) = {
		[ASPECT_STACKS] = coarsen_stacks,
		[ASPECT_VALUES] = coarsen_values,
		[ASPECT_OWNERS] = coarsen_owners,
		[ASPECT_TIMES] = coarsen_times,
	};
	double sizes[N_ASPECTS];
	memcpy(sizes, round->sizes, sizeof(sizes));
	for (;;) {
		size_t largest = 0;
		for (size_t i = 1; i < N_ASPECTS; i++)
			largest = sizes[i] > sizes[largest] ? i : largest;
		if (sizes[largest] <= min_size)
			return 0;
		int done = coarsen[largest](round, is_last_resort);
		if (done)
			return done;
		sizes[largest] = 0;
	}
}

static int copy_samples(struct importer *importer, const struct shrinking *shrinking)
{
	const struct profile *source = importer->source;
	CLEANUP(free) int *labels = calloc(source->labels.n, sizeof(*labels));
	CLEANUP(free) int *events = calloc(source->events.n, sizeof(*events));
	CLEANUP(sum_index_release) struct sum_index sums = { 0 };
	int err = labels && events ? 0 : -ENOMEM;
	for (size_t i = 0; err == 0 && i < source->samples.n; i++) {
		struct profile_sample sample = source->samples.items[i];
		int *new_labels = &labels[sample.labels], *new_event = &events[sample.event];
		shrinking_round_time(shrinking, source, &sample);
		if (!*new_labels)
			*new_labels = import_labels(importer, source->labels.items[sample.labels]);
		if (!*new_event)
			*new_event = import_event(importer, source->events.items[sample.event]);
		int stack = import_stack(importer, sample.stack);
		sample.stack = stack;
		sample.labels = *new_labels;
		sample.event = *new_event;
		err = stack < 0 || *new_labels < 0 || *new_event < 0
			      ? -ENOMEM
			      : profile_add_to_sum(importer->target, &sums, &sample);
	}
	return err;
}

/* It would be built again if it were needed. */
static void drop_index(struct intern_index *index)
{
	free(index->slots);
	*index = (struct intern_index){ 0 };
}

/* Sums what has become alike, and leaves out the records that are no longer used. */
static int compact(struct profile **profile, const struct shrinking *shrinking)
{
	CLEANUP(profile_free) struct profile *copy = profile_new();
	if (!copy)
		return -ENOMEM;
	struct profile *source = *profile;
	node_table_drop_index(&source->nodes);
	drop_index(&source->frames.index);
	drop_index(&source->labels.index);
	struct importer importer = { .target = copy,
				     .keep_addresses = !shrinking->has_dropped_addresses,
				     .keep_threads = true };
	int err = importer_follow(&importer, source) ?: copy_samples(&importer, shrinking);
	ARRAY_FOR_EACH(span, &source->spans)
		err = err ?: import_span(&importer, *span);
	importer_release(&importer);
	if (err < 0)
		return err;
	copy->start_ns = source->start_ns;
	copy->end_ns = source->end_ns;
	copy->losses = source->losses;
	profile_free(source);
	*profile = TAKE(copy);
	return 0;
}

int profile_shrink(struct profile **profile, size_t max_size, struct shrinking *shrinking)
{
	struct round round = { .shrinking = shrinking,
			       .max_size = max_size,
			       .n_nodes = SIZE_MAX,
			       .n_values = SIZE_MAX };
	for (int i = 0; i < MAX_ROUNDS && profile_size(*profile) > max_size; i++) {
		double size = (double)profile_size(*profile);
		round.profile = *profile;
		round.kept_share = MIN(MAX(0.8 * (double)max_size / size, 0.25), 0.67);
		int done = measure(&round)
				   ?: coarsen_largest(&round, false, size / SMALL_PART)
				   ?: coarsen_largest(&round, true, 0);
		if (done <= 0)
			return done;
		int err = compact(profile, shrinking);
		if (err < 0)
			return err;
	}
	return 0;
}
