#include "profile/sums.h"

enum {
	MIN_SLOTS = 1024,
};

static bool alike(const struct profile_sample *a, const struct profile_sample *b)
{
	return a->stack == b->stack && a->labels == b->labels && a->time_ns == b->time_ns &&
	       a->event == b->event && a->cpu == b->cpu;
}

static uint32_t *find_slot(const struct profile *profile, id_map *slots,
			   const struct profile_sample *sample)
{
	uint64_t hash = hash_u64(sample->time_ns ^ ((uint64_t)sample->event << 16 | sample->cpu));
	hash = hash_u64(hash ^ ((uint64_t)sample->labels << 32 | sample->stack));
	size_t mask = slots->n - 1, slot = hash & mask;
	while (slots->items[slot] &&
	       !alike(&profile->samples.items[slots->items[slot] - 1], sample))
		slot = (slot + 1) & mask;
	return &slots->items[slot];
}

static int grow(const struct profile *profile, id_map *slots)
{
	size_t n_slots = MIN_SLOTS;
	while (profile->samples.n >= n_slots / 2)
		n_slots *= 2;
	ARRAY_RELEASE(slots);
	if (n_slots > UINT32_MAX || id_map_extend(slots, n_slots) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < profile->samples.n; i++)
		*find_slot(profile, slots, &profile->samples.items[i]) = i + 1;
	return 0;
}

int profile_add_to_sum(struct profile *profile, id_map *slots, const struct profile_sample *sample)
{
	if (UNLIKELY(profile->samples.n >= slots->n / 2) && grow(profile, slots) < 0)
		return -ENOMEM;

	uint32_t *slot = find_slot(profile, slots, sample);
	if (*slot) {
		struct profile_sample *sum = &profile->samples.items[*slot - 1];
		/* A sum that is full stays as it is, and a second one begins. */
		if (sample->count <= UINT32_MAX - sum->count) {
			sum->count += sample->count;
			sum->weight += sample->weight;
			return 0;
		}
	}
	if (ARRAY_PUSH(&profile->samples, *sample) < 0)
		return -ENOMEM;
	*slot = profile->samples.n;
	return 0;
}
