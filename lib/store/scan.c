#include "store/scan.h"

#include "store/scan_segment.h"

void scan_release(struct scan *scan)
{
	block_decoder_free(TAKE(scan->decoder));
	merger_free(TAKE(scan->merger));
	ARRAY_RELEASE(&scan->gaps);
}

/* Leaves *@ret alone if the summary is damaged. */
static int decode_summary(struct scan *scan, const struct part *part, struct block_needs needs,
			  struct profile **ret)
{
	CLEANUP(profile_free) struct profile *summary = profile_new();
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL;
	const void *bytes = NULL;
	size_t size = 0;
	int err = summary ? scan_check_deadline(scan) : -ENOMEM;
	err = err
		      ?: sql_get_blob(scan->db,
				      SQL("SELECT data FROM summaries WHERE part = ?", part->id),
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
	for (size_t id = 0; err == 0 && needs_values && id < summary->labels.n; id++)
		err = selector_misses_id(scan->selector, summary, id);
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
	CLEANUP(array) part_array children = { 0 };
	int err = parts_load(scan->db, SQL(SELECT_PARTS "WHERE parent = ?", part->id), &children);
	ARRAY_FOR_EACH(child, &children)
		err = err ?: child->level < part->level ? 0 : -EBADMSG;
	if (!children.n)
		merger_note_damage(scan->merger, part->extent);
	return err ?: scan_parts(scan, children.items, children.n, RANGE_ALL);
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
	return merger_add(scan->merger, summary, &window) ?: scan_check_deadline(scan);
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	return COMPARE(b->level, a->level) ?: COMPARE(a->segment, b->segment) ?: COMPARE(a->extent.start_ns, b->extent.start_ns);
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
	CLEANUP(profile_free) struct profile *spare = NULL;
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
				   join_parts(&parts[first], end - first, range), &spare);
	}
	return err;
}
