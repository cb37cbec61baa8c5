#include "profile/import.h"

#include "profile/free_labels.h"

void importer_release(struct importer *importer)
{
	ARRAY_RELEASE(&importer->strings);
	ARRAY_RELEASE(&importer->files);
	ARRAY_RELEASE(&importer->frames);
	ARRAY_RELEASE(&importer->nodes);
	ARRAY_RELEASE(&importer->path);
}

int id_map_extend(id_map *map, size_t n)
{
	if (n <= map->n)
		return 0;
	if (ARRAY_RESERVE(map, n - map->n) < 0)
		return -ENOMEM;
	memset(map->items + map->n, 0, (n - map->n) * sizeof(*map->items));
	map->n = n;
	return 0;
}

int importer_follow(struct importer *importer, const struct profile *source)
{
	importer->source = source;
	if (id_map_extend(&importer->strings, source->strings.offsets.n) < 0 ||
	    id_map_extend(&importer->files, source->files.n) < 0 ||
	    id_map_extend(&importer->frames, source->frames.n) < 0 ||
	    id_map_extend(&importer->nodes, source->nodes.n) < 0)
		return -ENOMEM;
	/* Id 0 means the same everywhere, and ends every walk towards the root. */
	importer->strings.items[0] = importer->files.items[0] = importer->nodes.items[0] = 1;
	return 0;
}

void importer_forget(struct importer *importer)
{
	importer->strings.n = importer->files.n = importer->frames.n = importer->nodes.n = 0;
	importer->n_frames_sought = importer->n_nodes_sought = 0;
}

/* The translate functions replace *@id by the target's, and return false if memory runs out. */
static bool remember(id_map *map, uint32_t *id, int new_id)
{
	if (new_id < 0)
		return false;
	map->items[*id] = new_id + 1;
	*id = new_id;
	return true;
}

static bool recall(const id_map *map, uint32_t *id)
{
	uint32_t known = map->items[*id];
	if (known)
		*id = known - 1;
	return known;
}

static bool translate_string(struct importer *importer, uint32_t *id)
{
	return recall(&importer->strings, id) ||
	       remember(
		       &importer->strings, id,
		       profile_add_string(importer->target, profile_string(importer->source, *id)));
}

static bool translate_file(struct importer *importer, uint32_t *id)
{
	if (recall(&importer->files, id))
		return true;
	struct profile_file file = importer->source->files.items[*id];
	return translate_string(importer, &file.path) &&
	       translate_string(importer, &file.build_id) &&
	       remember(&importer->files, id, INTERN(&importer->target->files, &file));
}

static bool translate_frame(struct importer *importer, uint32_t *id)
{
	if (recall(&importer->frames, id))
		return true;
	struct profile_frame frame = importer_kept_frame(importer, *id);
	return translate_string(importer, &frame.name) &&
	       translate_string(importer, &frame.source) && translate_file(importer, &frame.file) &&
	       remember(&importer->frames, id, profile_add_frame(importer->target, &frame));
}

int import_frame(struct importer *importer, uint32_t frame)
{
	return translate_frame(importer, &frame) ? (int)frame : -ENOMEM;
}

int profile_add_folded_frame(struct profile *profile)
{
	int name = profile_add_string(profile, FOLDED_NAME);
	return name < 0 ? name
			: profile_add_frame(profile, &(struct profile_frame){ .name = name });
}

static int add_folded_leaf(struct importer *importer, uint32_t caller, uint32_t leaf)
{
	struct profile *target = importer->target;
	target->losses |= PROFILE_FOLDED_STACKS;
	int marker = profile_add_folded_frame(target);
	int stack = marker < 0 ? marker : profile_add_node(target, caller, marker);
	if (stack < 0 || !translate_frame(importer, &leaf))
		return -ENOMEM;
	return leaf == (uint32_t)marker ? stack : profile_add_node(target, stack, leaf);
}

int import_stack_within(struct importer *importer, uint32_t stack, size_t n_nodes)
{
	const struct profile_node *nodes = importer->source->nodes.items;
	importer->path.n = 0;
	for (; !recall(&importer->nodes, &stack); stack = nodes[stack].parent)
		if (ARRAY_PUSH(&importer->path, stack) < 0)
			return -ENOMEM;

	for (size_t n_before = importer->target->nodes.n; importer->path.n;) {
		if (UNLIKELY(importer->target->nodes.n - n_before >= n_nodes) &&
		    importer->path.n > 2)
			return add_folded_leaf(importer, stack,
					       nodes[importer->path.items[0]].frame);
		uint32_t node = importer->path.items[--importer->path.n];
		uint32_t frame = nodes[node].frame;
		if (!translate_frame(importer, &frame) ||
		    !remember(&importer->nodes, &node,
			      profile_add_node(importer->target, stack, frame)))
			return -ENOMEM;
		stack = node;
	}
	return (int)stack;
}

int import_stack(struct importer *importer, uint32_t stack)
{
	return import_stack_within(importer, stack, SIZE_MAX);
}

int import_span(struct importer *importer, struct profile_span span)
{
	return translate_string(importer, &span.events) ? ARRAY_PUSH(&importer->target->spans, span)
							: -ENOMEM;
}

static bool translate_free_labels(struct importer *importer, uint32_t *id)
{
	const char *lines = profile_string(importer->source, *id);
	if (!importer->selector || !has_optional_lines(lines))
		return translate_string(importer, id);
	int new_id = profile_add_wanted_lines(importer->target, lines, importer->selector);
	*id = new_id;
	return new_id >= 0;
}

int import_labels(struct importer *importer, struct profile_labels labels)
{
	if (!importer->keep_threads)
		labels.tid = labels.thread = 0;
	if (!importer->keep_addresses)
		labels.executed_ns = labels.host = labels.root = 0;
	if (!translate_string(importer, &labels.comm) ||
	    !translate_string(importer, &labels.thread) ||
	    !translate_string(importer, &labels.cgroup) ||
	    !translate_string(importer, &labels.unit) ||
	    !translate_string(importer, &labels.container) ||
	    !translate_string(importer, &labels.container_name) ||
	    !translate_string(importer, &labels.pod) ||
	    !translate_string(importer, &labels.namespace) ||
	    !translate_string(importer, &labels.program) ||
	    !translate_string(importer, &labels.parent) ||
	    !translate_free_labels(importer, &labels.extra))
		return -ENOMEM;
	return profile_add_labels(importer->target, &labels);
}

int import_event(struct importer *importer, struct profile_event event)
{
	return profile_add_event(importer->target, profile_string(importer->source, event.name),
				 event.unit, event.period);
}

int import_sample(struct importer *importer, struct profile_sample sample)
{
	const struct profile *source = importer->source;
	int stack = import_stack(importer, sample.stack);
	int labels = import_labels(importer, source->labels.items[sample.labels]);
	int event = import_event(importer, source->events.items[sample.event]);
	if (stack < 0 || labels < 0 || event < 0)
		return -ENOMEM;
	sample.stack = stack;
	sample.labels = labels;
	sample.event = event;
	return ARRAY_PUSH(&importer->target->samples, sample);
}
