#include "store/scan.h"

#include "store/hole.h"

void scan_release(struct scan *scan)
{
	block_decoder_free(TAKE(scan->decoder));
	merger_free(TAKE(scan->merger));
	ARRAY_RELEASE(&scan->gaps);
}

static int check_deadline(const struct scan *scan)
{
	if (scan->deadline_ns < INT64_MAX && clock_ns(CLOCK_MONOTONIC) > scan->deadline_ns)
		return -ETIME;
	return 0;
}

/* Runs @sql, which finds one blob. That is borrowed from *@row, which the caller finalizes. */
static int find_blob(struct scan *scan, struct sql sql, sqlite3_stmt **row, const void **ret,
		     size_t *ret_size)
{
	int err = sql_prepare(scan->db, sql, row) ?: sql_step(*row);
	if (err <= 0)
		return err ?: -EBADMSG;
	*ret = sqlite3_column_blob(*row, 0);
	if (!*ret && sqlite3_errcode(scan->db) == SQLITE_NOMEM)
		return -ENOMEM;
	*ret_size = sqlite3_column_bytes(*row, 0);
	return 0;
}

/* Leaves *@ret alone if the summary is damaged. */
static int decode_summary(struct scan *scan, const struct part *part, struct block_needs needs,
			  struct profile **ret)
{
	CLEANUP(profile_free) struct profile *summary = profile_new();
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	const void *bytes = NULL;
	size_t size = 0;
	int err = summary ? check_deadline(scan) : -ENOMEM;
	err = err
		      ?: find_blob(scan, SQL("SELECT data FROM summaries WHERE part = ?", part->id),
				   &row, &bytes, &size);
	if (err < 0)
		return err;
	err = block_decode(scan->decoder, bytes, size, &needs, summary);
	if (err < 0)
		return err == -EBADMSG ? 0 : err;
	if (summary->start_ns < part->extent.start_ns || summary->end_ns > part->extent.end_ns)
		return -EBADMSG;
	*ret = TAKE(summary);
	return 0;
}

#define LABELS_ONLY ((struct block_needs){ .range = RANGE_NONE, .no_stacks = true })

int scan_finds_summary_whole(struct scan *scan, const struct part *part)
{
	CLEANUP(profile_free) struct profile *summary = NULL;
	return decode_summary(scan, part, LABELS_ONLY, &summary)
		       ?: summary && !(summary->losses & PROFILE_DAMAGED);
}

int scan_finds_wanted_detail_gone(struct scan *scan, const struct part *part)
{
	bool needs_pids = selector_names_pids(scan->selector) && !scan->selector->no_stacks;
	bool needs_values = selector_needs_label_values(scan->selector);
	if (!needs_pids && !needs_values)
		return 0;
	CLEANUP(profile_free) struct profile *summary = NULL;
	int err = decode_summary(scan, part, LABELS_ONLY, &summary);
	if (!summary)
		return err ?: 1;
	if (needs_values && summary->losses & PROFILE_FOLDED_LABELS)
		return 1;
	for (size_t id = 0; err == 0 && needs_pids && id < summary->labels.n; id++) {
		uint32_t flags = summary->labels.items[id].flags;
		/* A tally that is pooled too has lost its pid, so it may be any process's. */
		err = flags & LABELS_TALLY && (flags & LABELS_POOLED ||
					       selector_passes_labels(scan->selector, summary, id));
	}
	return err;
}

/* In place of a summary that is damaged. */
static int scan_children(struct scan *scan, const struct part *part)
{
	part_array children = { 0 };
	int err = parts_load(scan->db, SQL(SELECT_PARTS "WHERE parent = ?", part->id), &children);
	ARRAY_FOR_EACH(child, &children)
		err = err ?: child->level < part->level ? 0 : -EBADMSG;
	if (!children.n)
		merger_note_loss(scan->merger, PROFILE_DAMAGED);
	err = err ?: scan_parts(scan, children.items, children.n, RANGE_ALL);
	ARRAY_RELEASE(&children);
	return err;
}

