#include "profile/tables/look_ahead.h"

enum {
	FRAMES_AT_ONCE = 128,
	NODES_AT_ONCE = 512,
};

/* Replaces *@id by the target's. 1 if that is known and else 0, to be combined with no branch. */
static int is_known(const id_map *map, uint32_t *id)
{
	*id = map->items[*id] - 1;
	return *id != UINT32_MAX;
}

static void seek_string(struct importer *importer, uint32_t id)
{
	if (importer->strings.items[id])
		return;
	const char *string = profile_string(importer->source, id);
	importer->strings.items[id] =
		string_table_find(&importer->target->strings, string, strlen(string)) + 1;
}

static void seek_frames(struct importer *importer)
{
	const struct profile *source = importer->source;
	struct profile_frame wanted[FRAMES_AT_ONCE];
	uint32_t ids[FRAMES_AT_ONCE] = { 0 };
	size_t n = 0, id = importer->n_frames_sought;
	for (size_t end = MIN(id + FRAMES_AT_ONCE, source->frames.n); id < end; id++) {
		struct profile_frame *frame = &wanted[n];
		*frame = importer_kept_frame(importer, id);
		seek_string(importer, frame->name);
		seek_string(importer, frame->source);
		ids[n] = id;
		n += (importer->frames.items[id] == 0) &
		     is_known(&importer->strings, &frame->name) &
		     is_known(&importer->strings, &frame->source) &
		     is_known(&importer->files, &frame->file);
	}
	importer->n_frames_sought = id;

	int found[FRAMES_AT_ONCE];
	INTERNED_FIND_ALL(&importer->target->frames, wanted, n, found);
	for (size_t i = 0; i < n; i++)
		importer->frames.items[ids[i]] = found[i] + 1;
}

/* Nodes whose parent and frame the target has. */
struct round {
	struct profile_node wanted[NODES_AT_ONCE];
	uint32_t ids[NODES_AT_ONCE];
	size_t n;
};

static void consider(const struct importer *importer, uint32_t id, struct round *round)
{
	struct profile_node node = importer->source->nodes.items[id];
	bool is_wanted = (importer->nodes.items[id] == 0) &
			 is_known(&importer->nodes, &node.parent) &
			 is_known(&importer->frames, &node.frame);
	round->wanted[round->n] = node;
	round->ids[round->n] = id;
	round->n += is_wanted;
}

void look_further(struct importer *importer)
{
	const struct node_table *nodes = &importer->source->nodes;
	size_t first = importer->n_nodes_sought, end = MIN(first + NODES_AT_ONCE, nodes->n);
	importer->n_nodes_sought = end;
	struct round round;
	round.n = 0;
	for (size_t id = first; id < end; id++) {
		while (importer->n_frames_sought <= nodes->items[id].frame)
			seek_frames(importer);
		consider(importer, id, &round);
	}

	/* Each round goes one call further down every stack. */
	while (round.n) {
		int found[NODES_AT_ONCE];
		size_t n = round.n;
		node_table_find_all(&importer->target->nodes, round.wanted, n, found);
		round.n = 0;
		for (size_t i = 0; i < n; i++) {
			uint32_t id = round.ids[i];
			importer->nodes.items[id] = found[i] + 1;
			if (found[i] >= 0 && id + 1 < end && nodes->items[id + 1].parent == id)
				consider(importer, id + 1, &round);
		}
	}
}
