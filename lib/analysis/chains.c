#include "analysis/chains.h"

/* A stray sample in a caller, or a stack that was cut, should not break a chain. */
#define MIN_COMMON_SHARE 0.99

const struct rank *chain_caller(const ranking *all, const struct rank *rank)
{
	if (!rank->caller)
		return NULL;
	const struct rank *caller = &all->items[rank->caller - 1];
	uint64_t larger = 0;
	for (enum call_side side = 0; side < N_SIDES; side++) {
		uint64_t own = rank->total.weight[side], outer = caller->total.weight[side];
		if (own != outer && share_of(MIN(own, outer), MAX(own, outer)) < MIN_COMMON_SHARE)
			return NULL;
		larger += MAX(own, outer);
	}
	return share_of(rank->caller_lead, larger) >= MIN_COMMON_SHARE ? caller : NULL;
}

size_t count_chain_callers(const ranking *all, const struct rank *rank)
{
	size_t n = 0;
	while (n < all->n && (rank = chain_caller(all, rank)))
		n++;
	return n;
}

int find_chain_ends(const ranking *all, ranking *ret)
{
	CLEANUP(free) bool *goes_on = calloc(all->n + 1, sizeof(*goes_on));
	if (!goes_on)
		return -ENOMEM;
	ARRAY_FOR_EACH(rank, all)
		if (chain_caller(all, rank))
			goes_on[rank->caller - 1] = true;
	for (size_t i = 0; i < all->n; i++)
		if (!goes_on[i] && ARRAY_PUSH(ret, all->items[i]) < 0)
			return -ENOMEM;
	return 0;
}
