#include "profile/live_table.h"

enum {
	MAX_LIVE_SAMPLES = 1 << 20 /* reached only if the history cannot take them */
};

/* A thread's next stack mostly begins like its last one, and finding a node costs two cache misses.
 */
int live_add_stack(struct live_table *live, uint32_t tid, const uint32_t *frames, size_t n)
{
	struct stack_trail *trail = &live->trails[tid % N_TRAILS];
	size_t depth = 0;
	while (depth < MIN(n, trail->depth) && trail->steps[depth].frame == frames[n - 1 - depth])
		depth++;
	int stack = depth ? (int)trail->steps[depth - 1].node : 0;
	for (; depth < n && stack >= 0; depth++) {
		stack = profile_add_node(live->profile, stack, frames[n - 1 - depth]);
		if (depth < MAX_TRAIL_DEPTH && stack >= 0) {
			trail->steps[depth].frame = frames[n - 1 - depth];
			trail->steps[depth].node = stack;
			trail->depth = depth + 1;
		}
	}
	return stack;
}

bool live_stack_is(const struct live_table *live, uint32_t stack, const uint32_t *frames, size_t n)
{
	const struct profile_node *nodes = live->profile->nodes.items;
	size_t i = 0;
	for (; stack && i < n && nodes[stack].frame == frames[i]; i++)
		stack = nodes[stack].parent;
	return !stack && i == n;
}

int live_add_sample(struct live_table *live, int event, struct profile_sample sample)
{
	if (event < 0 || live->profile->samples.n >= MAX_LIVE_SAMPLES)
		return -ENOMEM;
	sample.event = event;
	sample.time_ns = MAX(sample.time_ns + live->wall_offset_ns, 0);
	return ARRAY_PUSH(&live->profile->samples, sample);
}

void live_replace(struct live_table *live, struct profile *next)
{
	profile_free(live->profile);
	live->profile = next;
	live->generation++;
	for (size_t i = 0; i < N_TRAILS; i++)
		live->trails[i].depth = 0;
}

void live_move(struct stack_and_labels *ids, struct importer *importer)
{
	int stack = importer ? import_stack(importer, ids->stack) : 0;
	int labels =
		importer ? import_labels(importer, importer->source->labels.items[ids->labels]) : 0;
	*ids = (struct stack_and_labels){ MAX(stack, 0), MAX(labels, 0) };
}
