#include "analysis/call_tree.h"

#include "profile/selector.h"

enum {
	AHEAD = 16 /* of the node or the sample in hand, for prefetching */
};

/* Where a stack of the profile last landed in the tree. Most stacks occur in one group only. */
struct placement {
	uint32_t group;
	uint32_t node;
};

/* What a member of the set last became. Its many frames mostly differ only in their address. */
struct last_frame {
	uint32_t file, source, kind;
	uint32_t function; /* 0 until there is one */
};

/* The innermost group of the samples with some labels. */
struct last_group {
	uint32_t cpu; /* + 1 */
	uint32_t node;
};

/* The tree, with its nodes in order of first sight, and functions in place of their frames. */
struct builder {
	struct call_tree *tree;
	const struct call_tree_options *options;
	enum name_setting setting;
	struct node_table edges;
	ARRAY(uint32_t) pending; /* stacks of the profile that are still to be placed */
};

/* A profile that is being added. The arrays are by its ids, and zero until known. */
struct source {
	const struct profile *profile;
	enum call_side side;
	int *functions;
	struct placement *placements;
	struct last_group *groups;
	struct last_frame *members; /* by id in the set */
};

static void builder_release_cleanup(struct builder *builder)
{
	node_table_release(&builder->edges);
	ARRAY_RELEASE(&builder->pending);
}

static void source_release_cleanup(struct source *source)
{
	free(source->functions);
	free(source->placements);
	free(source->groups);
	free(source->members);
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

static int add_frame(struct builder *builder, const struct source *source, uint32_t id)
{
	const struct profile *profile = source->profile;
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
	char *name = function_name_of_frame(set, profile, source->side, id, builder->setting);
	if (!name)
		return -ENOMEM;
	if (identity != CALLS_BY_NAME_AND_FILE)
		return add_function(builder, name, "", frame->kind, 0);
	uint32_t member = set->by_frame[source->side][id];
	uint32_t binary = set->functions.items[member].binary;
	return add_function(builder, name, binary ? path_set_get(&set->binaries, binary) : path,
			    frame->kind, member);
}

static int function_of_frame(struct builder *builder, struct source *source, uint32_t id)
{
	const struct profile_frame *frame = &source->profile->frames.items[id];
	struct last_frame *last = &source->members[builder->tree->set->by_frame[source->side][id]];
	if (last->function && last->file == frame->file && last->source == frame->source &&
	    last->kind == frame->kind)
		return (int)last->function;
	int function = add_frame(builder, source, id);
	*last = (struct last_frame){ frame->file, frame->source, frame->kind, MAX(function, 0) };
	return function;
}

/* Passes on an error in @function. */
static int add_edge(struct builder *builder, uint32_t parent, int function)
{
	return function < 0 ? function : node_table_add(&builder->edges, parent, function);
}

static int add_group(struct builder *builder, struct source *source,
		     const struct profile_sample *sample)
{
	struct last_group *last = &source->groups[sample->labels];
	if (last->cpu == sample->cpu + 1U)
		return (int)last->node;
	int node = 0;
	for (size_t i = 0; node >= 0 && i < builder->options->keys->n; i++) {
		char scratch[LABEL_VALUE_SIZE];
		const char *value = profile_label(source->profile, sample,
						  builder->options->keys->items[i], scratch);
		node = add_edge(builder, node, add_function(builder, value, "", CALL_GROUP, 0));
	}
	*last = (struct last_group){ sample->cpu + 1, node };
	return node;
}

/* Stacks are mostly placed in order of id, so this begins to fetch what the next will need. */
static void prefetch_after(const struct builder *builder, const struct source *source, size_t stack)
{
	const struct node_table *nodes = &source->profile->nodes;
	if (stack + 2 * AHEAD >= nodes->n)
		return;
	prefetch(&source->placements[nodes->items[stack + 2 * AHEAD].parent]);
	prefetch(&source->functions[nodes->items[stack + 2 * AHEAD].frame]);
	struct profile_node node = nodes->items[stack + AHEAD];
	node_table_prefetch(&builder->edges,
			    (struct profile_node){ source->placements[node.parent].node,
						   source->functions[node.frame] });
}

static int add_stack(struct builder *builder, struct source *source, uint32_t stack, uint32_t group)
{
	const struct profile_node *nodes = source->profile->nodes.items;
	struct placement *placements = source->placements;
	while (stack && !(placements[stack].node && placements[stack].group == group)) {
		if (ARRAY_PUSH(&builder->pending, stack) < 0)
			return -ENOMEM;
		stack = nodes[stack].parent;
	}

	int node = (int)(stack ? placements[stack].node : group);
	while (node >= 0 && builder->pending.n) {
		stack = builder->pending.items[--builder->pending.n];
		prefetch_after(builder, source, stack);
		uint32_t frame = nodes[stack].frame;
		if (!source->functions[frame])
			source->functions[frame] = function_of_frame(builder, source, frame);
		node = add_edge(builder, node, source->functions[frame]);
		placements[stack] = (struct placement){ .group = group, .node = node };
	}
	return node;
}

/* Leaves ids of edges in sample_nodes. */
static int add_profile(struct builder *builder, const struct profile *profile, enum call_side side)
{
	struct call_tree *tree = builder->tree;
	CLEANUP(source_release)
	struct source source = {
		.profile = profile,
		.side = side,
		.functions = calloc(profile->frames.n, sizeof(*source.functions)),
		.placements = calloc(profile->nodes.n, sizeof(*source.placements)),
		.groups = calloc(profile->labels.n, sizeof(*source.groups)),
		.members = calloc(tree->set ? tree->set->functions.n : 1, sizeof(*source.members)),
	};
	if (!source.functions || !source.placements || !source.groups || !source.members ||
	    ARRAY_RESERVE(&tree->sample_nodes[side], profile->samples.n) < 0)
		return -ENOMEM;

	ARRAY_FOR_EACH(sample, &profile->samples) {
		if (profile->samples.items + profile->samples.n - sample > AHEAD)
			prefetch(&source.placements[sample[AHEAD].stack]);
		int node = add_group(builder, &source, sample);
		if (node >= 0 && tree->set)
			node = add_stack(builder, &source, sample->stack, node);
		if (node < 0 || ARRAY_PUSH(&tree->sample_nodes[side], node) < 0)
			return -ENOMEM;
	}
	return summarize(profile, &tree->summaries[side]);
}

static int compare_functions(const void *left, const void *right, void *tree)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return strcmp(call_name(tree, a), call_name(tree, b)) ?: COMPARE(a, b);
}

