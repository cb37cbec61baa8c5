#include "store/salvage/parts.h"

enum {
	PART_COLUMNS = 8,
	PARENT_INDEX_COLUMNS = 5,
	SEGMENT_INDEX_COLUMNS = 2,
	/* More is not damage that happens. Each costs a search of all the parts. */
	MAX_DISPUTES = 4096,
	MAX_MENTIONS_OF_A_PART = 8,
};

enum witness {
	IN_TABLE = 1 << 0,
	IN_PARENT_INDEX = 1 << 1,  /* all but the segment */
	IN_SEGMENT_INDEX = 1 << 2, /* only that */
	IN_SUMMARY = 1 << 3,	   /* only the extent */
};

struct mention {
	struct part part;
	unsigned witnesses;
};

struct rebuilding {
	sqlite3 *db;
	const mention_array *mentions;
	ARRAY(struct mention) settled; /* newest first, so parents before their children */
	size_t n_disputes;
};

int contents_add_row(mention_array *mentions, const struct row *row)
{
	const int64_t *values = row->values;
	struct mention mention;
	if (!row->is_index_entry && row->n_columns == PART_COLUMNS)
		mention = (struct mention){ { row->id,
					      values[1],
					      values[3],
					      (int)values[2],
					      { values[4], values[5] },
					      values[6] },
					    IN_TABLE };
	/* The index of blocks has as many columns, of which the second is the id again. */
	else if (row->is_index_entry && row->n_columns == PARENT_INDEX_COLUMNS &&
		 values[1] != values[4])
		mention = (struct mention){
			{ values[4], values[0], 0, (int)values[1], { values[2], values[3] }, 0 },
			IN_PARENT_INDEX
		};
	else if (row->is_index_entry && row->n_columns == SEGMENT_INDEX_COLUMNS)
		mention = (struct mention){ { .id = values[1], .segment = values[0] },
					    IN_SEGMENT_INDEX };
	else
		return 0;
	return ARRAY_PUSH(mentions, mention);
}

int contents_add_summary(mention_array *mentions, int64_t id, struct time_range extent)
{
	return ARRAY_PUSH(mentions, (struct mention){ { .id = id, .extent = extent }, IN_SUMMARY });
}

static int compare_mentions(const void *left, const void *right)
{
	const struct mention *a = left, *b = right;
	return COMPARE(b->part.id, a->part.id) ?: COMPARE(a->witnesses, b->witnesses);
}

static bool same_extent(struct time_range a, struct time_range b)
{
	return a.start_ns == b.start_ns && a.end_ns == b.end_ns;
}

static bool same_place(const struct part *a, const struct part *b)
{
	return a->parent == b->parent && a->level == b->level && same_extent(a->extent, b->extent);
}

/* A summary takes in all the roots of its time, so the first one made after @part is its parent. */
static const struct part *first_summary_over(const struct rebuilding *rebuilding,
					     const struct part *part)
{
	for (size_t i = rebuilding->settled.n; i-- > 0;) {
		const struct part *later = &rebuilding->settled.items[i].part;
		if (later->level > part->level && range_contains(later->extent, part->extent))
			return later;
	}
	return NULL;
}

/* Higher for a version of a part that fits better among the others. */
static int rate_fit(const struct rebuilding *rebuilding, const struct part *part)
{
	const struct part *parent = first_summary_over(rebuilding, part);
	int64_t has_data = 0;
	if (part->level == LEVEL_EXACT)
		sql_get(rebuilding->db,
			SQL("SELECT min(start_ns) <= ? AND max(end_ns) >= ? FROM blocks"
			    " WHERE segment = ?",
			    part->extent.start_ns, part->extent.end_ns, part->segment),
			&has_data);
	bool fits_children = true;
	ARRAY_FOR_EACH(child, rebuilding->mentions)
		if (child->part.parent == part->id && child->part.level != part->level - 1)
			fits_children = false;
	return !!has_data + fits_children +
	       range_contains(level_window(part->level, part->extent.start_ns), part->extent) +
	       (parent ? parent->id == part->parent && parent->level == part->level + 1
		       : !part->parent);
}

