#include "proc/address_space.h"

/* With the request that its owner queues for it. */
#define LISTING_BYTES 256

struct listing *listing_new(struct mapping_pool *pool)
{
	struct listing *listing = malloc(sizeof(*listing));
	if (!listing)
		return NULL;
	*listing = (struct listing){ .n_references = 1, .is_pending = true, .mappings.pool = pool };
	pool->bytes += LISTING_BYTES;
	return listing;
}

struct listing *listing_ref(struct listing *listing)
{
	if (listing)
		listing->n_references++;
	return listing;
}

void listing_unref(struct listing *listing)
{
	if (!listing || --listing->n_references)
		return;
	mapping_tree_release(&listing->mappings);
	listing->mappings.pool->bytes -= LISTING_BYTES;
	free(listing);
}

void listing_finish(struct listing *listing)
{
	listing->is_pending = false;
	wait_list_wake(&listing->waiting);
	listing_unref(listing);
}

struct address_space address_space_copy(const struct address_space *space)
{
	return (struct address_space){ .seen = mapping_tree_copy(&space->seen),
				       .listed = listing_ref(space->listed),
				       .forked_ns = space->forked_ns,
				       .has_gaps = space->has_gaps };
}

void address_space_release(struct address_space *space)
{
	mapping_tree_release(&space->seen);
	listing_unref(TAKE(space->listed));
	space->has_gaps = true;
}

struct address_space address_space_for(const struct address_space *space, uint64_t entry_sp)
{
	struct address_space own = *space;
	const struct listing *listed = space->listed;
	if (listed && listed->stack_end && entry_sp &&
	    (entry_sp < listed->stack_start || entry_sp > listed->stack_end))
		own = (struct address_space){ own.seen, .has_gaps = true };
	return own;
}

int address_space_map(struct address_space *space, const struct mapping *mapping)
{
	struct mapping added = *mapping;
	if (added.start >= added.end)
		return 0;
	/* A JIT compiler maps thousands of pieces side by side. */
	const struct mapping *before = mapping_tree_next(&space->seen, added.start - !!added.start);
	if (!added.file && before && !before->file && added.lacks_file == before->lacks_file &&
	    before->start <= added.start) {
		/* And it makes the same ones executable again and again. */
		if (added.end <= before->end)
			return 0;
		added.start = before->start;
		added.since_ns = before->since_ns;
	}
	return mapping_tree_replace(&space->seen, added.start, added.end, &added);
}

int address_space_forget(struct address_space *space, uint64_t start, uint64_t end)
{
	return mapping_tree_replace(&space->seen, start, end, NULL);
}

int address_space_find(const struct address_space *space, uint64_t address, int64_t time_ns,
		       struct mapping *ret)
{
	uint64_t low = 0, high = UINT64_MAX;
	const struct mapping *found = mapping_tree_find(&space->seen, address, &low, &high);
	if (!found && space->listed) {
		if (space->listed->is_pending)
			return -EAGAIN;
		found = mapping_tree_find(&space->listed->mappings, address, &low, &high);
		time_ns = MIN(time_ns, space->forked_ns ?: INT64_MAX);
	}
	if (!found || found->since_ns > time_ns)
		return found ? -ESTALE : -ENOENT;
	*ret = mapping_clipped(*found, low, high);
	return 0;
}

bool address_space_is_whole(const struct address_space *space, int64_t time_ns)
{
	const struct listing *listed = space->listed;
	return !space->has_gaps && (!listed || (listed->whole_ns && listed->whole_ns < time_ns));
}

static bool overlaps(const struct mapping_tree *tree, uint64_t start, uint64_t end)
{
	const struct mapping *next = mapping_tree_next(tree, start);
	return next && next->start < end;
}

bool address_space_may_hold(const struct address_space *space, uint64_t start, uint64_t end)
{
	const struct listing *listed = space->listed;
	return overlaps(&space->seen, start, end) ||
	       (listed && (listed->is_pending || overlaps(&listed->mappings, start, end)));
}

int64_t address_space_arrival(const struct address_space *space, uint64_t start, uint64_t end)
{
	int64_t arrival_ns = 0;
	for (const struct mapping *seen = mapping_tree_next(&space->seen, start);
	     seen && seen->start < end; seen = mapping_tree_next(&space->seen, seen->end))
		arrival_ns = MAX(arrival_ns, seen->since_ns);
	return arrival_ns;
}
