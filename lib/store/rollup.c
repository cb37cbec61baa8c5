#include "store/rollup.h"

#include "profile/fold/fold.h"
#include "profile/measures.h"
#include "profile/shrink.h"
#include "store/scan.h"

enum {
	MAX_SUMMARIES_AT_ONCE = 16,
	/* A summary in the making is folded early once it fills this, to twice its final size. */
	MAX_MERGER_BYTES = 5 * MIB,
	/* Only a single child can take it that far. */
	MAX_MERGER_SIZE = 16 * MIB,
};

static struct merger *start_merger(const struct selector *selector)
{
	struct merger *merger = merger_new(selector);
	if (merger)
		merger_set_limit(merger, MAX_MERGER_SIZE);
	return merger;
}

static int finish(struct scan *scan, struct time_range extent, size_t max_nodes,
		  struct profile **ret)
{
	CLEANUP(profile_free) struct profile *summary = merger_finish(scan->merger, extent);
	merger_free(TAKE(scan->merger));
	summary->losses |= PROFILE_NO_ADDRESSES | PROFILE_NO_THREADS;
	int err = profile_fold(&summary, max_nodes);
	if (err < 0)
		return err;
	*ret = TAKE(summary);
	return 0;
}

static int fold_early(struct scan *scan, struct time_range extent, size_t max_nodes)
{
	CLEANUP(profile_free) struct profile *so_far = NULL;
	int err = finish(scan, extent, max_nodes, &so_far);
	if (err < 0)
		return err;
	scan->merger = start_merger(scan->selector);
	if (!scan->merger)
		return -ENOMEM;
	err = merger_add(scan->merger, so_far,
			 &(struct merge_part){ .range = RANGE_ALL, .view = VIEW_BOTH });
	if (so_far->losses & PROFILE_FOLDED_STACKS)
		merger_ration_nodes(scan->merger);
	return err;
}

/* Few records may still be many bytes, if they have long names. */
static int encode_within_limit(struct profile **summary, byte_array *bytes,
			       struct time_range *extent)
{
	for (size_t last_size = SIZE_MAX;;) {
		size_t size = profile_size(*summary);
		int err = block_encode(*summary, true, bytes, extent);
		if (err < 0 || bytes->n <= MAX_SUMMARY_BYTES || size >= last_size)
			return err;
		last_size = size;
		size = (size_t)((double)size * MAX_SUMMARY_BYTES / (double)bytes->n);
		ARRAY_RELEASE(bytes);
		err = profile_shrink(
			summary, size,
			&(struct shrinking){ .leaves_tallies = true, .folds_rare_leaves = true });
		if (err < 0)
			return err;
	}
}

static int store(sqlite3 *db, struct profile **summary, int level, const part_array *children)
{
	CLEANUP(array) byte_array bytes = { 0 };
	struct part part = { .level = level };
	int err = encode_within_limit(summary, &bytes, &part.extent);
	part.records = (*summary)->nodes.n +
		       sample_records((*summary)->samples.n, profile_count_measured(*summary));
	return err ?: sql_end(db, sql_begin(db) ?: store_summary(db, &part, &bytes, children));
}

static int summarise(const struct rollup *rollup, int level, const part_array *children,
		     struct time_range extent)
{
	struct selector selector = SELECTOR_STORED;
	struct scan scan = { .db = rollup->db,
			     .selector = &selector,
			     .decoder = block_decoder_new(),
			     .merger = start_merger(&selector),
			     .view = VIEW_BOTH,
			     .deadline_ns = INT64_MAX };
	size_t max_nodes = store_levels[level].max_nodes;
	int err = scan.decoder && scan.merger ? 0 : -ENOMEM;
	for (size_t i = 0; err == 0 && i < children->n; i++) {
		struct part child = children->items[i];
		if (merger_bytes(scan.merger) > MAX_MERGER_BYTES)
			err = fold_early(&scan, extent,
					 MIN(2 * max_nodes, store_levels[LEVEL_HOUR].max_nodes));
		err = err ?: scan_parts(&scan, &child, 1, RANGE_ALL) ?: rollup->pause(rollup->context);
	}
	block_decoder_free(TAKE(scan.decoder));