/* The ids of all edges but the root, in order of name. A counting sort, as names are few. */
static uint32_t *sort_edges(const struct builder *builder)
{
	const struct node_table *edges = &builder->edges;
	size_t n_functions = builder->tree->functions.n;
	CLEANUP(free) uint32_t *functions = calloc(n_functions, sizeof(*functions));
	CLEANUP(free) uint32_t *ends = calloc(n_functions, sizeof(*ends));
	uint32_t *order = functions && ends ? calloc(edges->n, sizeof(*order)) : NULL;
	if (!order)
		return NULL;
	for (size_t i = 0; i < n_functions; i++)
		functions[i] = i;
	qsort_r(functions, n_functions, sizeof(*functions), compare_functions, builder->tree);

	for (size_t id = 1; id < edges->n; id++)
		ends[edges->items[id].frame]++;
	for (size_t i = 1; i < n_functions; i++)
		ends[functions[i]] += ends[functions[i - 1]];
	for (size_t id = 1; id < edges->n; id++)
		order[--ends[edges->items[id].frame]] = id;
	return order;
}

/* Puts the nodes in depth-first order without recursion, since a stack may be of any depth. */
static int lay_out(struct builder *builder)
{
	struct call_tree *tree = builder->tree;
	const struct profile_node *edges = builder->edges.items;
	size_t n = builder->edges.n;
	node_table_drop_index(&builder->edges);
	CLEANUP(free) uint32_t *order = sort_edges(builder);
	CLEANUP(free) struct slot {
		uint32_t size;	   /* of the subtree, less its root */
		uint32_t position; /* among its parent's descendants, and then in tree->nodes */
		uint32_t n_placed; /* of its descendants */
		uint32_t depth;
	} *slots = calloc(n, sizeof(*slots));
	if (!order || !slots || ARRAY_RESERVE(&tree->nodes, n) < 0)
		return -ENOMEM;

	/* A parent's id is below its children's. */
	for (size_t id = n - 1; id > 0; id--)
		slots[edges[id].parent].size += slots[id].size + 1;
	for (size_t i = 0; i < n - 1; i++) {
		struct slot *slot = &slots[order[i]], *parent = &slots[edges[order[i]].parent];
		slot->position = parent->n_placed;
		parent->n_placed += slot->size + 1;
	}
	tree->nodes.items[0] = (struct call_node){ 0 };
	for (size_t id = 1; id < n; id++) {
		const struct slot *parent = &slots[edges[id].parent];
		slots[id].position += parent->position + 1;
		slots[id].depth = parent->depth + 1;
		tree->max_depth = MAX(tree->max_depth, slots[id].depth);
		tree->nodes.items[slots[id].position] = (struct call_node){
			.parent = parent->position,
			.function = edges[id].frame,
			.depth = slots[id].depth,
		};
	}
	tree->nodes.n = n;
	for (int side = 0; side < N_SIDES; side++)
		ARRAY_FOR_EACH(node, &tree->sample_nodes[side])
			*node = slots[*node].position;
	return 0;
}

static void add_costs(struct call_tree *tree, const struct profile *const profiles[N_SIDES])
{
	struct call_node *nodes = tree->nodes.items;
	for (int side = 0; side < N_SIDES && profiles[side]; side++) {
		for (size_t i = 0; i < profiles[side]->samples.n; i++) {
			struct call_cost *cost = &nodes[tree->sample_nodes[side].items[i]].self;
			cost->weight[side] += profiles[side]->samples.items[i].weight;
			cost->count[side] += profiles[side]->samples.items[i].count;
		}
	}
	for (size_t i = tree->nodes.n; i-- > 0;) {
		call_cost_add(&nodes[i].total, &nodes[i].self);
		if (i > 0)
			call_cost_add(&nodes[nodes[i].parent].total, &nodes[i].total);
	}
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
	if (tree->set && builder.setting == NAME_IN_STACK &&
	    function_set_name_in_stacks(tree->set, profile) < 0)
		return -ENOMEM;
	int err = add_edge(&builder, 0, add_function(&builder, "all", "all", CALL_GROUP, 0));
	if (err >= 0)
		err = add_profile(&builder, profile, SIDE_MAIN);
	if (err >= 0 && base)
		err = add_profile(&builder, base, SIDE_BASE);
	if (err >= 0)
		err = lay_out(&builder);
	if (err < 0)
		return err;
	add_costs(tree, (const struct profile *[]){ profile, base });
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
