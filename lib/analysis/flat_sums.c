#include "analysis/flat_sums.h"

#include "analysis/runtimes/frame_roles.h"
#include "analysis/runtimes/program_stacks.h"

enum {
	N_VIEWS = SHOWN_IN_PROGRAM + 1
};

/* The frames of a stack, the leaf first. */
typedef ARRAY(uint32_t) frame_list;

/* What is known of a name in the stack whose turn it is. */
struct name_mark {
	uint32_t turn;
	uint32_t frame; /* the innermost */
	bool has_other_frame;
	bool is_charged;
};

struct frame_mark {
	uint32_t turn; /* in which it was listed among its namesakes */
	uint32_t
		sums[N_VIEWS]; /* index + 1 of where it was last charged alone, to spare a search */
};

struct flattener {
	struct profile *profile;
	enum flat_view view;
	struct profile_node *old_nodes; /* from before frames were hidden */
	uint8_t *roles, *doubts;	/* by frame */
	struct frame_mark *frames;
	struct name_mark *names; /* by string */
	uint32_t turn;
	frame_list whole, shown, namesakes;

	struct flat_sums sums;
	struct node_table nodes; /* of those */
};

void flat_sums_release_cleanup(struct flat_sums *sums)
{
	INTERNED_RELEASE(&sums->keys);
	ARRAY_RELEASE(&sums->costs);
}

int flat_sums_add(struct flat_sums *sums, struct flat_key key, const struct flat_cost *cost)
{
	int index = PUSH_IF_NEW(&sums->costs, INTERN(&sums->keys, &key), (struct flat_cost){ 0 });
	if (index >= 0)
		flat_cost_add(&sums->costs.items[index], cost);
	return index;
}

static void flattener_release_cleanup(struct flattener *flattener)
{
	free(flattener->old_nodes);
	free(flattener->roles);
	free(flattener->doubts);
	free(flattener->frames);
	free(flattener->names);
	ARRAY_RELEASE(&flattener->whole);
	ARRAY_RELEASE(&flattener->shown);
	ARRAY_RELEASE(&flattener->namesakes);
	flat_sums_release_cleanup(&flattener->sums);
	node_table_release(&flattener->nodes);
}

static int list_frames(const struct profile_node *nodes, uint32_t stack, frame_list *list)
{
	for (list->n = 0; stack; stack = nodes[stack].parent)
		if (ARRAY_PUSH(list, nodes[stack].frame) < 0)
			return -ENOMEM;
	return 0;
}

/* As flat_sums_add(), with the @n @frames as the stack of @key. */
static int charge(struct flattener *flattener, struct flat_key key, const uint32_t *frames,
		  size_t n, const struct flat_cost *cost)
{
	int stack = 0;
	while (n && stack >= 0)
		stack = node_table_add(&flattener->nodes, stack, frames[--n]);
	key.stack = stack;
	return stack < 0 ? stack : flat_sums_add(&flattener->sums, key, cost);
}

static int charge_frame(struct flattener *flattener, struct flat_key key, uint32_t frame,
			const struct flat_cost *cost)
{
	uint32_t *last = &flattener->frames[frame].sums[key.view];
	if (*last && flattener->sums.keys.items[*last - 1].event == key.event) {
		flat_cost_add(&flattener->sums.costs.items[*last - 1], cost);
		return 0;
	}
	int index = charge(flattener, key, &frame, 1, cost);
	*last = MAX(index + 1, 0);
	return index;
}

static struct name_mark *mark_of(const struct flattener *flattener, uint32_t frame)
{
	return &flattener->names[flattener->profile->frames.items[frame].name];
}

static int charge_namesakes(struct flattener *flattener, struct flat_key key,
			    const frame_list *stack, const struct name_mark *name,
			    const struct flat_cost *cost)
{
	frame_list *list = &flattener->namesakes;
	list->n = 0;
	ARRAY_FOR_EACH(frame, stack) {
		struct frame_mark *mark = &flattener->frames[*frame];
		if (mark_of(flattener, *frame) != name || mark->turn == flattener->turn)
			continue;
		mark->turn = flattener->turn;
		if (ARRAY_PUSH(list, *frame) < 0)
			return -ENOMEM;
	}
	return charge(flattener, key, list->items, list->n, cost);
}

static int charge_functions(struct flattener *flattener, uint16_t event, enum flat_view view,
			    const frame_list *stack, struct amount amount)
{
	uint32_t turn = ++flattener->turn;
	ARRAY_FOR_EACH(frame, stack) {
		struct name_mark *name = mark_of(flattener, *frame);
		if (name->turn != turn)
			*name = (struct name_mark){ .turn = turn, .frame = *frame };
		name->has_other_frame |= name->frame != *frame;
	}

	const struct flat_key key = { .event = event, .kind = FLAT_FUNCTION, .view = view };
	const struct flat_cost own = { .self = amount }, passed_on = { .callees = amount };
	ARRAY_FOR_EACH(frame, stack) {
		struct name_mark *name = mark_of(flattener, *frame);
		const struct flat_cost *cost = frame == stack->items ? &own : &passed_on;
		if (name->is_charged)
			continue;
		name->is_charged = true;
		int err = name->has_other_frame
				  ? charge_namesakes(flattener, key, stack, name, cost)
				  : charge_frame(flattener, key, *frame, cost);
		if (err < 0)
			return err;
	}
	return 0;
}

