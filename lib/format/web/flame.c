#include "format/web/flame.h"

#include <math.h>

#include "format/text/units.h"

enum {
	N_SHADES = 6,  /* of a kind of frame, so that neighbours differ */
	N_DEGREES = 3, /* of a change */
};

static double size_of(const struct call_tree *tree, const struct call_node *node)
{
	if (!tree->has_base)
		return (double)node->total.weight[SIDE_MAIN];
	struct change change = change_of(tree, &node->total);
	return change.before + change.after;
}

static void choose_tone(const struct call_tree *tree, struct flame_frame *frame)
{
	if (!tree->has_base) {
		const char *name = call_name(tree, frame->node->function);
		snprintf(frame->tone, sizeof(frame->tone), "%s s%u",
			 call_kind_name(tree->functions.items[frame->node->function].kind),
			 (unsigned)(hash_record(name, strlen(name)) % N_SHADES));
		return;
	}
	struct change change = change_of(tree, &frame->node->total);
	if (change_is_noise(change)) {
		snprintf(frame->tone, sizeof(frame->tone), "same");
		return;
	}
	int degree = (int)(N_DEGREES * change_size(change) / fmax(change.before, change.after));
	snprintf(frame->tone, sizeof(frame->tone), "%s d%c",
		 change.after > change.before ? "more" : "less", '0' + MIN(degree, N_DEGREES - 1));
}

static int compare_sizes(const void *left, const void *right)
{
	return descending(*(const double *)left, *(const double *)right);
}

/* The size of the widest frame that there is no room for, or -1. */
static int find_cutoff(const struct call_tree *tree, double *ret)
{
	*ret = -1;
	if (tree->nodes.n <= MAX_FLAME_FRAMES)
		return 0;
	CLEANUP(free) double *sizes = calloc(tree->nodes.n, sizeof(*sizes));
	if (!sizes)
		return -ENOMEM;
	for (size_t i = 0; i < tree->nodes.n; i++)
		sizes[i] = size_of(tree, &tree->nodes.items[i]);
	qsort(sizes, tree->nodes.n, sizeof(*sizes), compare_sizes);
	*ret = sizes[MAX_FLAME_FRAMES];
	return 0;
}

int flame_lay_out(struct flame *flame)
{
	const struct call_tree *tree = flame->tree;
	CLEANUP(free) double *next_left = calloc(tree->max_depth + 2, sizeof(*next_left));
	double cutoff, whole = size_of(tree, tree->nodes.items);
	if (!next_left || find_cutoff(tree, &cutoff) < 0)
		return -ENOMEM;

	ARRAY_FOR_EACH(node, &tree->nodes) {
		double size = size_of(tree, node);
		if (size <= cutoff && node->depth) {
			flame->n_omitted++;
			continue;
		}
		struct flame_frame frame = {
			.node = node,
			.left = next_left[node->depth],
			.width = whole > 0 ? size / whole : !node->depth,
		};
		next_left[node->depth] += frame.width;
		next_left[node->depth + 1] = frame.left;
		choose_tone(tree, &frame);
		if (ARRAY_PUSH(&flame->frames, frame) < 0)
			return -ENOMEM;
	}
	return 0;
}

void flame_release_cleanup(struct flame *flame)
{
	ARRAY_RELEASE(&flame->frames);
}

static json_t *frame_json(const struct call_tree *tree, const struct flame_frame *frame, int name)
{
	const struct call_node *node = frame->node;
	if (!tree->has_base)
		return json_pack("[i i s I I I]", name, node->depth, frame->tone,
				 (json_int_t)node->total.weight[SIDE_MAIN],
				 (json_int_t)node->self.weight[SIDE_MAIN],
				 (json_int_t)node->total.count[SIDE_MAIN]);
	struct change change = change_of(tree, &node->total);
	return json_pack("[i i s f f]", name, node->depth, frame->tone, change.before,
			 change.after);
}

json_t *function_json(const struct call_tree *tree, uint32_t id)
{
	return json_pack("[s s s]", call_name(tree, id), id ? call_file(tree, id) : "",
			 call_kind_name(tree->functions.items[id].kind));
}

json_t *flame_json(const struct flame *flame)
{
	const struct call_tree *tree = flame->tree;
	CLEANUP(free) int *positions = calloc(tree->functions.n, sizeof(*positions)); /* + 1 */
	json_auto_t *functions = json_array();
	json_auto_t *frames = json_array();
	if (!positions)
		return NULL;

	ARRAY_FOR_EACH(frame, &flame->frames) {
		uint32_t id = frame->node->function;
		if (!positions[id]) {
			if (json_array_append_new(functions, function_json(tree, id)) < 0)
				return NULL;
			positions[id] = (int)json_array_size(functions);
		}
		if (json_array_append_new(frames, frame_json(tree, frame, positions[id] - 1)) < 0)
			return NULL;
	}
	return json_pack("{ss sb sb sI sO sO}", "unit", unit_name(call_tree_unit(tree)), "isChange",
			 tree->has_base, "byShare", change_is_of_shares(tree), "omitted",
			 (json_int_t)flame->n_omitted, "functions", functions, "frames", frames);
}
