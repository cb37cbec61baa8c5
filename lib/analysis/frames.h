/* The kinds of frame, and how a name tells them. */
#pragma once

#include "base/text/escape.h"
#include "profile/profile.h"

#define UNKNOWN_NAME "[unknown]"
#define COLLECTION_NAME "[garbage collection]"
#define COMPILATION_NAME "[compilation]"

/* Whether @name is that of a frame that stands for a runtime's work. */
static inline bool is_work_name(const char *name)
{
	return strcmp(name, COLLECTION_NAME) == 0 || strcmp(name, COMPILATION_NAME) == 0;
}

/* The kind of a call tree's root, and of a label's value. */
#define CALL_GROUP N_FRAME_KINDS

/* "native", "kernel" and so on; and the "_[k]" that marks the kind in plain text. */
const char *call_kind_name(uint32_t kind);
const char *call_kind_suffix(uint32_t kind);

/* The kind that the end of @name marks. Takes that mark off *@length. */
enum frame_kind kind_from_name(const char *name, size_t *length);

static inline const struct profile_frame *stack_leaf(const struct profile *profile, uint32_t stack)
{
	return &profile->frames.items[profile->nodes.items[stack].frame];
}

static inline const char *frame_path(const struct profile *profile,
				     const struct profile_frame *frame)
{
	return profile_string(profile, profile->files.items[frame->file].path);
}

/* The name of the samples' event, in a profile that has only one. */
static inline const char *sampled_event(const struct profile *profile)
{
	if (!profile->samples.n)
		return EVENT_CPU;
	return profile_string(profile, profile->events.items[profile->samples.items->event].name);
}

/* An event has a record for each of its rates. */
static inline bool is_first_of_its_name(const struct profile *profile, size_t event)
{
	size_t first = 1;
	while (profile->events.items[first].name != profile->events.items[event].name)
		first++;
	return first == event;
}

/* As opposed to a library, the kernel or anonymous code, as far as the name tells. */
static inline bool is_program(const char *path)
{
	const char *so = strstr(basename(path), ".so");
	return *path && *path != '[' && !(so && (so[3] == '\0' || so[3] == '.'));
}
