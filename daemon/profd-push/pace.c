#include "profd-push/pace.h"

#include "base/clock.h"

/* Half of what Pyroscope admits, so that a backlog alone does not trip its rate limiter. */
#define MAX_BYTES_PER_S (2 * MIB)

/* It works on 256 series at once, so any more would wait for a second flush. */
enum {
	MAX_HALVINGS = 8,
	MAX_REQUEST_PARTS = 1 << MAX_HALVINGS,
};

size_t pace_count(const struct pace *pace, const struct series_part *parts, size_t n)
{
	size_t max_size = pace->too_large ? pace->too_large / 2 : MAX_PART_BYTES;
	size_t max_count = MIN(n, (size_t)MAX_REQUEST_PARTS >> pace->n_halvings);
	size_t count = 1, size = parts->size;
	while (count < max_count && size + parts[count].size <= max_size)
		size += parts[count++].size;
	return count;
}

void pace_note(struct pace *pace, const struct series_part *parts, size_t n, int64_t start_ns,
	       int err)
{
	size_t size = 0;
	for (size_t i = 0; i < n; i++)
		size += parts[i].size;
	pace->next_ns =
		start_ns + (int64_t)(MIN(size, MAX_PART_BYTES) * NS_PER_S / MAX_BYTES_PER_S);
	/* A busy server may take a part of each try, and so never the whole of a large request. */
	if (err == -EMSGSIZE)
		pace->too_large = size;
	else if (err < 0)
		pace->n_halvings = MIN(pace->n_halvings + 1, MAX_HALVINGS);
	else if (pace->n_halvings)
		pace->n_halvings--;
}
