#include "analysis/runtimes/stripped_collector.h"

/* An unnamed function. Its name holds its file's and its offset, and so tells it from others. */
struct candidate {
	uint32_t n_paths; /* that show it where the collector would be */
	bool gets_memory;
};

struct suspect_file {
	bool has_clues;
	uint32_t collector; /* a name, or 0 */
};

struct search {
	const struct profile *profile;
	const struct collector_clues *clues;
	struct suspect_file *files;
	struct candidate *candidates; /* by name */
};

static bool is_candidate(const struct search *search, uint32_t stack)
{
	const struct profile_frame *frame = stack_leaf(search->profile, stack);
	return frame->flags & FRAME_UNNAMED && search->files[frame->file].has_clues;
}

static bool leaf_matches(const struct profile *profile, uint32_t stack, globs names)
{
	const struct profile_frame *frame = stack_leaf(profile, stack);
	return frame->kind == FRAME_NATIVE && !(frame->flags & FRAME_UNNAMED) &&
	       globs_match(names, profile_string(profile, frame->name));
}

static bool may_collect(const struct search *search, uint32_t stack)
{
	return is_candidate(search, stack) &&
	       !search->candidates[stack_leaf(search->profile, stack)->name].gets_memory;
}

/* If @stack ends in a trigger and four unnamed functions, counts it for the second of them. */
static void count_path(struct search *search, uint32_t stack)
{
	const struct profile *profile = search->profile;
	const struct profile_node *nodes = profile->nodes.items;
	uint32_t third = nodes[stack].parent, second = nodes[third].parent,
		 first = nodes[second].parent;
	if (!is_candidate(search, stack) || !may_collect(search, third) ||
	    !may_collect(search, second) || !may_collect(search, first) ||
	    !leaf_matches(profile, nodes[first].parent, search->clues->triggers))
		return;
	const struct profile_frame *frame = stack_leaf(profile, second);
	uint32_t *best = &search->files[frame->file].collector;
	if (++search->candidates[frame->name].n_paths > search->candidates[*best].n_paths)
		*best = frame->name;
}

int mark_stripped_collectors(const struct profile *profile, const struct collector_clues *clues,
			     uint8_t *roles)
{
	CLEANUP(free) struct suspect_file *files = calloc(profile->files.n, sizeof(*files));
	if (!files)
		return -ENOMEM;
	bool has_clues = false;
	for (size_t id = 1; id < profile->files.n; id++) {
		const char *path = profile_string(profile, profile->files.items[id].path);
		files[id].has_clues = globs_match(clues->files, basename(path));
		has_clues |= files[id].has_clues;
	}
	if (!has_clues)
		return 0;
	CLEANUP(free)
	struct candidate *candidates = calloc(profile->strings.offsets.n, sizeof(*candidates));
	if (!candidates)
		return -ENOMEM;

	/* Nodes and not samples are counted, so that what --focus has dropped is evidence too. */
	struct search search = { profile, clues, files, candidates };
	for (uint32_t id = 1; id < profile->nodes.n; id++) {
		uint32_t caller = profile->nodes.items[id].parent;
		if (may_collect(&search, caller) &&
		    leaf_matches(profile, id, clues->memory_callees))
			candidates[stack_leaf(profile, caller)->name].gets_memory = true;
	}
	for (uint32_t id = 1; id < profile->nodes.n; id++)
		count_path(&search, id);
	for (size_t id = 1; id < profile->frames.n; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		if (frame->name && frame->name == files[frame->file].collector)
			roles[id] = ROLE_COLLECTION;
	}
	return 0;
}
