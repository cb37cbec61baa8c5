#include "profd/worker/holding.h"

/* Below this all is kept, since the next samples will have the same stacks. */
#define KEPT_BYTES (1 * MIB)

static int follow_live(struct holding *holding, struct live *live)
{
	holding->profile = holding->profile ?: profile_new();
	if (!holding->profile)
		return -ENOMEM;
	if (holding->generation != live->generation) {
		importer_forget(&holding->in);
		importer_forget(&holding->out);
	}
	holding->generation = live->generation;
	holding->in.target = holding->profile;
	holding->out.target = live->profile;
	holding->in.keep_addresses = holding->out.keep_addresses = true;
	holding->in.keep_threads = holding->out.keep_threads = true;
	return importer_follow(&holding->in, live->profile)
		       ?: importer_follow(&holding->out, holding->profile);
}

static int copy_sample(struct importer *importer, struct profile_sample *sample)
{
	const struct profile *source = importer->source;
	int stack = import_stack(importer, sample->stack);
	int labels = import_labels(importer, source->labels.items[sample->labels]);
	int event = import_event(importer, source->events.items[sample->event]);
	if (stack < 0 || labels < 0 || event < 0)
		return -ENOMEM;
	sample->stack = stack;
	sample->labels = labels;
	sample->event = event;
	return 0;
}

int holding_put(struct holding *holding, struct live *live, struct profile_sample *sample)
{
	int err = follow_live(holding, live) ?: copy_sample(&holding->in, sample);
	holding->n_samples += !err;
	return err;
}

int holding_peek(struct holding *holding, struct live *live, struct profile_sample *sample)
{
	return follow_live(holding, live) ?: copy_sample(&holding->out, sample);
}

void holding_forget_one(struct holding *holding)
{
	holding->n_samples--;
	holding->n_forgotten++;
}

bool holding_is_wasteful(const struct holding *holding)
{
	return holding->n_forgotten > 4 * holding->n_samples &&
	       profile_bytes(holding->profile) >= KEPT_BYTES;
}

static int try_move(void *importer, struct profile_sample *sample)
{
	struct profile_sample copy = *sample;
	return copy_sample(importer, &copy);
}

static int move(void *importer, struct profile_sample *sample)
{
	return copy_sample(importer, sample);
}

/* The second walk finds all that it needs there already, and so cannot fail halfway. */
void holding_compact(struct holding *holding, holding_walker *walk, void *context)
{
	struct importer importer = { .target = profile_new(),
				     .keep_addresses = true,
				     .keep_threads = true };
	struct profile *unused = importer.target;
	if (importer.target && importer_follow(&importer, holding->profile) == 0 &&
	    walk(context, try_move, &importer) == 0) {
		walk(context, move, &importer);
		unused = holding->profile;
		importer_release(&holding->in);
		importer_release(&holding->out);
		*holding = (struct holding){ .profile = importer.target,
					     .n_samples = holding->n_samples };
	}
	importer_release(&importer);
	profile_free(unused);
}

size_t holding_bytes(const struct holding *holding)
{
	return (holding->profile ? profile_bytes(holding->profile) : 0) +
	       holding->n_samples * 2 * sizeof(struct profile_sample);
}
