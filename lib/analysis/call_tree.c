#include "analysis/call_tree.h"

#include "profile/selector.h"

struct edge {
	uint32_t parent;
	uint32_t function;
};

/* Where a stack of the profile last landed in the tree. Most stacks occur in one group only. */
struct placement {
	uint32_t group;
	uint32_t node;
};

/* The tree, with its nodes in order of first sight. */
struct builder {
	struct call_tree *tree;
	const struct call_tree_options *options;
	enum name_setting setting;
	enum call_side side; /* that is being added */
	INTERNED(struct edge) edges;
	ARRAY(struct call_cost) costs; /* by edge */
	ARRAY(uint32_t) pending;       /* stacks of the profile that are still to be placed */
};

static void builder_release_cleanup(struct builder *builder)
{
	INTERNED_RELEASE(&builder->edges);
	ARRAY_RELEASE(&builder->costs);
	ARRAY_RELEASE(&builder->pending);
}

static int add_text(struct builder *builder, const char *raw)
{
	CLEANUP(free) char *text = text_clean(raw, builder->options->style);
	return text ? string_table_add(&builder->tree->strings, text, strlen(text)) : -ENOMEM;
}

static int add_function(struct builder *builder, const char *name, const char *file, uint32_t kind,
			uint32_t member)
{
	int name_id = add_text(builder, name), file_id = add_text(builder, file);
	if (name_id < 0 || file_id < 0)
		return -ENOMEM;
	struct call_function function = { name_id, file_id, kind, member };
	return INTERN(&builder->tree->functions, &function);
}

static int add_frame(struct builder *builder, const struct profile *profile, uint32_t id)
{
	const struct function_set *set = builder->tree->set;
	const struct profile_frame *frame = &profile->frames.items[id];
	const char *path = frame_path(profile, frame);
	enum call_identity identity = builder->options->identity;

	if (identity == CALLS_BY_FILE && frame->kind != FRAME_TRUNCATED) {
		/* A script is in no binary, and pprof has no kind for its frames. */
		bool is_script = frame->kind == FRAME_INTERPRETED || !*path;
		const char *file = is_script ? profile_string(profile, frame->source) : path;
		return add_function(builder, *file ? file : UNKNOWN_NAME, "", FRAME_NATIVE, 0);
	}

	CLEANUP(free)
	char *name = function_name_of_frame(set, profile, builder->side, id, builder->setting);
	if (!name)
		return -ENOMEM;
	if (identity != CALLS_BY_NAME_AND_FILE)
		return add_function(builder, name, "", frame->kind, 0);
	uint32_t member = set->by_frame[builder->side][id];
	uint32_t binary = set->functions.items[member].binary;
	return add_function(builder, name, binary ? path_set_get(&set->binaries, binary) : path,
			    frame->kind, member);
}

/* Passes on an error in @function. */
static int add_edge(struct builder *builder, uint32_t parent, int function)
{
	if (function < 0)
		return function;
	struct edge edge = { .parent = parent, .function = function };
	return PUSH_IF_NEW(&builder->costs, INTERN(&builder->edges, &edge),
			   (struct call_cost){ 0 });
}

static int add_group(struct builder *builder, const struct profile *profile,
		     const struct profile_sample *sample)
{
	int node = 0;
	for (size_t i = 0; node >= 0 && i < builder->options->keys->n; i++) {
		char scratch[LABEL_VALUE_SIZE];
		const char *value =
			profile_label(profile, sample, builder->options->keys->items[i], scratch);
		node = add_edge(builder, node, add_function(builder, value, "", CALL_GROUP, 0));
	}
	return node;
}

/* @functions and @placements are by id in @profile, and zero until known. */
static int add_stack(struct builder *builder, const struct profile *profile, uint32_t stack,
		     uint32_t group, int *functions, struct placement *placements)
{
	while (stack && !(placements[stack].node && placements[stack].group == group)) {
		if (ARRAY_PUSH(&builder->pending, stack) < 0)
			return -ENOMEM;
		stack = profile->nodes.items[stack].parent;
	}

	int node = (int)(stack ? placements[stack].node : group);
	while (node >= 0 && builder->pending.n) {
		stack = builder->pending.items[--builder->pending.n];
		uint32_t frame = profile->nodes.items[stack].frame;
		if (!functions[frame])
			functions[frame] = add_frame(builder, profile, frame);
		node = add_edge(builder, node, functions[frame]);
		placements[stack] = (struct placement){ .group = group, .node = node };
	}
	return node;
}

static int add_profile(struct builder *builder, const struct profile *profile, enum call_side side)
{
	CLEANUP(free) int *functions = calloc(profile->frames.n, sizeof(*functions));
	CLEANUP(free) struct placement *placements = calloc(profile->nodes.n, sizeof(*placements));
	if (!functions || !placements)
		return -ENOMEM;

	builder->side = side;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		int node = add_group(builder, profile, sample);
		if (node >= 0 && builder->options->identity != CALLS_NONE)
			node = add_stack(builder, profile, sample->stack, node, functions,
					 placements);
		if (node < 0)
			return node;
		if (builder->options->place_samples &&
		    ARRAY_PUSH(&builder->tree->sample_nodes[side], node) < 0)
			return -ENOMEM;
		builder->costs.items[node].weight[side] += sample->weight;
		builder->costs.items[node].count[side] += sample->count;
	}
	return summarize(profile, &builder->tree->summaries[side]);
}

