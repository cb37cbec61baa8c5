#include "runtime/readers/read_walk.h"

/* When nothing can be asked, as after an exit, what held so lately is taken to hold still. */
#define TRUSTED_NS (3 * NS_PER_S)

static void ask(struct read_walk *walk, struct place *place)
{
	walk->has_asked = true;
	if (place)
		target_ask(walk->target, place);
}

const struct place *read_walk_find(struct read_walk *walk, const struct place_key *key,
				   uint64_t address, uint64_t mark)
{
	struct places *places = &walk->target->places;
	struct place *place = places_find(places, key, address);
	if (LIKELY(place && mark && place->mark == mark)) {
		place->valid_ns = MAX(place->valid_ns, walk->time_ns);
		return place;
	}
	if (place && place->valid_ns >= walk->time_ns) {
		if (!place->answer.is_passing)
			place->mark = MAX(place->mark, mark);
		return place;
	}
	bool is_known = place && place->valid_ns;
	if (!walk->may_ask)
		return is_known && !place->answer.is_passing &&
				       walk->time_ns - place->valid_ns < TRUSTED_NS
			       ? place
			       : NULL;
	if (!place)
		place = places_add(places, key, address);
	ask(walk, place);
	walk->has_missed |= !is_known;
	/* It has most likely not changed, so the walk goes on to find the next questions. */
	return is_known ? place : NULL;
}

void read_walk_prefetch(struct read_walk *walk, const struct place_key *key, uint64_t address)
{
	struct places *places = &walk->target->places;
	struct place *place = places_find(places, key, address) ?: places_add(places, key, address);
	if (place && !place->valid_ns)
		target_ask(walk->target, place);
}

bool read_walk_name(struct read_walk *walk, const struct place *place, struct unwound_frame *frame)
{
	if (walk->n_frames + place->answer.n_frames > MAX_READ_FRAMES)
		return false;
	walk->n_frames += place->answer.n_frames;
	frame->place = place->answer.n_frames ? place - walk->target->places.all.items + 1 : 0;
	return true;
}
