/* Copies records from one profile to another on demand, and remembers their new ids. */
#pragma once

#include "profile/profile.h"

#define FOLDED_NAME "[folded]"

/* The frame that stands for those that were cut from a stack. */
int profile_add_folded_frame(struct profile *profile);

/* By an id of the source: 0 if not yet seen, or else the new id + 1. */
typedef ARRAY(uint32_t) id_map;

/* Zeroed but for the first three fields, it is ready for importer_follow(). */
struct importer {
	struct profile *target;
	bool keep_addresses;
	bool keep_threads;
	const struct selector *selector; /* chooses among the free-form labels, unless NULL */
	const struct profile *source;
	id_map strings, files, frames, nodes;
	ARRAY(uint32_t) path;
	size_t n_frames_sought, n_nodes_sought; /* see tables/look_ahead.h */
};

void importer_release(struct importer *importer);

static inline size_t importer_bytes(const struct importer *importer)
{
	return ARRAY_BYTES(&importer->strings) + ARRAY_BYTES(&importer->files) +
	       ARRAY_BYTES(&importer->frames) + ARRAY_BYTES(&importer->nodes);
}

/* Makes @map hold @n ids, the new ones unseen. */
int id_map_extend(id_map *map, size_t n);

/* Reads from @source, which is the last one, perhaps grown, unless importer_forget() came between.
 */
int importer_follow(struct importer *importer, const struct profile *source);
void importer_forget(struct importer *importer);

/* A frame of the source, with as much detail as the target gets. */
static inline struct profile_frame importer_kept_frame(const struct importer *importer, uint32_t id)
{
	struct profile_frame frame = importer->source->frames.items[id];
	if (!importer->keep_addresses)
		frame.address = frame.line = 0;
	return frame;
}

/* Each returns the id in the target. */
int import_frame(struct importer *importer, uint32_t frame);
int import_stack(struct importer *importer, uint32_t stack);
int import_labels(struct importer *importer, struct profile_labels labels);
int import_event(struct importer *importer, struct profile_event event);

/*
 * As import_stack(), but after @n_nodes new nodes the rest is folded, but for the leaf. A stack
 * that comes again goes on from there, so only rare ones stay short.
 */
int import_stack_within(struct importer *importer, uint32_t stack, size_t n_nodes);

/* These append to the target. */
int import_sample(struct importer *importer, struct profile_sample sample);
int import_span(struct importer *importer, struct profile_span span);