static int compare_edges(const void *a, const void *b, void *context)
{
	const struct builder *builder = context;
	const struct call_tree *tree = builder->tree;
	const struct edge *x = &builder->edges.items[*(const uint32_t *)a];
	const struct edge *y = &builder->edges.items[*(const uint32_t *)b];
	int order = COMPARE(x->parent, y->parent)
			    ?: strcmp(call_name(tree, x->function), call_name(tree, y->function));
	return order ?: COMPARE(x->function, y->function);
}

/* Puts the nodes in depth-first order without recursion, since a stack may be of any depth. */
static int lay_out(struct builder *builder)
{
	struct call_tree *tree = builder->tree;
	size_t n = builder->edges.n;
	CLEANUP(free) uint32_t *order = calloc(n, sizeof(*order));
	CLEANUP(free) struct {
		uint32_t size;	     /* of the subtree, less its root */
		uint32_t position;   /* in tree->nodes */
		uint32_t next_child; /* how many places the earlier children have taken */
	} *slots = calloc(n, sizeof(*slots));
	if (!order || !slots || ARRAY_RESERVE(&tree->nodes, n) < 0)
		return -ENOMEM;

	for (size_t id = n - 1; id > 0; id--) {
		order[id] = id;
		slots[builder->edges.items[id].parent].size += slots[id].size + 1;
	}
	/* A parent's id is below its children's, so this order places it before them. */
	qsort_r(order + 1, n - 1, sizeof(*order), compare_edges, builder);

	struct call_node *nodes = tree->nodes.items;
	nodes[0] = (struct call_node){ .self = builder->costs.items[0] };
	for (size_t i = 1; i < n; i++) {
		uint32_t id = order[i];
		const struct edge *edge = &builder->edges.items[id];
		uint32_t parent = slots[edge->parent].position;
		slots[id].position = parent + 1 + slots[edge->parent].next_child;
		slots[edge->parent].next_child += slots[id].size + 1;
		nodes[slots[id].position] = (struct call_node){
			.parent = parent,
			.function = edge->function,
			.depth = nodes[parent].depth + 1,
			.self = builder->costs.items[id],
		};
	}
	tree->nodes.n = n;
	for (int side = 0; side < N_SIDES; side++)
		ARRAY_FOR_EACH(node, &tree->sample_nodes[side])
			*node = slots[*node].position;

	for (size_t i = n; i-- > 0;) {
		call_cost_add(&nodes[i].total, &nodes[i].self);
		if (i > 0)
			call_cost_add(&nodes[nodes[i].parent].total, &nodes[i].total);
		tree->max_depth = MAX(tree->max_depth, nodes[i].depth);
	}
	return 0;
}

static enum name_setting choose_setting(const struct call_tree_options *options)
{
	if (options->shows_files)
		return NAME_BESIDE_FILE;
	for (size_t i = 0; i < options->keys->n; i++)
		if (strcasecmp(options->keys->items[i], "comm") == 0)
			return options->style == TEXT_FOLDED ? NAME_IN_STACK : NAME_UNDER_PROGRAM;
	return NAME_ALONE;
}

int call_tree_new(const struct profile *profile, const struct profile *base,
		  const struct call_tree_options *options, struct call_tree **ret)
{
	CLEANUP(call_tree_free) struct call_tree *tree = calloc(1, sizeof(*tree));
	if (!tree ||
	    (options->identity != CALLS_NONE && function_set_new(profile, base, &tree->set) < 0))
		return -ENOMEM;
	tree->n_groups = options->keys->n;
	tree->has_base = base;

	/* The root is a function of its own, even if a process has the same name. */
	CLEANUP(builder_release)
	struct builder builder = { .tree = tree,
				   .options = options,
				   .setting = choose_setting(options) };
	int err = add_edge(&builder, 0, add_function(&builder, "all", "all", CALL_GROUP, 0));
	if (err >= 0)
		err = add_profile(&builder, profile, SIDE_MAIN);
	if (err >= 0 && base)
		err = add_profile(&builder, base, SIDE_BASE);
	if (err >= 0)
		err = lay_out(&builder);
	if (err < 0)
		return err;
	*ret = TAKE(tree);
	return 0;
}

void call_tree_free(struct call_tree *tree)
{
	if (!tree)
		return;
	string_table_release(&tree->strings);
	function_set_free(tree->set);
	INTERNED_RELEASE(&tree->functions);
	ARRAY_RELEASE(&tree->nodes);
	for (int side = 0; side < N_SIDES; side++)
		ARRAY_RELEASE(&tree->sample_nodes[side]);
	free(tree);
}
