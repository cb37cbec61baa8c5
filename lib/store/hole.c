#include "store/hole.h"

#include "profile/import.h"
#include "profile/measures.h"
#include "profile/waiting.h"

enum {
	MAX_BLANKS = 1 << 25, /* of one table, and far more than any block has brought */
};

#define FILL(table, size)                                                    \
	((size) < (table)->n || (size) - (table)->n > MAX_BLANKS ? -EBADMSG  \
	 : (size) == (table)->n					 ? 0         \
	 : ARRAY_RESERVE(table, (size) - (table)->n) < 0                     \
		 ? -ENOMEM                                                   \
		 : (memset((table)->items + (table)->n, 0,                   \
			   ((size) - (table)->n) * sizeof(*(table)->items)), \
		    (table)->n = (size), 0))

int hole_fill(struct profile *profile, struct table_sizes sizes, bool no_stacks)
{
	/* The offset 0 is that of the empty string. */
	int err = FILL(&profile->strings.offsets, sizes.strings);
	err = err ?: FILL(&profile->labels, sizes.labels);
	err = err ?: FILL(&profile->events, sizes.events);
	if (no_stacks)
		return err;
	err = err ?: FILL(&profile->files, sizes.files);
	err = err ?: FILL(&profile->frames, sizes.frames);
	return err ?: FILL(&profile->nodes, sizes.nodes);
}

static bool is_blank(uint32_t id, const void *record, size_t size)
{
	static const uint8_t zeros[sizeof(struct profile_labels)];
	return id && memcmp(record, zeros, size) == 0;
}

#define IS_BLANK(table, id) is_blank(id, &(table)->items[id], sizeof(*(table)->items))

static bool lacks_string(const struct profile *profile, uint32_t id)
{
	return id && !*profile_string(profile, id);
}

static bool lacks_frame(const struct profile *profile, uint32_t id)
{
	const struct profile_frame *frame = &profile->frames.items[id];
	const struct profile_file *file = &profile->files.items[frame->file];
	return IS_BLANK(&profile->frames, id) || IS_BLANK(&profile->files, frame->file) ||
	       lacks_string(profile, frame->name) || lacks_string(profile, frame->source) ||
	       lacks_string(profile, file->path) || lacks_string(profile, file->build_id);
}

static bool lacks_labels(const struct profile *profile, uint32_t id)
{
	const struct profile_labels *labels = &profile->labels.items[id];
	const uint32_t strings[] = { labels->comm,    labels->thread,	 labels->cgroup,
				     labels->unit,    labels->container, labels->extra,
				     labels->program, labels->parent,	 labels->container_name,
				     labels->pod,     labels->namespace };
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		if (lacks_string(profile, strings[i]))
			return true;
	return IS_BLANK(&profile->labels, id);
}

/* Weights are stored as differences from a period, so with one event unknown, all of them are. */
static bool lacks_events(const struct profile *profile)
{
	for (uint32_t id = 1; id < profile->events.n; id++)
		if (!*profile_string(profile, profile->events.items[id].name))
			return true;
	return false;
}

/* Makes @importer take each node that cannot be read for a truncated root, which it returns. */
static int cut_stacks(struct importer *importer)
{
	const struct profile *source = importer->source;
	int frame = profile_add_truncation(importer->target, DAMAGED_REASON);
	int root = frame < 0 ? frame : profile_add_node(importer->target, 0, frame);
	for (uint32_t id = 1; root >= 0 && id < source->nodes.n; id++)
		if (IS_BLANK(&source->nodes, id) ||
		    lacks_frame(source, source->nodes.items[id].frame))
			importer->nodes.items[id] = root + 1;
	return root;
}

static void count_as_lost(struct profile *profile, const struct profile_sample *sample)
{
	/* One that had to wait for a file was counted in a later span than that of its time. */
	uint64_t left = sample->count;
	ARRAY_FOR_EACH(span, &profile->spans) {
		uint64_t n = span_range(span).end_ns > sample->time_ns ? MIN(left, span->kept) : 0;
		span->kept -= n;
		span->lost += n;
		left -= n;
	}
}

static bool has_root(const struct profile *profile, uint32_t stack, uint32_t root)
{
	while (stack > root)
		stack = profile->nodes.items[stack].parent;
	return stack == root;
}

static int copy_what_is_left(struct importer *importer)
{
	const struct profile *source = importer->source;
	struct profile *copy = importer->target;
	int root = cut_stacks(importer), err = MIN(root, 0);
	ARRAY_FOR_EACH(span, &source->spans)
		err = err ?: import_span(importer, *span);
	bool has_events = !lacks_events(source), has_lost = false;
	for (size_t i = 0; err == 0 && i < source->samples.n; i++) {
		const struct profile_sample *sample = &source->samples.items[i];
		if (!has_events || lacks_labels(source, sample->labels)) {
			uint32_t name = source->events.items[sample->event].name;
			if (!measure_find(profile_string(source, name)) &&
			    !profile_event_is_background(source, sample->event) &&
			    !profile_event_is_of_looks(source, sample->event))
				count_as_lost(copy, sample);
			has_lost = true;
			continue;
		}
		err = import_sample(importer, *sample);
		has_lost = has_lost ||
			   (err == 0 &&
			    has_root(copy, copy->samples.items[copy->samples.n - 1].stack, root));
	}
	return err ?: has_lost;
}

int hole_leave_out(const struct profile *profile, struct profile **ret)
{
	CLEANUP(profile_free) struct profile *copy = profile_new();
	struct importer importer = { .target = copy, .keep_addresses = true, .keep_threads = true };
	int result = copy ? importer_follow(&importer, profile) ?: copy_what_is_left(&importer)
			  : -ENOMEM;
	importer_release(&importer);
	if (result < 0)
		return result;
	copy->losses = profile->losses;
	*ret = TAKE(copy);
	return result;
}
