#include "profile/profile.h"

struct profile *profile_new(void)
{
	CLEANUP(profile_free) struct profile *profile = calloc(1, sizeof(*profile));
	if (!profile || profile_add_file(profile, "", "") < 0 ||
	    profile_add_frame(profile, &(struct profile_frame){ 0 }) < 0 ||
	    profile_add_node(profile, 0, 0) < 0 ||
	    profile_add_labels(profile, &(struct profile_labels){ 0 }) < 0 ||
	    profile_add_event(profile, "", 0, 0) < 0)
		return NULL;
	return TAKE(profile);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	string_table_release(&profile->strings);
	INTERNED_RELEASE(&profile->files);
	INTERNED_RELEASE(&profile->frames);
	node_table_release(&profile->nodes);
	INTERNED_RELEASE(&profile->labels);
	INTERNED_RELEASE(&profile->events);
	ARRAY_RELEASE(&profile->samples);
	ARRAY_RELEASE(&profile->spans);
	free(profile);
}

size_t profile_bytes(const struct profile *profile)
{
	return string_table_bytes(&profile->strings) + INTERNED_BYTES(&profile->files) +
	       INTERNED_BYTES(&profile->frames) + node_table_bytes(&profile->nodes) +
	       INTERNED_BYTES(&profile->labels) + INTERNED_BYTES(&profile->events) +
	       ARRAY_BYTES(&profile->samples) + ARRAY_BYTES(&profile->spans);
}

int profile_add_string(struct profile *profile, const char *string)
{
	return string_table_add(&profile->strings, string, strlen(string));
}

int profile_add_file(struct profile *profile, const char *path, const char *build_id)
{
	int path_id = profile_add_string(profile, path);
	int build_id_id = profile_add_string(profile, build_id);
	if (path_id < 0 || build_id_id < 0)
		return -ENOMEM;
	struct profile_file file = { .path = path_id, .build_id = build_id_id };
	return INTERN(&profile->files, &file);
}

int profile_add_frame(struct profile *profile, const struct profile_frame *frame)
{
	return INTERN(&profile->frames, frame);
}

int profile_add_labels(struct profile *profile, const struct profile_labels *labels)
{
	return INTERN(&profile->labels, labels);
}

int profile_add_event(struct profile *profile, const char *name, enum event_unit unit,
		      uint64_t period)
{
	int name_id = profile_add_string(profile, name);
	if (name_id < 0)
		return name_id;
	struct profile_event event = { .period = period, .name = name_id, .unit = unit };
	int id = INTERN(&profile->events, &event);
	return id > UINT16_MAX ? -E2BIG : id;
}

int profile_add_truncation(struct profile *profile, const char *reason)
{
	int name = profile_add_string(profile, "[truncated]");
	int source = profile_add_string(profile, reason);
	if (name < 0 || source < 0)
		return -ENOMEM;
	struct profile_frame frame = { .name = name, .source = source, .kind = FRAME_TRUNCATED };
	return profile_add_frame(profile, &frame);
}

const char *frame_gap_name(enum frame_gap gap)
{
	static const char *const names[N_FRAME_GAPS] = {
		[GAP_NONE] = "none",
		[GAP_MISSING_SYMBOL] = "missing-symbol",
		[GAP_UNKNOWN_VERSION] = "unknown-version",
		[GAP_NAMES_UNREACHABLE] = "names-unreachable",
		[GAP_FRAMES_UNREAD] = "frames-unread",
		[GAP_TOO_DEEP] = "too-many-frames",
		[GAP_NO_JIT_MAP] = "no-jit-map",
		[GAP_STALE_JIT_MAP] = "stale-jit-map",
		[GAP_FOREIGN_JIT_MAP] = "foreign-jit-map",
		[GAP_NOT_IN_JIT_MAP] = "not-in-jit-map",
		[GAP_JIT_MAP_TOO_LARGE] = "jit-map-too-large",
		[GAP_MEMORY_UNREAD] = "memory-unread",
	};
	return gap < N_FRAME_GAPS ? names[gap] : "unknown";
}
