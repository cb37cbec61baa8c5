#include "format/folded/repeated_comm.h"

#include "analysis/frames.h"

/* A frame that was sampled here has a file or a source. */
static bool is_only_a_name(const struct profile_frame *frame)
{
	return !frame->file && !frame->source;
}

static bool repeats(const struct profile *profile, const struct profile_frame *frame, uint32_t comm)
{
	const char *text = profile_string(profile, comm);
	const char *name = profile_string(profile, frame->name);
	size_t length = strlen(text);
	return kind_from_name(text, &length) == frame->kind && length == strlen(name) &&
	       memcmp(text, name, length) == 0;
}

int drop_repeated_first_names(struct profile *profile)
{
	size_t n_nodes = profile->nodes.n;
	CLEANUP(free) struct {
		uint32_t root; /* the outermost frame if that is only a name, or else 0 */
		uint32_t rest; /* the stack without it */
	} *parts = calloc(n_nodes, sizeof(*parts));
	if (!parts)
		return -ENOMEM;
	for (size_t id = 1; id < n_nodes; id++) {
		struct profile_node node = profile->nodes.items[id];
		if (!node.parent && is_only_a_name(&profile->frames.items[node.frame]))
			parts[id].root = node.frame;
		if (!parts[node.parent].root)
			continue;
		int rest = profile_add_node(profile, parts[node.parent].rest, node.frame);
		if (rest < 0)
			return rest;
		parts[id].root = parts[node.parent].root;
		parts[id].rest = rest;
	}
	ARRAY_FOR_EACH(sample, &profile->samples) {
		uint32_t root = parts[sample->stack].root;
		if (root && repeats(profile, &profile->frames.items[root],
				    profile->labels.items[sample->labels].comm))
			sample->stack = parts[sample->stack].rest;
	}
	return 0;
}