static int scan_summary(struct scan *scan, const struct part *part)
{
	CLEANUP(profile_free) struct profile *summary = NULL;
	struct block_needs needs = { .range = RANGE_ALL, .no_stacks = scan->selector->no_stacks };
	int err = decode_summary(scan, part, needs, &summary);
	if (!summary)
		return err ?: scan_children(scan, part);
	merger_forget_source(scan->merger);
	struct merge_part window = { .range = part->extent,
				     .is_window = true,
				     .view = scan->view,
				     .ignored_losses = scan->ignored_losses };
	return merger_add(scan->merger, summary, &window) ?: check_deadline(scan);
}

struct listed_block {
	int64_t id;
	struct time_range extent;
	const byte_array *unwritten; /* or NULL if it is in the store */
};

typedef ARRAY(struct listed_block) block_list;

/* The wanted parts of one segment, in order of time and apart, and its tables so far. */
struct segment_scan {
	const struct part *parts;
	size_t n_parts;
	struct block_needs needs;
	block_list blocks;
	struct profile *profile; /* NULL once nothing more can be read */
	bool has_hole;
};

static int note_gap(struct scan *scan, const struct segment_scan *segment, struct time_range extent)
{
	for (size_t i = 0; i < segment->n_parts; i++) {
		struct part gap = { .segment = segment->parts->segment,
				    .extent =
					    range_intersection(extent, segment->parts[i].extent) };
		if (range_is_empty(gap.extent))
			continue;
		merger_note_loss(scan->merger, PROFILE_DAMAGED);
		if (ARRAY_PUSH(&scan->gaps, gap) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Merges the samples and spans of the block that was just decoded. */
static int merge_block(struct scan *scan, struct segment_scan *segment, struct time_range extent)
{
	CLEANUP(profile_free) struct profile *rest = NULL;
	int err = 0;
	if (segment->has_hole && range_overlaps(extent, segment->needs.range)) {
		merger_forget_source(scan->merger);
		err = hole_leave_out(segment->profile, &rest);
		err = err > 0 ? note_gap(scan, segment, extent) : err;
	}
	/* Exact samples are told once, so a view says only whether they go into a summary. */
	struct merge_part part = {
		.view = scan->view == VIEW_BOTH ? VIEW_BOTH : VIEW_STACKS,
		.ignored_losses =
			scan->ignored_losses & (PROFILE_FOLDED_STACKS | PROFILE_FOLDED_LABELS),
	};
	for (size_t i = 0; err == 0 && (rest || !segment->has_hole) && i < segment->n_parts; i++) {
		part.range = segment->parts[i].extent;
		err = merger_add(scan->merger, rest ?: segment->profile, &part);
	}
	segment->profile->samples.n = segment->profile->spans.n = 0;
	return err ?: check_deadline(scan);
}

/* -EBADMSG if the block is of no use. */
static int decode_block(struct scan *scan, struct segment_scan *segment, const void *bytes,
			size_t size)
{
	struct table_sizes before = profile_table_sizes(segment->profile);
	int err = block_decode(scan->decoder, bytes, size, &segment->needs, segment->profile);
	struct block_outline outline;
	if (err != -EBADMSG || block_read_outline(scan->decoder, bytes, size, &outline) < 0)
		return err;
	/* The block is whole, so unless it was made wrongly, some before it are lost. */
	segment->has_hole = true;
	if (table_sizes_equal(before, profile_table_sizes(segment->profile)))
		err = hole_fill(segment->profile, outline.base, segment->needs.no_stacks)
			      ?: block_decode(scan->decoder, bytes, size, &segment->needs,
					      segment->profile);
	if (err < 0)
		profile_free(TAKE(segment->profile));
	return err;
}

static int scan_block(struct scan *scan, struct segment_scan *segment,
		      const struct listed_block *block)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	const void *bytes = block->unwritten ? block->unwritten->items : NULL;
	size_t size = block->unwritten ? block->unwritten->n : 0;
	int err = block->unwritten
			  ? 0
			  : find_blob(scan,
				      SQL("SELECT data FROM blocks WHERE id = ? AND segment = ?",
					  block->id, segment->parts->segment),
				      &row, &bytes, &size);
	if (err < 0)
		return err;
	err = segment->profile ? decode_block(scan, segment, bytes, size) : -EBADMSG;
	if (err == -EBADMSG)
		return note_gap(scan, segment, block->extent);
	return err ?: merge_block(scan, segment, block->extent);
}

static int list_rows(struct scan *scan, struct sql sql, block_list *blocks)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	int err = sql_prepare(scan->db, sql, &row);
	while (err >= 0 && (err = sql_step(row)) > 0) {
		struct listed_block block = {
			.id = sqlite3_column_int64(row, 0),
			.extent = { sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2) },
		};
		bool is_in_order = !blocks->n || block.id > blocks->items[blocks->n - 1].id;
		err = block.id > MAX_ID || !is_in_order || range_is_empty(block.extent)
			      ? -EBADMSG
			      : ARRAY_PUSH(blocks, block);
	}
	return err;
}

