#include "debuginfo/inlined_frames.h"

#include "profile/fold/stacks.h"

enum {
	/* A report takes about 100 bytes for each. Beyond it, rare stacks are folded first. */
	MAX_EXPANDED_NODES = 5 << 20,
};

/* What the samples say about one frame or one file. */
struct samples_seen {
	uint64_t n_as_leaf;
	uint32_t latest; /* index + 1, of those with a pid: its process is the likeliest to be alive
			  */
};

struct file_use {
	struct samples_seen samples;
	bool is_done; /* its frames have their lines already */
};

/* The frames that take the place of one, outermost first. */
struct chain {
	uint32_t first;
	uint32_t n;
};

struct expansion {
	struct profile *profile;
	struct debug_batch batch;
	const struct file_use *uses; /* by file */
	struct chain *chains;	     /* by frame; empty for one that stays */
	size_t n_chains;
	ARRAY(uint32_t) links; /* the frames of all chains */
};

/* Frames are met at random, so their small records here stand in for them. */
static int survey_frames(const struct profile *profile, struct samples_seen *frames)
{
	const struct profile_node *nodes = profile->nodes.items;
	CLEANUP(free) uint32_t *latest = calloc(profile->nodes.n, sizeof(*latest));
	if (!latest)
		return -ENOMEM;
	for (size_t i = 0; i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		frames[nodes[sample->stack].frame].n_as_leaf += sample->count;
		if (profile->labels.items[sample->labels].pid)
			latest[sample->stack] = i + 1;
	}
	for (size_t id = profile->nodes.n - 1; id > 0; id--) {
		latest[nodes[id].parent] = MAX(latest[nodes[id].parent], latest[id]);
		frames[nodes[id].frame].latest = MAX(frames[nodes[id].frame].latest, latest[id]);
	}
	return 0;
}

static int survey_files(const struct profile *profile, struct file_use *uses)
{
	CLEANUP(free) struct samples_seen *frames = calloc(profile->frames.n, sizeof(*frames));
	if (!frames || survey_frames(profile, frames) < 0)
		return -ENOMEM;
	for (size_t id = 0; id < profile->frames.n; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		struct file_use *use = &uses[frame->file];
		use->samples.n_as_leaf += frames[id].n_as_leaf;
		use->samples.latest = MAX(use->samples.latest, frames[id].latest);
		use->is_done |= frame->kind == FRAME_INLINED ||
				(frame->kind == FRAME_NATIVE && frame->line);
	}
	return 0;
}

static uint32_t latest_pid(const struct profile *profile, const struct file_use *use)
{
	uint32_t latest = use->samples.latest;
	return latest ? profile->labels.items[profile->samples.items[latest - 1].labels].pid : 0;
}

/* Or 0. Old history keeps no addresses, but a frame with no name says where its function starts. */
static uint64_t address_to_look_up(const struct expansion *expansion,
				   const struct profile_frame *frame)
{
	if (!expansion->batch.is_for_names)
		return expansion->uses[frame->file].is_done ? 0 : frame->address;
	if (!(frame->flags & FRAME_UNNAMED))
		return 0;
	const char *offset = strrchr(profile_string(expansion->profile, frame->name), '+');
	return frame->address ?: offset ? strtoull(offset, NULL, 16) : 0;
}

