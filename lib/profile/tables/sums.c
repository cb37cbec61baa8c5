#include "profile/tables/sums.h"

enum {
	MIN_SLOTS = 1024,
	STACKS_AHEAD = 256,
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

static int grow(const struct profile *profile, struct sum_index *index)
{
	size_t n_slots = MAX(2 * index->slots.n, MIN_SLOTS);
	id_map slots = { 0 };
	if (n_slots > UINT32_MAX || id_map_extend(&slots, n_slots) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH(slot, &index->slots)
		if (*slot)
			*find_slot(profile, &slots, &profile->samples.items[*slot - 1]) = *slot;
	ARRAY_RELEASE(&index->slots);
	index->slots = slots;
	return 0;
}

/* Where the index has the sum that is like @sample, or 0, which the caller replaces. */
static uint32_t *find_entry(const struct profile *profile, struct sum_index *index,
			    const struct profile_sample *sample)
{
	if (UNLIKELY(sample->stack >= index->first_of_stack.n) &&
	    id_map_extend(&index->first_of_stack, sample->stack + STACKS_AHEAD) < 0)
		return NULL;
	uint32_t *entry = &index->first_of_stack.items[sample->stack];
	if (!*entry || alike(&profile->samples.items[*entry - 1], sample))
		return entry;
	if (UNLIKELY(index->n_slots_used >= index->slots.n / 2) && grow(profile, index) < 0)
		return NULL;
	entry = find_slot(profile, &index->slots, sample);
	index->n_slots_used += !*entry;
	return entry;
}

int profile_add_to_sum(struct profile *profile, struct sum_index *index,
		       const struct profile_sample *sample)
{
	while (UNLIKELY(index->n_seen < profile->samples.n)) {
		uint32_t *entry =
			find_entry(profile, index, &profile->samples.items[index->n_seen]);
		if (!entry)
			return -ENOMEM;
		*entry = ++index->n_seen;
	}

	uint32_t *entry = find_entry(profile, index, sample);
	if (!entry)
		return -ENOMEM;
	if (*entry) {
		struct profile_sample *sum = &profile->samples.items[*entry - 1];
		/* A sum that is full stays as it is, and a second one begins. */
		if (sample->count <= UINT32_MAX - sum->count) {
			sum->count += sample->count;
			sum->weight += sample->weight;
			return 0;
		}
	}
	if (ARRAY_PUSH(&profile->samples, *sample) < 0)
		return -ENOMEM;
	*entry = index->n_seen = profile->samples.n;
	return 0;
}

void sum_index_release_cleanup(struct sum_index *index)
{
	free(index->first_of_stack.items);
	free(index->slots.items);
	*index = (struct sum_index){ 0 };
}
