#include "profd/worker/jit_stack.h"

#include "abi/record.h"
#include "unwind/unwinder.h"

static enum frame_gap explain_gap(const struct jit_source *sources)
{
	for (size_t i = 0; i < N_JIT_FORMATS; i++)
		if (sources[i].gap == GAP_NONE)
			return sources[i].map.has_dropped ? GAP_JIT_MAP_TOO_LARGE
							  : GAP_NOT_IN_JIT_MAP;
	return sources[JIT_PERF_MAP].gap;
}

/* An entry's note holds its frame's id, with the generation and the method for which it is good. */
static int add_named(struct live *live, const struct jit_map *map, struct jit_entry *entry,
		     enum frame_method method)
{
	uint32_t tag = live->generation * N_FRAME_METHODS + method;
	if (entry->note >> 32 == tag)
		return (int)(uint32_t)entry->note;
	int name = profile_add_string(live->profile, jit_map_name(map, entry));
	struct profile_frame frame = { .name = name, .kind = FRAME_JIT, .method = method };
	int id = name < 0 ? name : profile_add_frame(live->profile, &frame);
	if (id >= 0)
		entry->note = (uint64_t)tag << 32 | id;
	return id;
}

static int name_frame(struct jit_source *sources, struct live *live, struct profile_frame frame,
		      int64_t time_ns, enum jit_verdict *verdict)
{
	for (size_t i = 0; i < N_JIT_FORMATS && *verdict != JIT_UNREAD; i++) {
		struct jit_source *source = &sources[i];
		struct jit_entry *entry = jit_map_find(&source->map, frame.address, time_ns);
		if (!entry)
			continue;
		if (i == JIT_DUMP && source->last_entry_ns < time_ns)
			*verdict = JIT_UNWRITTEN;
		return add_named(live, &source->map, entry, frame.method);
	}
	*verdict = *verdict ?: JIT_UNWRITTEN;
	frame.address = 0;
	frame.kind = FRAME_NATIVE;
	frame_set_gap(&frame, explain_gap(sources));
	return profile_add_frame(live->profile, &frame);
}

int jit_stack_name(struct jit_source *sources, int64_t known_ns, struct live *live, uint32_t stack,
		   int64_t time_ns, enum jit_verdict *ret_verdict)
{
	struct profile *profile = live->profile;
	uint32_t frames[MAX_FRAMES + MAX_RUNTIME_FRAMES + MAX_KERNEL_FRAMES + 2];
	size_t n = 0, n_changing = 0;
	uint32_t unchanged = stack;
	for (uint32_t id = stack; id && n < ARRAY_SIZE(frames);
	     id = profile->nodes.items[id].parent) {
		frames[n++] = profile->nodes.items[id].frame;
		if (profile->frames.items[frames[n - 1]].kind == FRAME_JIT) {
			n_changing = n;
			unchanged = profile->nodes.items[id].parent;
		}
	}

	*ret_verdict = known_ns < time_ns ? JIT_UNREAD : JIT_FINAL;
	int named = (int)unchanged;
	while (n_changing-- && named >= 0) {
		int id = (int)frames[n_changing];
		if (profile->frames.items[id].kind == FRAME_JIT)
			id = name_frame(sources, live, profile->frames.items[id], time_ns,
					ret_verdict);
		named = id < 0 ? id : profile_add_node(profile, named, id);
	}
	return named;
}