static int list_blocks(struct scan *scan, int64_t segment, block_list *blocks)
{
	int err = scan->db ? list_rows(scan,
				       SQL("SELECT id, start_ns, end_ns FROM blocks"
					   " WHERE segment = ? ORDER BY id",
					   segment),
				       blocks)
			   : 0;
	for (const struct block *block = scan->unwritten;
	     err == 0 && block && block < scan->unwritten + scan->n_unwritten; block++)
		if (block->segment == segment)
			err = ARRAY_PUSH(blocks, (struct listed_block){ block->id, block->extent,
									&block->bytes });
	return err;
}

/* The list is from an index. If the table does not bear it out, blocks may only seem to be lost. */
static int check_list(struct scan *scan, const struct segment_scan *segment)
{
	enum {
		MAX_UNLISTED = 1024
	};
	const block_list *listed = &segment->blocks;
	int64_t first = segment->parts->segment;
	int64_t last = (listed->n ? listed->items[listed->n - 1].id : first) + MAX_UNLISTED;
	block_list rows = { 0 };
	int err = list_rows(scan,
			    SQL("SELECT id, start_ns, end_ns FROM blocks NOT INDEXED"
				" WHERE id BETWEEN ?1 AND ?2 AND segment = ?1",
				first, last),
			    &rows);
	if (err == 0 && rows.n &&
	    (rows.n > listed->n || memcmp(rows.items, listed->items, rows.n * sizeof(*rows.items))))
		err = -EBADMSG;
	ARRAY_RELEASE(&rows);
	return err;
}

/* A segment's ids follow one another from its own, and its blocks reach as far as its parts. */
static int find_missing_blocks(struct scan *scan, struct segment_scan *segment)
{
	size_t n_gaps = scan->gaps.n;
	int64_t next_id = segment->parts->segment;
	struct time_range extent = RANGE_NONE;
	int err = 0;
	ARRAY_FOR_EACH(block, &segment->blocks) {
		if (err == 0 && block->id != next_id)
			err = note_gap(
				scan, segment,
				(struct time_range){ MIN(extent.end_ns, block->extent.start_ns - 1),
						     block->extent.start_ns });
		next_id = block->id + 1;
		extent = range_union(extent, block->extent);
	}
	err = err ?: note_gap(scan, segment, (struct time_range){ 0, extent.start_ns });
	err = err ?: note_gap(scan, segment, (struct time_range){ extent.end_ns, INT64_MAX });
	return err < 0 || !scan->db || scan->gaps.n == n_gaps ? err : check_list(scan, segment);
}

static int scan_segment(struct scan *scan, const struct part *parts, size_t n)
{
	struct segment_scan segment = {
		.parts = parts,
		.n_parts = n,
		.needs = { .range = range_union(parts[0].extent, parts[n - 1].extent),
			   .no_stacks = scan->selector->no_stacks },
		.profile = profile_new(),
	};
	merger_forget_source(scan->merger);
	int err = segment.profile ? list_blocks(scan, parts->segment, &segment.blocks) : -ENOMEM;
	err = err ?: find_missing_blocks(scan, &segment);

	size_t n_needed = segment.blocks.n;
	while (n_needed &&
	       !range_overlaps(segment.blocks.items[n_needed - 1].extent, segment.needs.range))
		n_needed--;
	for (size_t i = 0; err == 0 && i < n_needed; i++)
		err = scan_block(scan, &segment, &segment.blocks.items[i]);
	ARRAY_RELEASE(&segment.blocks);
	profile_free(segment.profile);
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
