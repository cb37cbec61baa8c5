#include "explain/function_survey.h"

#include "explain/own_code.h"
#include "profile/import.h"

#define NOT_OWN UINT32_MAX
#define SOME_FUNCTION (UINT32_MAX - 1) /* a summary has cut the frames that would tell which */

/* The frame's name, or one of those two. */
static uint32_t owner_of_frame(const struct profile *profile, const struct profile_frame *frame)
{
	if (strcmp(profile_string(profile, frame->name), FOLDED_NAME) == 0)
		return SOME_FUNCTION;
	return whose_code(profile, frame) == CODE_OWN ? frame->name : NOT_OWN;
}

/* The same by node, or NULL. The caller frees it. */
static uint32_t *find_owners(const struct profile *profile)
{
	CLEANUP(free) uint32_t *of_frames = calloc(profile->frames.n, sizeof(*of_frames));
	uint32_t *owners = of_frames ? calloc(profile->nodes.n, sizeof(*owners)) : NULL;
	if (!owners)
		return NULL;
	for (size_t id = 0; id < profile->frames.n; id++)
		of_frames[id] = owner_of_frame(profile, &profile->frames.items[id]);
	owners[0] = NOT_OWN;
	for (size_t id = 1; id < profile->nodes.n; id++) {
		const struct profile_node *node = &profile->nodes.items[id];
		uint32_t own = of_frames[node->frame];
		owners[id] = own == NOT_OWN ? owners[node->parent] : own;
	}
	return owners;
}

static struct track_key key_of(const struct profile *profile, const struct profile_sample *sample,
			       uint32_t function)
{
	const struct profile_labels *labels = &profile->labels.items[sample->labels];
	return (struct track_key){ subject_of(labels), SIGNAL_FUNCTION, labels->comm, function };
}

struct weights {
	INTERNED(struct track_key) keys;
	ARRAY(uint64_t) sums;
};

static void weights_release_cleanup(struct weights *weights)
{
	INTERNED_RELEASE(&weights->keys);
	free(weights->sums.items);
}

/* Adds @weight, and returns the key's id. */
static int weigh(struct weights *weights, struct track_key key, uint64_t weight)
{
	int id = PUSH_IF_NEW(&weights->sums, INTERN(&weights->keys, &key), 0);
	if (id >= 0)
		weights->sums.items[id] += weight;
	return id;
}

int survey_build_functions(struct survey *survey, int64_t from_ns)
{
	const struct profile *profile = survey->profile;
	CLEANUP(free) uint32_t *owners = find_owners(profile);
	CLEANUP(free) int *ids = calloc(profile->samples.n + 1, sizeof(*ids));
	CLEANUP(weights_release) struct weights weights = { 0 };
	int err = owners && ids ? survey_build_axis(survey, from_ns, SIGNAL_FUNCTION) : -ENOMEM;
	for (size_t i = 0; !err && i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		ids[i] = weigh(&weights, key_of(profile, sample, owners[sample->stack]),
			       sample->weight);
		err = MIN(ids[i], 0);
	}

	double least_ns = signals[SIGNAL_FUNCTION].min_amount * NS_PER_S;
	for (size_t i = 0; !err && i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		uint32_t owner = owners[sample->stack];
		if (owner == NOT_OWN)
			continue;
		err = survey_add(survey, key_of(profile, sample, 0), sample);
		if (!err && owner != SOME_FUNCTION &&
		    (double)weights.sums.items[ids[i]] >= least_ns)
			err = survey_add(survey, key_of(profile, sample, owner), sample);
	}
	return err;
}