static int list_lookups(struct expansion *expansion)
{
	const struct profile *profile = expansion->profile;
	for (uint32_t id = 1; id < profile->frames.n; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		const struct file_use *use = &expansion->uses[frame->file];
		uint64_t address =
			frame->kind == FRAME_NATIVE ? address_to_look_up(expansion, frame) : 0;
		struct debug_lookup lookup = { .address = address,
					       .turn = UINT64_MAX - use->samples.n_as_leaf,
					       .file = frame->file,
					       .pid = latest_pid(profile, use),
					       .frame = id };
		if (address && profile->files.items[frame->file].build_id &&
		    ARRAY_PUSH(&expansion->batch.lookups, lookup) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* @strings gives the profile's id for each string of @map. */
static int expand_frame(struct expansion *expansion, uint32_t id, const struct source_map *map,
			const uint32_t *strings, struct source_place place)
{
	/* Innermost first. A call with no name is left out, and counts as part of its caller. */
	struct source_place levels[MAX_SCOPE_DEPTH];
	size_t n = 0;
	for (int depth = 1; map->scopes.items[place.scope].parent; depth++) {
		const struct source_scope *scope = &map->scopes.items[place.scope];
		if (depth == MAX_SCOPE_DEPTH)
			return 0;
		if (scope->name)
			levels[n++] = place;
		place = (struct source_place){ .scope = scope->parent, .position = scope->call };
	}
	levels[n++] = place;

	struct profile_frame frame = expansion->profile->frames.items[id];
	struct chain chain = { .first = expansion->links.n, .n = n };
	while (n--) {
		uint32_t name = strings[map->scopes.items[levels[n].scope].name];
		if (name && (frame.kind == FRAME_INLINED || (frame.flags & FRAME_UNNAMED))) {
			frame.name = name;
			frame.flags &= ~FRAME_UNNAMED;
		}
		/* With no line, what the symbol table said of the source is the best there is. */
		if (levels[n].position.file || frame.kind == FRAME_INLINED) {
			frame.source = strings[levels[n].position.file];
			frame.flags &= ~FRAME_OWN_SOURCE;
			frame.flags |= expansion->batch.is_for_names ||
						       source_map_is_at_home(map, levels[n])
					       ? FRAME_OWN_SOURCE
					       : 0;
		}
		if (!expansion->batch.is_for_names)
			frame.line = levels[n].position.line;
		int link = profile_add_frame(expansion->profile, &frame);
		if (link < 0 || ARRAY_PUSH(&expansion->links, link) < 0)
			return -ENOMEM;
		frame.kind = FRAME_INLINED;
		frame.method = METHOD_NONE;
	}
	expansion->chains[id] = chain;
	return 0;
}

/* Of @n lookups, which are all those of one job. */
static int expand_frames(struct expansion *expansion, const struct debug_lookup *lookups, size_t n)
{
	const struct debug_job *job = &expansion->batch.jobs.items[lookups->job];
	if (job->state != JOB_ANSWERED)
		return 0;
	const struct source_map *map = &job->map;
	CLEANUP(free) uint32_t *strings = calloc(map->strings.offsets.n, sizeof(*strings));
	if (!strings)
		return -ENOMEM;
	for (size_t i = 1; i < map->strings.offsets.n; i++) {
		int id = profile_add_string(expansion->profile, string_table_get(&map->strings, i));
		if (id < 0)
			return -ENOMEM;
		strings[i] = id;
	}

	int err = 0;
	for (size_t i = 0; !err && i < n; i++)
		err = expand_frame(expansion, lookups[i].frame, map, strings,
				   map->places.items[lookups[i].place]);
	return err;
}

/* Folding may have added a frame, which has none. */
static struct chain chain_of(const struct expansion *expansion, uint32_t frame)
{
	return frame < expansion->n_chains ? expansion->chains[frame] : (struct chain){ 0 };
}

/* Sets *@ret to which nodes the samples need, and *@ret_n to how many those will become. */
static int find_used_nodes(const struct expansion *expansion, bool **ret, size_t *ret_n)
{
	const struct profile *profile = expansion->profile;
	bool *used = calloc(profile->nodes.n, sizeof(*used));
	if (!used)
		return -ENOMEM;
	ARRAY_FOR_EACH(sample, &profile->samples)
		used[sample->stack] = true;
	used[0] = true;
	*ret_n = 0;
	for (size_t id = profile->nodes.n; id-- > 0;) {
		const struct profile_node *node = &profile->nodes.items[id];
		used[node->parent] |= used[id];
		*ret_n += used[id] ? MAX(chain_of(expansion, node->frame).n, 1) : 0;
	}
	free(*ret);
	*ret = used;
	return 0;
}

/* Distinct frames have distinct chains, so the new nodes are distinct without any hashing. */
static int rebuild_stacks(struct expansion *expansion)
{
	struct profile *profile = expansion->profile;
	CLEANUP(free) bool *used = NULL;
	size_t n_nodes = 0, n_kept = profile->nodes.n, limit = MAX(n_kept, MAX_EXPANDED_NODES);
	int err = find_used_nodes(expansion, &used, &n_nodes);
	while (err == 0 && n_nodes > limit && n_kept) {
		n_kept = n_kept * limit / n_nodes * 3 / 4;
		err = fold_stacks(profile, n_kept, true)
			      ?: find_used_nodes(expansion, &used, &n_nodes);
	}
	if (err < 0)
		return err;
	CLEANUP(free) uint32_t *new_ids = calloc(profile->nodes.n + 1, sizeof(*new_ids));
	struct node_table nodes = { 0 };
	if (!new_ids || n_nodes > INT32_MAX || ARRAY_RESERVE(&nodes, n_nodes) < 0 || !nodes.items)
		return -ENOMEM;

	for (size_t id = 0; id < profile->nodes.n; id++) {
		if (!used[id])
			continue;
		const struct profile_node *old = &profile->nodes.items[id];
		struct chain chain = chain_of(expansion, old->frame);
		const uint32_t *frames =
			chain.n ? &expansion->links.items[chain.first] : &old->frame;
		uint32_t last = new_ids[old->parent];
		for (size_t i = 0; i < MAX(chain.n, 1); i++) {
			nodes.items[nodes.n] = (struct profile_node){ last, frames[i] };
			last = nodes.n++;
		}
		new_ids[id] = last;
	}
	ARRAY_FOR_EACH(sample, &profile->samples)
		sample->stack = new_ids[sample->stack];
	node_table_release(&profile->nodes);
	profile->nodes = nodes;
	return 0;
}

static int expand(struct expansion *expansion, const struct debug_options *options,
		  struct notes *notes)
{
	struct debug_batch *batch = &expansion->batch;
	int err = list_lookups(expansion);
	err = err ?: debug_batch_run(batch, expansion->profile, options, notes);
	const struct debug_lookup *lookups = batch->lookups.items;
	for (size_t job = 0, first = 0, end = 0; !err && job < batch->jobs.n; job++, first = end) {
		while (end < batch->lookups.n && lookups[end].job == job)
			end++;
		err = expand_frames(expansion, lookups + first, end - first);
	}
	return err || !expansion->links.n ? err : rebuild_stacks(expansion);
}

static int replace_frames(struct profile *profile, const struct file_use *uses, bool is_for_names,
			  const struct debug_options *options, struct notes *notes)
{
	CLEANUP(free) struct chain *chains = calloc(profile->frames.n, sizeof(*chains));
	struct expansion expansion = { .profile = profile,
				       .batch.is_for_names = is_for_names,
				       .uses = uses,
				       .chains = chains,
				       .n_chains = profile->frames.n };
	int err = chains ? expand(&expansion, options, notes) : -ENOMEM;
	debug_batch_release(&expansion.batch);
	ARRAY_RELEASE(&expansion.links);
	return err;
}

int add_debug_frames(struct profile *profile, bool wants_inlined,
		     const struct debug_options *options, struct notes *notes)
{
	CLEANUP(free) struct file_use *uses = calloc(profile->files.n, sizeof(*uses));
	int err = uses ? survey_files(profile, uses) : -ENOMEM;
	err = err ?: replace_frames(profile, uses, true, options, notes);
	return err || !wants_inlined ? err : replace_frames(profile, uses, false, options, notes);
}