/* Sets which of the @n @mentions bear @version out, and returns how many do. */
static int count_witnesses(struct mention *version, const struct mention *mentions, size_t n)
{
	const struct part *part = &version->part;
	version->witnesses = 0;
	for (const struct mention *other = mentions; other < mentions + n; other++)
		if ((!(other->witnesses & (IN_TABLE | IN_PARENT_INDEX)) ||
		     same_place(part, &other->part)) &&
		    (!(other->witnesses & (IN_TABLE | IN_SEGMENT_INDEX)) ||
		     part->segment == other->part.segment) &&
		    (other->witnesses != IN_SUMMARY ||
		     (part->level != LEVEL_EXACT && same_extent(part->extent, other->part.extent))))
			version->witnesses |= other->witnesses;
	/* The two indexes together say as much as the row. */
	bool in_indexes =
		version->witnesses & IN_PARENT_INDEX && version->witnesses & IN_SEGMENT_INDEX;
	return !!(version->witnesses & IN_TABLE) + in_indexes + !!(version->witnesses & IN_SUMMARY);
}

static void settle_dispute(struct rebuilding *rebuilding, struct mention *best,
			   const struct mention *rival)
{
	const struct part *a = &best->part, *b = &rival->part;
	if ((same_place(a, b) && a->segment == b->segment) ||
	    ++rebuilding->n_disputes > MAX_DISPUTES)
		return;
	int advantage = rate_fit(rebuilding, b) - rate_fit(rebuilding, a);
	struct time_range both = range_union(a->extent, b->extent);
	if (advantage > 0)
		*best = *rival;
	/* Too wide an extent only adds time in which the segment has no samples. */
	else if (!advantage && a->level == LEVEL_EXACT && a->segment == b->segment)
		best->part.extent = both;
}

/* A summary that nothing else tells of is a root, unless a later one may hold it. */
static void adopt_summary(const struct rebuilding *rebuilding, struct mention *summary)
{
	for (summary->part.level = LEVEL_MINUTE; summary->part.level < LEVEL_HOUR;
	     summary->part.level++)
		if (part_is_valid(&summary->part))
			break;
	summary->part.records = store_levels[summary->part.level].max_nodes;
	if (!part_is_valid(&summary->part) || first_summary_over(rebuilding, &summary->part))
		summary->witnesses = 0;
}

/* Tries each place that is mentioned with each segment that is. */
static int settle_part(struct rebuilding *rebuilding, const struct mention *mentions, size_t n)
{
	struct mention best = { 0 };
	int most_witnesses = 0;
	for (const struct mention *place = mentions; place < mentions + n; place++) {
		for (const struct mention *other = mentions; other < mentions + n; other++) {
			struct mention version = *place;
			version.part.segment = other->part.segment;
			version.part.records = mentions->part.records;
			if (!(place->witnesses & (IN_TABLE | IN_PARENT_INDEX)) ||
			    !(other->witnesses & (IN_TABLE | IN_SEGMENT_INDEX)) ||
			    !part_is_valid(&version.part))
				continue;
			int n_witnesses = count_witnesses(&version, mentions, n);
			if (n_witnesses > most_witnesses)
				best = version;
			else if (n_witnesses && n_witnesses == most_witnesses)
				settle_dispute(rebuilding, &best, &version);
			most_witnesses = MAX(most_witnesses, n_witnesses);
		}
	}
	if (n == 1 && mentions->witnesses == IN_SUMMARY) {
		best = *mentions;
		adopt_summary(rebuilding, &best);
	}
	return best.witnesses ? ARRAY_PUSH(&rebuilding->settled, best) : 0;
}

