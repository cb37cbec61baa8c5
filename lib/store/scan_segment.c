#include "store/scan_segment.h"

#include "store/hole.h"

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
		merger_note_damage(scan->merger, gap.extent);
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
	return err ?: scan_check_deadline(scan);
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
			  : sql_get_blob(scan->db,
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
	CLEANUP(array) block_list rows = { 0 };
	int err = list_rows(scan,
			    SQL("SELECT id, start_ns, end_ns FROM blocks NOT INDEXED"
				" WHERE id BETWEEN ?1 AND ?2 AND segment = ?1",
				first, last),
			    &rows);
	if (err == 0 && rows.n &&
	    (rows.n > listed->n || memcmp(rows.items, listed->items, rows.n * sizeof(*rows.items))))
		err = -EBADMSG;
	return err;
}

/* Only the index says that @block comes too late to matter. */
static int check_unneeded(struct scan *scan, const struct listed_block *block)
{
	int64_t agrees = true;
	int err =
		block->unwritten
			? 0
			: sql_get(scan->db,
				  SQL("SELECT start_ns = ? AND end_ns = ? FROM blocks WHERE id = ?",
				      block->extent.start_ns, block->extent.end_ns, block->id),
				  &agrees);
	return err ?: agrees ? 0 : -EBADMSG;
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

/* Gives the new @array the memory of @used, which begins with the same record 0, if any. */
#define INHERIT(array, used)                           \
	do {                                           \
		__typeof__(*(array)) fresh = *(array); \
		(array)->items = (used)->items;        \
		(array)->capacity = (used)->capacity;  \
		(used)->items = fresh.items;           \
	} while (0)

/* Frees @used, which may be NULL. Its large arrays live on, or each page would be faulted in anew.
 */
static struct profile *renew_profile(struct profile *used)
{
	struct profile *profile = profile_new();
	if (profile && used) {
		INHERIT(&profile->frames, &used->frames);
		INHERIT(&profile->nodes, &used->nodes);
		INHERIT(&profile->samples, &used->samples);
	}
	profile_free(used);
	return profile;
}

int scan_segment(struct scan *scan, const struct part *parts, size_t n, struct profile **spare)
{
	struct segment_scan segment = {
		.parts = parts,
		.n_parts = n,
		.needs = { .range = range_union(parts[0].extent, parts[n - 1].extent),
			   .no_stacks = scan->selector->no_stacks },
		.profile = renew_profile(TAKE(*spare)),
	};
	merger_forget_source(scan->merger);
	int err = segment.profile ? list_blocks(scan, parts->segment, &segment.blocks) : -ENOMEM;
	err = err ?: find_missing_blocks(scan, &segment);

	size_t n_needed = segment.blocks.n;
	while (n_needed &&
	       !range_overlaps(segment.blocks.items[n_needed - 1].extent, segment.needs.range))
		n_needed--;
	if (err == 0 && n_needed < segment.blocks.n)
		err = check_unneeded(scan, &segment.blocks.items[n_needed]);
	for (size_t i = 0; err == 0 && i < n_needed; i++)
		err = scan_block(scan, &segment, &segment.blocks.items[i]);
	ARRAY_RELEASE(&segment.blocks);
	*spare = segment.profile;
	return err;
}
