#include "analysis/runtimes/program_stacks.h"

#include "analysis/runtimes/frame_roles.h"

enum {
	NODES_AHEAD = 16
};

/* What becomes of one of the old stacks. */
struct outcome {
	uint32_t bare;	/* the new stack, with none of the runtime's frames */
	uint32_t shown; /* @bare, or with them all while there is no owner */
	uint8_t role;	/* of its leaf */
	uint8_t owner;	/* the role of the innermost program's function or work, or ROLE_OTHER */
	bool is_in_owned_sample;
};

struct rewrite {
	struct profile *profile;
	const uint8_t *roles;	  /* by frame */
	const bool *is_inlined;	  /* likewise; the frames themselves would not stay in the cache */
	struct outcome *outcomes; /* by old node */
	struct node_table nodes;
};

static bool is_runtimes(enum frame_role role)
{
	return role == ROLE_RUNTIME || role_work_name(role);
}

/* Passes on an error in @frame. */
static int add_call(struct rewrite *rewrite, uint32_t caller, int frame)
{
	return frame < 0 ? frame : node_table_add(&rewrite->nodes, caller, frame);
}

/* It is in the runtime's file, so that two runtimes' work is told apart. */
static int add_work_frame(struct profile *profile, enum frame_role role, uint32_t file)
{
	int name = profile_add_string(profile, role_work_name(role));
	struct profile_frame frame = { .name = name, .file = file };
	return name < 0 ? name : profile_add_frame(profile, &frame);
}

static enum frame_role role_of_node(const struct rewrite *rewrite, uint32_t id)
{
	const struct profile_node *node = &rewrite->profile->nodes.items[id];
	enum frame_role role = rewrite->roles[node->frame];
	enum frame_role callers = rewrite->outcomes[node->parent].role;
	if (role_work_name(role))
		return role;
	if (!node->parent)
		return role == ROLE_RUNTIME ? ROLE_OTHER : role;
	/* It goes with the function that holds it, as it would with no debug file. */
	if (rewrite->is_inlined[node->frame] && role != ROLE_PROGRAM)
		return is_runtimes(callers) ? ROLE_RUNTIME : ROLE_OTHER;
	return role;
}

static int rewrite_node(struct rewrite *rewrite, uint32_t id)
{
	struct profile *profile = rewrite->profile;
	struct profile_node node = profile->nodes.items[id];
	const struct outcome *caller = &rewrite->outcomes[node.parent];
	enum frame_role role = role_of_node(rewrite, id);
	enum frame_role owner = role == ROLE_PROGRAM || role_work_name(role) ? role : caller->owner;

	int bare = (int)caller->bare;
	if (!is_runtimes(role))
		bare = add_call(rewrite, bare, (int)node.frame);
	else if (owner != caller->owner)
		bare = add_call(rewrite, bare,
				add_work_frame(profile, role, stack_leaf(profile, id)->file));
	bool is_bare = owner != ROLE_OTHER || (caller->shown == caller->bare && !is_runtimes(role));
	int shown = is_bare ? bare : add_call(rewrite, caller->shown, (int)node.frame);
	if (bare < 0 || shown < 0)
		return -ENOMEM;
	rewrite->outcomes[id] = (struct outcome){ bare, shown, role, owner, false };
	return 0;
}

/* Begins to fetch what the nodes some way after @id will need. */
static void prefetch_after(const struct rewrite *rewrite, size_t id)
{
	const struct node_table *old = &rewrite->profile->nodes;
	if (id + 2 * NODES_AHEAD >= old->n)
		return;
	prefetch(&rewrite->outcomes[old->items[id + 2 * NODES_AHEAD].parent]);
	struct profile_node node = old->items[id + NODES_AHEAD];
	node.parent = rewrite->outcomes[MIN(node.parent, id - 1)].bare;
	node_table_prefetch(&rewrite->nodes, node);
}

static int list_hidden(struct rewrite *rewrite, struct hidden_frames *hidden)
{
	const struct profile *profile = rewrite->profile;
	CLEANUP(free) bool *is_listed = calloc(profile->strings.offsets.n, sizeof(*is_listed));
	CLEANUP(free) bool *is_seen = calloc(profile->frames.n, sizeof(*is_seen));
	if (!is_listed || !is_seen)
		return -ENOMEM;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		struct outcome *outcome = &rewrite->outcomes[sample->stack];
		outcome->is_in_owned_sample = outcome->owner != ROLE_OTHER;
		if (outcome->is_in_owned_sample && is_runtimes(outcome->role))
			hidden->n_samples += sample->count;
	}
	for (size_t id = profile->nodes.n - 1; id > 0; id--) {
		if (!rewrite->outcomes[id].is_in_owned_sample)
			continue;
		rewrite->outcomes[profile->nodes.items[id].parent].is_in_owned_sample = true;
		uint32_t frame = profile->nodes.items[id].frame;
		if (!is_runtimes(rewrite->outcomes[id].role) || is_seen[frame])
			continue;
		is_seen[frame] = true;
		uint32_t name = profile->frames.items[frame].name;
		if (is_listed[name] || is_work_name(profile_string(profile, name)))
			continue;
		is_listed[name] = true;
		if (ARRAY_PUSH(&hidden->names, name) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Stacks with no samples are kept too, or a filter would change how functions are spelt. */
static int rewrite_stacks(struct rewrite *rewrite, struct hidden_frames *hidden)
{
	struct profile *profile = rewrite->profile;
	int err = add_call(rewrite, 0, 0);
	for (uint32_t id = 1; err == 0 && id < profile->nodes.n; id++) {
		prefetch_after(rewrite, id);
		err = rewrite_node(rewrite, id);
	}
	err = err ?: list_hidden(rewrite, hidden);
	if (err < 0) {
		node_table_release(&rewrite->nodes);
		return err;
	}
	ARRAY_FOR_EACH(sample, &profile->samples)
		sample->stack = rewrite->outcomes[sample->stack].shown;
	node_table_release(&profile->nodes);
	profile->nodes = rewrite->nodes;
	return 0;
}

int hide_runtime_frames(struct profile *profile, struct hidden_frames *ret)
{
	CLEANUP(free) uint8_t *roles = find_frame_roles(profile);
	if (!roles)
		return -ENOMEM;
	bool has_runtime = false;
	for (size_t id = 0; id < profile->frames.n; id++)
		has_runtime |= is_runtimes(roles[id]);
	if (!has_runtime)
		return 0;

	CLEANUP(free) struct outcome *outcomes = calloc(profile->nodes.n, sizeof(*outcomes));
	CLEANUP(free) bool *is_inlined = calloc(profile->frames.n, sizeof(*is_inlined));
	if (!outcomes || !is_inlined)
		return -ENOMEM;
	for (size_t id = 0; id < profile->frames.n; id++)
		is_inlined[id] = profile->frames.items[id].kind == FRAME_INLINED;
	struct rewrite rewrite = {
		.profile = profile, .roles = roles, .is_inlined = is_inlined, .outcomes = outcomes
	};
	return rewrite_stacks(&rewrite, ret);
}