static int settle_parts(struct rebuilding *rebuilding)
{
	const struct mention *mentions = rebuilding->mentions->items;
	size_t n = rebuilding->mentions->n;
	int err = 0;
	for (size_t first = 0, end = 0; err == 0 && first < n; first = end) {
		while (end < n && mentions[end].part.id == mentions[first].part.id)
			end++;
		err = settle_part(rebuilding, &mentions[first],
				  MIN(end - first, MAX_MENTIONS_OF_A_PART));
	}
	return err;
}

/* A row whose id was damaged is there twice: under that id, and as the indexes have it. */
static bool is_stray_copy(struct rebuilding *rebuilding, const struct mention *mention)
{
	if (mention->witnesses & (IN_PARENT_INDEX | IN_SUMMARY) ||
	    ++rebuilding->n_disputes > MAX_DISPUTES)
		return false;
	ARRAY_FOR_EACH(other, &rebuilding->settled)
		if (other->witnesses & IN_PARENT_INDEX &&
		    same_place(&other->part, &mention->part) &&
		    other->part.segment == mention->part.segment)
			return true;
	return false;
}

/* One whose parent is gone becomes a root, unless a summary further up has its samples. */
static int store_part(sqlite3 *db, const struct mention *mention)
{
	struct part part = mention->part;
	int64_t has_parent = 0, is_covered = 0;
	int err =
		sql_get(db,
			SQL("SELECT 1 FROM parts WHERE id = ? AND level = ? AND start_ns <= ?"
			    " AND end_ns >= ?",
			    part.parent, part.level + 1, part.extent.start_ns, part.extent.end_ns),
			&has_parent);
	if (err == 0 && !has_parent && (part.parent || mention->witnesses == IN_SUMMARY))
		err = sql_get(db,
			      SQL("SELECT 1 FROM parts WHERE parent = 0 AND level > ?"
				  " AND start_ns <= ? AND end_ns >= ?",
				  part.level, part.extent.start_ns, part.extent.end_ns),
			      &is_covered);
	if (err == 0 && !is_covered)
		err = sql_run(db, SQL("INSERT INTO parts VALUES(?, ?, ?, ?, ?, ?, ?, 0)", part.id,
				      has_parent ? part.parent : 0, part.level, part.segment,
				      part.extent.start_ns, part.extent.end_ns, part.records));
	if (err == 0 && !(mention->witnesses & IN_SUMMARY))
		err = sql_run(db, SQL("DELETE FROM summaries WHERE part = ?", part.id));
	return err;
}

/* A summary has all its children or none. */
static int drop_partial_children(sqlite3 *db, const struct part *summary)
{
	CLEANUP(array) part_array children = { 0 };
	int err = parts_load(
		db, SQL(SELECT_PARTS "WHERE parent = ? ORDER BY start_ns", summary->id), &children);
	int64_t end_ns = summary->extent.start_ns, max_gap_ns = 0;
	ARRAY_FOR_EACH(child, &children) {
		if (child->extent.start_ns <= end_ns + max_gap_ns)
			end_ns = MAX(end_ns, child->extent.end_ns);
		max_gap_ns = MAX_GAP_NS;
	}
	if (err == 0 && children.n && end_ns < summary->extent.end_ns)
		err = delete_children(db, summary->id);
	return err;
}

int contents_store(mention_array *mentions, sqlite3 *db)
{
	ARRAY_SORT(mentions, compare_mentions);
	struct rebuilding rebuilding = { .db = db, .mentions = mentions };
	int err = settle_parts(&rebuilding);
	ARRAY_FOR_EACH(mention, &rebuilding.settled)
		if (err == 0 && !is_stray_copy(&rebuilding, mention))
			err = store_part(db, mention);
	ARRAY_FOR_EACH(mention, &rebuilding.settled)
		if (err == 0 && mention->witnesses & IN_SUMMARY)
			err = drop_partial_children(db, &mention->part);
	ARRAY_RELEASE(&rebuilding.settled);
	return err;
}
