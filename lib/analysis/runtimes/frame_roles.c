#include "analysis/runtimes/frame_roles.h"

#include "analysis/runtimes/stripped_collector.h"

/* One function has a frame for each of its addresses, and matching its name is slow. */
struct known_name {
	const struct runtime_names *runtime;
	enum frame_role role;
};

/* Sets the entry of @runtimes for each file that has a function called as @runtime's entry. */
static void find_by_entry(const struct profile *profile, const struct runtime_names *runtime,
			  const struct runtime_names **runtimes)
{
	for (uint32_t name = 0; name < profile->strings.offsets.n; name++) {
		if (strcmp(profile_string(profile, name), runtime->entry) != 0)
			continue;
		ARRAY_FOR_EACH(frame, &profile->frames)
			if (frame->name == name && *frame_path(profile, frame) &&
			    !runtimes[frame->file])
				runtimes[frame->file] = runtime;
	}
}

/* Sets the entry of @runtimes for each file that is a runtime's. */
static void find_runtimes(const struct profile *profile, const struct runtime_names **runtimes)
{
	for (const struct runtime_names *runtime = runtime_names; runtime->files; runtime++) {
		for (size_t id = 1; id < profile->files.n; id++) {
			const char *path = profile_string(profile, profile->files.items[id].path);
			if (globs_match(runtime->files, basename(path)))
				runtimes[id] = runtime;
		}
		if (runtime->entry)
			find_by_entry(profile, runtime, runtimes);
	}
}

static enum frame_role role_of_name(const struct runtime_names *runtime, const char *name)
{
	if (globs_match(runtime->collection, name) || strcmp(name, COLLECTION_NAME) == 0)
		return ROLE_COLLECTION;
	if (globs_match(runtime->compilation, name) || strcmp(name, COMPILATION_NAME) == 0)
		return ROLE_COMPILATION;
	return globs_match(runtime->own, name) && !globs_match(runtime->libraries, name)
		       ? ROLE_RUNTIME
		       : ROLE_OTHER;
}

/* Without it, the time of the missing functions would pass for their caller's. */
static bool stands_for_missing_frames(const struct profile_frame *frame)
{
	enum frame_gap gap = frame_gap(frame);
	/* These are on every frame of a binary, and mark no place. */
	return gap != GAP_NONE && gap != GAP_MISSING_SYMBOL && gap != GAP_UNKNOWN_VERSION &&
	       gap != GAP_NAMES_UNREACHABLE;
}

static bool is_programs(const struct profile *profile, const struct profile_frame *frame)
{
	/* pprof has no kind for an interpreted frame, which there has a source and no binary. */
	return frame->kind == FRAME_INTERPRETED || frame->kind == FRAME_JIT ||
	       (frame->kind == FRAME_NATIVE && frame->source && !*frame_path(profile, frame));
}

static enum frame_role role_of_frame(const struct profile *profile,
				     const struct profile_frame *frame,
				     const struct runtime_names *runtime, struct known_name *names)
{
	if (!runtime || frame->kind == FRAME_INTERPRETED)
		return is_programs(profile, frame) ? ROLE_PROGRAM : ROLE_OTHER;
	if (stands_for_missing_frames(frame))
		return ROLE_OTHER;
	if (frame->kind == FRAME_JIT || frame->flags & FRAME_UNNAMED)
		return ROLE_RUNTIME;
	struct known_name *known = &names[frame->name];
	if (known->runtime != runtime)
		*known = (struct known_name){
			runtime, role_of_name(runtime, profile_string(profile, frame->name))
		};
	return known->role;
}

uint8_t *find_frame_roles(const struct profile *profile)
{
	CLEANUP(free) uint8_t *roles = calloc(profile->frames.n, sizeof(*roles));
	CLEANUP(free) struct known_name *names = calloc(profile->strings.offsets.n, sizeof(*names));
	CLEANUP(free)
	const struct runtime_names **runtimes =
		calloc(profile->files.n, sizeof(const struct runtime_names *));
	if (!roles || !names || !runtimes)
		return NULL;

	find_runtimes(profile, runtimes);
	for (size_t id = 1; id < profile->frames.n; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		roles[id] = role_of_frame(profile, frame, runtimes[frame->file], names);
	}
	for (const struct runtime_names *runtime = runtime_names; runtime->files; runtime++)
		if (mark_stripped_collectors(profile, &runtime->clues, roles) < 0)
			return NULL;
	return TAKE(roles);
}

struct file_doubts {
	uint8_t named;
	uint8_t unnamed;
};

static struct file_doubts doubts_of_file(const char *path, const struct runtime_names *runtime)
{
	/* It may be a runtime, whose entry only other stacks show. */
	if (!runtime && is_program(path))
		return (struct file_doubts){ DOUBT_WITH_PROGRAM, DOUBT_WITH_PROGRAM };
	if (!runtime)
		return (struct file_doubts){ 0 };
	if (!globs_match(runtime->files, basename(path)))
		return (struct file_doubts){ DOUBT_ALWAYS, DOUBT_ALWAYS };
	bool has_clues = globs_match(runtime->clues.files, basename(path));
	return (struct file_doubts){ DOUBT_NONE, has_clues ? DOUBT_ALWAYS : DOUBT_NONE };
}

uint8_t *find_frame_doubts(const struct profile *profile)
{
	CLEANUP(free) uint8_t *doubts = calloc(profile->frames.n, sizeof(*doubts));
	CLEANUP(free) struct file_doubts *files = calloc(profile->files.n, sizeof(*files));
	CLEANUP(free)
	const struct runtime_names **runtimes =
		calloc(profile->files.n, sizeof(const struct runtime_names *));
	if (!doubts || !files || !runtimes)
		return NULL;

	find_runtimes(profile, runtimes);
	for (size_t id = 1; id < profile->files.n; id++)
		files[id] = doubts_of_file(profile_string(profile, profile->files.items[id].path),
					   runtimes[id]);
	for (size_t id = 1; id < profile->frames.n; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		const struct file_doubts *file = &files[frame->file];
		if (!is_programs(profile, frame) || runtimes[frame->file])
			doubts[id] = frame->flags & FRAME_UNNAMED ? file->unnamed : file->named;
	}
	return TAKE(doubts);
}