	CLEANUP(profile_free) struct profile *summary = NULL;
	err = err ?: finish(&scan, extent, max_nodes, &summary);
	scan_release(&scan);
	return err ?: store(rollup->db, &summary, level, children);
}

/* Whether nothing more is expected for the summary of @level in @window. */
static bool is_over(const part_array *roots, int level, struct time_range window,
		    int64_t first_unfinished, int64_t now_ns)
{
	if (now_ns >= window.start_ns && now_ns < window.end_ns)
		return false;
	ARRAY_FOR_EACH(root, roots)
		if (range_overlaps(root->extent, window) &&
		    (root->level < level - 1 || root->segment >= first_unfinished))
			return false;
	return true;
}

/* Sets *@ret to a hash of the events that were on in @part. */
static int hash_events(sqlite3 *db, struct part part, uint64_t *ret)
{
	struct selector selector = { .until_ns = INT64_MAX, .event = EVENT_CPU, .no_stacks = true };
	struct scan scan = { .db = db,
			     .selector = &selector,
			     .decoder = block_decoder_new(),
			     .merger = start_merger(&selector),
			     .deadline_ns = INT64_MAX };
	int err = scan.decoder && scan.merger ? scan_parts(&scan, &part, 1, RANGE_ALL) : -ENOMEM;
	if (err == 0) {
		CLEANUP(profile_free)
		struct profile *found = merger_finish(scan.merger, part.extent);
		const char *events =
			profile_string(found, found->spans.n ? found->spans.items->events : 0);
		*ret = hash_record(events, strlen(events));
	}
	scan_release(&scan);
	return err;
}

/*
 * Returns 1 if @next can share a summary with the part before it, whose run covers @extent. A
 * summary knows no times within it, so its events must be on throughout. They change only at a
 * restart.
 */
static int goes_on(sqlite3 *db, const struct part *next, struct time_range extent)
{
	if (next->extent.start_ns <= extent.end_ns ||
	    next->extent.start_ns > extent.end_ns + MAX_GAP_NS)
		return next->extent.start_ns <= extent.end_ns;
	uint64_t before = 0, after = 0;
	return hash_events(db, next[-1], &before) ?: hash_events(db, *next, &after) ?: before == after;
}

/* Summarises roots[@first] with those that follow it closely in the same window. */
static int summarise_run(const struct rollup *rollup, const part_array *roots, size_t first,
			 struct time_range window)
{
	part_array run = { .items = &roots->items[first], .n = 1 };
	struct time_range extent = run.items->extent;
	for (; first + run.n < roots->n; run.n++) {
		const struct part *next = &run.items[run.n];
		int is_joined =
			next->level == run.items->level && range_contains(window, next->extent)
				? goes_on(rollup->db, next, extent)
				: 0;
		if (is_joined < 0)
			return is_joined;
		if (!is_joined)
			break;
		extent = range_union(extent, next->extent);
	}
	return summarise(rollup, run.items->level + 1, &run, extent);
}

/* Returns 1 if it made a summary, and 0 if none is due. */
static int roll_up_one(const struct rollup *rollup)
{
	CLEANUP(array) part_array roots = { 0 };
	int err = parts_load(rollup->db,
			     SQL(SELECT_PARTS
				 "WHERE parent = 0 AND level < ? ORDER BY level, start_ns",
				 LEVEL_HOUR),
			     &roots);
	for (size_t i = 0; err == 0 && i < roots.n; i++) {
		int level = roots.items[i].level + 1;
		if (level == N_LEVELS)
			continue;
		struct time_range window = level_window(level, roots.items[i].extent.start_ns);
		if (is_over(&roots, level, window, rollup->first_unfinished, rollup->now_ns))
			err = summarise_run(rollup, &roots, i, window) ?: 1;
	}
	return err;
}

int roll_up(const struct rollup *rollup)
{
	int made = 1;
	for (int i = 0; made > 0 && i < MAX_SUMMARIES_AT_ONCE; i++)
		made = roll_up_one(rollup);
	return MIN(made, 0);
}
