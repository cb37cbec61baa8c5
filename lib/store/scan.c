#include "store/scan.h"

static int check_deadline(const struct scan *scan)
{
	if (scan->deadline_ns < INT64_MAX && clock_ns(CLOCK_MONOTONIC) > scan->deadline_ns)
		return -ETIME;
	return 0;
}

/* Runs @sql, which finds one block, and decodes that onto @profile. */
static int decode_row(struct scan *scan, struct sql sql, const struct block_needs *needs,
		      struct profile *profile)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	int err = sql_prepare(scan->db, sql, &row) ?: sql_step(row);
	if (err <= 0)
		return err ?: -EBADMSG;
	const void *bytes = sqlite3_column_blob(row, 0);
	if (!bytes && sqlite3_errcode(scan->db) == SQLITE_NOMEM)
		return -ENOMEM;
	return block_decode(scan->decoder, bytes, sqlite3_column_bytes(row, 0), needs, profile);
}

static int decode_summary(struct scan *scan, const struct part *part, struct block_needs needs,
			  struct profile *profile)
{
	if (!profile)
		return -ENOMEM;
	return decode_row(scan, SQL("SELECT data FROM summaries WHERE part = ?", part->id), &needs,
			  profile);
}

int scan_pools_process(struct scan *scan, const struct part *part)
{
	CLEANUP(profile_free) struct profile *summary = profile_new();
	struct block_needs labels_only = { .range = RANGE_NONE, .no_stacks = true };
	int err = check_deadline(scan) ?: decode_summary(scan, part, labels_only, summary);
	for (size_t id = 0; err == 0 && id < summary->labels.n; id++) {
		uint32_t flags = summary->labels.items[id].flags;
		/* A tally that is pooled too has lost its pid, so it may be any process's. */
		err = flags & LABELS_TALLY && (flags & LABELS_POOLED ||
					       selector_passes_labels(scan->selector, summary, id));
	}
	return err;
}

static int scan_summary(struct scan *scan, const struct part *part)
{
	CLEANUP(profile_free) struct profile *summary = profile_new();
	struct block_needs needs = { .range = RANGE_ALL, .no_stacks = scan->selector->no_stacks };
	int err = decode_summary(scan, part, needs, summary);
	if (err < 0)
		return err;
	merger_forget_source(scan->merger);
	struct merge_part window = { .range = part->extent,
				     .is_window = true,
				     .view = scan->view,
				     .ignored_losses = scan->ignored_losses };
	return merger_add(scan->merger, summary, &window) ?: check_deadline(scan);
}

/* The wanted parts of one segment, in order of time and apart, and its tables so far. */
struct segment_scan {
	const struct part *parts;
	size_t n_parts;
	struct block_needs needs;
	struct profile *profile;
};

/* Merges the samples and spans of the block that was just decoded. */
static int merge_block(struct scan *scan, struct segment_scan *segment)
{
	/* Exact samples are told once, so a view says only whether they go into a summary. */
	enum merge_view view = scan->view == VIEW_BOTH ? VIEW_BOTH : VIEW_STACKS;
	int err = 0;
	for (size_t i = 0; err == 0 && i < segment->n_parts; i++)
		err = merger_add(
			scan->merger, segment->profile,
			&(struct merge_part){ .range = segment->parts[i].extent, .view = view });
	segment->profile->samples.n = segment->profile->spans.n = 0;
	return err ?: check_deadline(scan);
}

/* With @to_the_end false, stops after the last block that has something wanted. */
static int scan_stored_blocks(struct scan *scan, struct segment_scan *segment, bool to_the_end)
{
	struct time_range range = to_the_end ? RANGE_ALL : segment->needs.range;
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	int err =
		sql_prepare(scan->db,
			    SQL("SELECT id FROM blocks WHERE segment = ?1 AND id <= (SELECT max(id)"
				" FROM blocks WHERE segment = ?1 AND end_ns > ?2 AND start_ns < ?3)"
				" ORDER BY id",
				segment->parts->segment, range.start_ns, range.end_ns),
			    &row);
	while (err >= 0 && (err = sql_step(row)) > 0)
		err = decode_row(scan,
				 SQL("SELECT data FROM blocks WHERE id = ?",
				     sqlite3_column_int64(row, 0)),
				 &segment->needs, segment->profile)
			      ?: merge_block(scan, segment);
	return err;
}

static int scan_segment(struct scan *scan, const struct part *parts, size_t n)
{
	CLEANUP(profile_free) struct profile *profile = profile_new();
	if (!profile)
		return -ENOMEM;
	struct segment_scan segment = {
		.parts = parts,
		.n_parts = n,
		.needs = { .range = range_union(parts[0].extent, parts[n - 1].extent),
			   .no_stacks = scan->selector->no_stacks },
		.profile = profile,
	};
	merger_forget_source(scan->merger);

	size_t first = 0;
	while (first < scan->n_unwritten && scan->unwritten[first].segment != parts->segment)
		first++;
	int err = scan->db ? scan_stored_blocks(scan, &segment, first < scan->n_unwritten) : 0;
	for (size_t i = first; err == 0 && i < scan->n_unwritten; i++) {
		const struct block *block = &scan->unwritten[i];
		if (block->segment == parts->segment)
			err = block_decode(scan->decoder, block->bytes.items, block->bytes.n,
					   &segment.needs, profile)
				      ?: merge_block(scan, &segment);
	}
	return err;
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	if (a->level != b->level)
		return b->level - a->level;
	if (a->segment != b->segment)
		return a->segment < b->segment ? -1 : 1;
	return (a->extent.start_ns > b->extent.start_ns) -
	       (a->extent.start_ns < b->extent.start_ns);
}

/* The written and the unwritten part of one minute may overlap, and must not be read twice. */
static size_t join_parts(struct part *parts, size_t n, struct time_range range)
{
	size_t n_joined = 0;
	for (size_t i = 0; i < n; i++) {
		struct time_range extent = range_intersection(parts[i].extent, range);
		if (n_joined && extent.start_ns <= parts[n_joined - 1].extent.end_ns)
			parts[n_joined - 1].extent =
				range_union(parts[n_joined - 1].extent, extent);
		else
			parts[n_joined++].extent = extent;
	}
	return n_joined;
}

int scan_parts(struct scan *scan, struct part *parts, size_t n, struct time_range range)
{
	if (n)
		qsort(parts, n, sizeof(*parts), compare_parts);
	int err = 0;
	for (size_t first = 0, end; err == 0 && first < n; first = end) {
		end = first + 1;
		if (parts[first].level != LEVEL_EXACT) {
			err = scan_summary(scan, &parts[first]);
			continue;
		}
		while (end < n && parts[end].segment == parts[first].segment)
			end++;
		err = scan_segment(scan, &parts[first],
				   join_parts(&parts[first], end - first, range));
	}
	return err;
}