/* hide_runtime_frames() keeps the stacks that lead up to the first owner, with no samples. */
static int charge_hidden(struct flattener *flattener, uint16_t event, enum flat_view view,
			 struct amount amount)
{
	const frame_list *whole = &flattener->whole;
	const struct flat_cost cost = { .self.count = amount.count };
	struct flat_key key = { .event = event, .kind = FLAT_HIDDEN, .view = view };
	int err = *whole->items != *flattener->shown.items ? charge(flattener, key, NULL, 0, &cost)
							   : 0;
	key.kind = FLAT_UNSEEN;
	for (size_t i = whole->n; err >= 0 && i-- > 0;) {
		enum frame_role role = flattener->roles[whole->items[i]];
		if (role == ROLE_PROGRAM || role_work_name(role))
			break;
		if (role == ROLE_RUNTIME)
			err = charge(flattener, key, &whole->items[i], 1, &cost);
	}
	return MIN(err, 0);
}

static bool is_in_doubt(const struct flattener *flattener)
{
	unsigned doubts = 0, that_count = DOUBT_ALWAYS;
	ARRAY_FOR_EACH(frame, &flattener->whole) {
		doubts |= flattener->doubts[*frame];
		that_count |= flattener->roles[*frame] == ROLE_PROGRAM ? DOUBT_WITH_PROGRAM : 0;
	}
	return doubts & that_count;
}

/* @shown_stack is what hiding has made of the stack in @flattener->whole. */
static int charge_stack(struct flattener *flattener, uint16_t event, uint32_t shown_stack,
			struct amount amount)
{
	const frame_list *whole = &flattener->whole, *shown = &flattener->shown;
	if (list_frames(flattener->profile->nodes.items, shown_stack, &flattener->shown) < 0)
		return -ENOMEM;
	if (shown->n == whole->n &&
	    memcmp(shown->items, whole->items, whole->n * sizeof(*whole->items)) == 0)
		return charge_functions(flattener, event, SHOWN_IN_BOTH, whole, amount);

	/* An answer has one view, so its sums need not say which. */
	bool has_both = flattener->view == SHOWN_IN_BOTH;
	enum flat_view view = has_both ? SHOWN_IN_PROGRAM : SHOWN_IN_BOTH;
	int err = has_both ? charge_functions(flattener, event, SHOWN_IN_ALL, whole, amount) : 0;
	return err   ?: charge_functions(flattener, event, view, shown, amount)
		     ?: charge_hidden(flattener, event, view, amount);
}

static bool is_to_be_split(const struct flat_key *key)
{
	return key->kind == FLAT_STACK && key->stack;
}

/* Leaves a sample in the profile for each stack that is to be split, as the view has it. */
static int prepare(struct flattener *flattener, const struct flat_sums *sums)
{
	struct profile *profile = flattener->profile;
	size_t size = profile->nodes.n * sizeof(*flattener->old_nodes);
	flattener->old_nodes = malloc(size);
	if (!flattener->old_nodes || node_table_add(&flattener->nodes, 0, 0) < 0)
		return -ENOMEM;
	memcpy(flattener->old_nodes, profile->nodes.items, size);
	ARRAY_FOR_EACH(key, &sums->keys)
		if (is_to_be_split(key) &&
		    ARRAY_PUSH(&profile->samples, (struct profile_sample){ .stack = key->stack }) <
			    0)
			return -ENOMEM;
	if (!profile->samples.n)
		return 0;

	CLEANUP(hidden_frames_release) struct hidden_frames hidden = { 0 };
	flattener->roles = find_frame_roles(profile);
	flattener->doubts = find_frame_doubts(profile);
	if (flattener->view != SHOWN_IN_ALL && hide_runtime_frames(profile, &hidden) < 0)
		return -ENOMEM;
	flattener->frames = calloc(profile->frames.n, sizeof(*flattener->frames));
	flattener->names = calloc(profile->strings.offsets.n, sizeof(*flattener->names));
	return flattener->roles && flattener->doubts && flattener->frames && flattener->names
		       ? 0
		       : -ENOMEM;
}

static bool is_zero(const struct flat_cost *cost)
{
	return !(cost->self.count | cost->self.weight | cost->callees.count | cost->callees.weight);
}

static int rewrite_sums(struct profile *profile, struct flat_sums *sums, enum flat_view view)
{
	CLEANUP(flattener_release)
	struct flattener flattener = { .profile = profile, .view = view };
	const frame_list *whole = &flattener.whole;
	int err = prepare(&flattener, sums);
	for (size_t i = 0, n_split = 0; err >= 0 && i < sums->keys.n; i++) {
		struct flat_key key = sums->keys.items[i];
		const struct flat_cost *cost = &sums->costs.items[i];
		uint32_t shown = is_to_be_split(&key) ? profile->samples.items[n_split++].stack : 0;
		if (is_zero(cost))
			continue;
		if (list_frames(flattener.old_nodes, key.stack, &flattener.whole) < 0)
			return -ENOMEM;
		if (shown && !(view == SHOWN_IN_BOTH && is_in_doubt(&flattener)))
			err = charge_stack(&flattener, key.event, shown, cost->self);
		else
			err = charge(&flattener, key, whole->items, whole->n, cost);
	}
	if (err < 0)
		return err;
	profile->samples.n = 0;
	node_table_release(&profile->nodes);
	profile->nodes = flattener.nodes;
	memset(&flattener.nodes, 0, sizeof(flattener.nodes));
	flat_sums_release_cleanup(sums);
	*sums = flattener.sums;
	flattener.sums = (struct flat_sums){ 0 };
	return 0;
}

int flatten_stacks(struct profile *profile, struct flat_sums *sums, enum flat_view view)
{
	int err = rewrite_sums(profile, sums, view);
	/* A function whose sums have all been taken back must not be a row, nor anyone's namesake.
	 */
	for (size_t i = 0; err == 0 && i < sums->costs.n; i++)
		if (is_zero(&sums->costs.items[i]))
			return rewrite_sums(profile, sums, view);
	return err;
}
