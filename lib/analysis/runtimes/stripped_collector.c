#include "analysis/runtimes/stripped_collector.h"

enum {
	PATH_LENGTH = 4
};

/* An unnamed function. Its name holds its file's and its offset, and so tells it from others. */
struct candidate {
	uint32_t n_paths; /* that show it where the collector would be */
	bool gets_memory;
};

struct suspect_file {
	bool has_clues;
	uint32_t collector; /* a name, or 0 */
};

enum frame_trait {
	IS_CANDIDATE = 1 << 0,
	IS_NAMED_NATIVE = 1 << 1,
};

/* Whether a name is among some globs. */
enum match {
	MATCH_UNKNOWN,
	MATCH_YES,
	MATCH_NO,
};

struct matcher {
	globs names;
	uint8_t *matches; /* by name */
};

struct search {
	const struct profile *profile;
	struct suspect_file *files;
	struct candidate *candidates; /* by name */
	uint8_t *traits; /* by frame; the frames themselves would not stay in the cache */
	struct matcher triggers, memory_callees;
};

static bool leaf_has(const struct search *search, uint32_t stack, enum frame_trait trait)
{
	return search->traits[search->profile->nodes.items[stack].frame] & trait;
}

static bool leaf_matches(const struct search *search, uint32_t stack, const struct matcher *matcher)
{
	if (!leaf_has(search, stack, IS_NAMED_NATIVE))
		return false;
	uint32_t name = stack_leaf(search->profile, stack)->name;
	if (matcher->matches[name] == MATCH_UNKNOWN)
		matcher->matches[name] =
			globs_match(matcher->names, profile_string(search->profile, name))
				? MATCH_YES
				: MATCH_NO;
	return matcher->matches[name] == MATCH_YES;
}

static struct candidate *candidate_at(const struct search *search, uint32_t stack)
{
	return &search->candidates[stack_leaf(search->profile, stack)->name];
}

/* If @stack ends in a trigger and four unnamed functions, counts it for the second of them. */
static void count_path(struct search *search, uint32_t stack)
{
	uint32_t path[PATH_LENGTH]; /* innermost first */
	for (size_t i = 0; i < PATH_LENGTH; i++) {
		if (!leaf_has(search, stack, IS_CANDIDATE))
			return;
		path[i] = stack;
		stack = search->profile->nodes.items[stack].parent;
	}
	if (!leaf_matches(search, stack, &search->triggers))
		return;
	for (size_t i = 1; i < PATH_LENGTH; i++)
		if (candidate_at(search, path[i])->gets_memory)
			return;
	const struct profile_frame *frame = stack_leaf(search->profile, path[PATH_LENGTH - 2]);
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
	CLEANUP(free) uint8_t *traits = calloc(profile->frames.n, sizeof(*traits));
	CLEANUP(free) uint8_t *matches = calloc(profile->strings.offsets.n, 2);
	if (!candidates || !traits || !matches)
		return -ENOMEM;
	for (size_t id = 0; id < profile->frames.n; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		if (frame->flags & FRAME_UNNAMED)
			traits[id] = files[frame->file].has_clues ? IS_CANDIDATE : 0;
		else
			traits[id] = frame->kind == FRAME_NATIVE ? IS_NAMED_NATIVE : 0;
	}

	struct search search = {
		.profile = profile,
		.files = files,
		.candidates = candidates,
		.traits = traits,
		.triggers = { clues->triggers, matches },
		.memory_callees = { clues->memory_callees, matches + profile->strings.offsets.n },
	};
	/* Nodes and not samples are counted, so that what --focus has dropped is evidence too. */
	for (uint32_t id = 1; id < profile->nodes.n; id++) {
		uint32_t caller = profile->nodes.items[id].parent;
		if (leaf_has(&search, caller, IS_CANDIDATE) &&
		    leaf_matches(&search, id, &search.memory_callees))
			candidate_at(&search, caller)->gets_memory = true;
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
