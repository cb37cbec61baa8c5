#include "runtime/readers/read_walk.h"

/* When nothing can be asked, as after an exit, what held so lately is taken to hold still. */
#define TRUSTED_NS (3 * NS_PER_S)
#define COLLECTION_NS (4 * NS_PER_MS) /* of young objects, as a rule */

enum {
	MAX_READINGS = 3
};

/* A place is added only with its question. Returns whether there is a round to wait for. */
static bool ask(struct read_walk *walk, struct place *place, const struct place_key *key,
		uint64_t address)
{
	struct target *target = walk->target;
	if (!place && walk->is_full)
		return false;
	if (target->queued.n >= MAX_QUEUED_QUESTIONS)
		return true;
	place = place ?: places_add(&target->places, key, address);
	return place && target_ask(target, place);
}

/* If functions were freed between the sample and the reading, the answer may be of their
 * successors. */
static bool is_of_epoch(const struct read_walk *walk, const struct place *place)
{
	return !walk->epoch || !place->epoch || walk->epoch == place->epoch ||
	       walk->epoch == place->earlier_epoch ||
	       (place->answer.code && place->since_ns <= walk->time_ns &&
		walk->time_ns <= place->valid_ns);
}

/* A reading that met the collector lacks names, and one from before the binary was read lines. */
static bool may_improve(const struct read_walk *walk, const struct place *place)
{
	struct target *target = walk->target;
	if (!walk->may_ask || !place->answer.is_passing || !place->key.identity)
		return false;
	if (place->answer.kind == CODE_FUNCTION || place->n_readings >= MAX_READINGS)
		return place->valid_ns < target->certain_ns;
	target->next_round_ns = MAX(target->next_round_ns, place->valid_ns + COLLECTION_NS);
	return true;
}

static const struct place *find(struct read_walk *walk, const struct place_key *key,
				uint64_t address, uint64_t mark)
{
	struct place *place = places_find(&walk->target->places, key, address);
	if (LIKELY(place && mark && place->mark == mark)) {
		place->valid_ns = MAX(place->valid_ns, walk->time_ns);
		return place;
	}
	if (place && place->valid_ns >= walk->time_ns && !may_improve(walk, place)) {
		if (!is_of_epoch(walk, place))
			return NULL;
		if (!place->answer.is_passing)
			place->mark = MAX(place->mark, mark);
		return place;
	}
	bool is_known = place && place->valid_ns;
	if (!walk->may_ask)
		return is_known && !place->answer.is_passing && is_of_epoch(walk, place) &&
				       walk->time_ns - place->valid_ns < TRUSTED_NS
			       ? place
			       : NULL;
	walk->has_asked |= ask(walk, place, key, address);
	walk->has_missed |= !is_known;
	/* It has most likely not changed, so the walk goes on to find the next questions. */
	return is_known && walk->has_asked ? place : NULL;
}

const struct place *read_walk_find(struct read_walk *walk, const struct place_key *key,
				   uint64_t address, uint64_t mark)
{
	const struct place *place = find(walk, key, address, mark);
	walk->n_unknown += !place;
	return place;
}

void read_walk_prefetch(struct read_walk *walk, const struct place_key *key, uint64_t address)
{
	struct place *place = places_find(&walk->target->places, key, address);
	if (!place || !place->valid_ns)
		ask(walk, place, key, address);
}

bool read_walk_name(struct read_walk *walk, const struct place *place, struct unwound_frame *frame)
{
	if (walk->n_frames + place->answer.n_frames > MAX_READ_FRAMES)
		return false;
	walk->n_frames += place->answer.n_frames;
	frame->place = place->answer.n_frames ? place - walk->target->places.all.items + 1 : 0;
	return true;
}
