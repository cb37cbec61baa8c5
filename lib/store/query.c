#include "store/query.h"

#include "profile/levels.h"
#include "store/scan.h"

/* A range is read at the finest level at which it has no more records than this. */
enum {
	MAX_EXACT_RECORDS = 1000000,
	MAX_SUMMARY_RECORDS = 600000,
	/* Stacks that would take many seconds to read are not worth a finer step or a process. */
	MAX_DETAIL_RECORDS = 8000000,
};

struct plan {
	struct scan scan;
	struct time_range range;
	part_array known; /* within reach, in order of parent */
	part_array chosen;
	bool is_frugal; /* takes a summary wherever one can answer at all */
};

static void plan_release(struct plan *plan)
{
	scan_release(&plan->scan);
	ARRAY_RELEASE(&plan->known);
	ARRAY_RELEASE(&plan->chosen);
}
DEFINE_CLEANUP(struct plan *, plan_release)

/* The snapshot that holds at the end of a short range may be from before its start. */
static int64_t earliest_needed_ns(const struct selector *selector)
{
	if (selector->step_ns || !selector_names_level(selector))
		return selector->since_ns;
	return MIN(selector->since_ns,
		   valid_time(valid_time(selector->until_ns) - LEVEL_LIFETIME_NS));
}

struct time_range query_reach(const struct selector *selector)
{
	return range_union(level_window(LEVEL_HOUR, valid_time(earliest_needed_ns(selector))),
			   level_window(LEVEL_HOUR, valid_time(selector->until_ns)));
}

/* Where the children of @id start in plan->known. They follow one another. */
static size_t first_child(const struct plan *plan, int64_t id)
{
	return COUNT_UP_TO(&plan->known, parent, id - 1);
}

static bool is_child(const struct plan *plan, size_t index, int64_t id)
{
	return index < plan->known.n && plan->known.items[index].parent == id;
}

static bool has_children(const struct plan *plan, const struct part *part)
{
	return part->level != LEVEL_EXACT && is_child(plan, first_child(plan, part->id), part->id);
}

/* Takes in each summary that the range cuts, unless finer parts can stand in for it. */
static bool widen(struct plan *plan)
{
	bool widened = false;
	for (bool again = true; again; widened |= again) {
		again = false;
		ARRAY_FOR_EACH(part, &plan->known) {
			if (part->level == LEVEL_EXACT ||
			    !range_overlaps(plan->range, part->extent) ||
			    range_contains(plan->range, part->extent) || has_children(plan, part))
				continue;
			plan->range = range_union(plan->range, part->extent);
			again = true;
		}
	}
	return widened;
}

static bool blurs_steps(const struct selector *selector, struct time_range extent)
{
	int64_t step_ns = selector->step_ns, from_ns = MAX(selector->since_ns, 0);
	if (step_ns <= 0)
		return false;
	if (step_ns < extent.end_ns - extent.start_ns)
		return true;
	/* Totals are cheap enough to get right at every edge. */
	return selector->no_stacks &&
	       (extent.start_ns - from_ns) / step_ns != (extent.end_ns - 1 - from_ns) / step_ns;
}

/* 1 if the summary @part cannot answer as well as its children would. */
static int is_too_coarse(struct plan *plan, const struct part *part)
{
	const struct selector *selector = plan->scan.selector;
	if (!range_contains(plan->range, part->extent) || selector_needs_threads(selector))
		return 1;
	if (plan->is_frugal)
		return 0;
	if (blurs_steps(selector, part->extent))
		return 1;
	return scan_finds_wanted_detail_gone(&plan->scan, part);
}

/* Chooses among the children of @id, which are below @above, and goes down to @level at least. */
static int choose(struct plan *plan, int64_t id, int above, int level)
{
	const struct part *known = plan->known.items;
	int err = 0;
	for (size_t i = first_child(plan, id); known && err == 0 && is_child(plan, i, id); i++) {
		const struct part *part = &known[i];
		if (part->level >= above)
			return -EBADMSG;
		if (!range_overlaps(part->extent, plan->range))
			continue;
		int descend = 0;
		if (has_children(plan, part))
			descend = part->level > level ? 1 : is_too_coarse(plan, part);
		if (descend < 0)
			return descend;
		err = descend ? choose(plan, part->id, part->level, level)
			      : ARRAY_PUSH(&plan->chosen, *part);
	}
	return err;
}

/* The work of reading the range at @level, but for its edges, which cost the same at any. */
static uint64_t records_at(const struct plan *plan, int level)
{
	uint64_t records = 0;
	ARRAY_FOR_EACH(part, &plan->known)
		if (range_contains(plan->range, part->extent) &&
		    (part->level == level || (part->level > level && !has_children(plan, part))))
			records += MIN(part->records, UINT32_MAX);
	return records;
}

static int finest_affordable_level(const struct plan *plan)
{
	/* Totals are the same at every level. */
	if (plan->scan.selector->no_stacks)
		return LEVEL_HOUR;
	if (records_at(plan, LEVEL_EXACT) <= MAX_EXACT_RECORDS)
		return LEVEL_EXACT;
	int level = LEVEL_MINUTE;
	while (level < LEVEL_HOUR && records_at(plan, level) > MAX_SUMMARY_RECORDS)
		level++;
	return level;
}

static int choose_stored(struct plan *plan)
{
	int level = finest_affordable_level(plan);
	plan->chosen.n = 0;
	int err = choose(plan, 0, N_LEVELS, level);
	uint64_t records = 0;
	ARRAY_FOR_EACH(part, &plan->chosen)
		records += MIN(part->records, UINT32_MAX);
	if (err < 0 || records <= MAX_DETAIL_RECORDS || plan->scan.selector->no_stacks)
		return err;
	plan->is_frugal = true;
	plan->chosen.n = 0;
	return choose(plan, 0, N_LEVELS, level);
}

static int load_contents(struct plan *plan)
{
	struct scan *scan = &plan->scan;
	struct time_range reach = query_reach(scan->selector);
	int64_t last_block;
	int err = sql_get(scan->db, SQL("SELECT last_block FROM progress"), &last_block);
	for (; scan->n_unwritten && scan->unwritten->id <= last_block; scan->n_unwritten--)
		scan->unwritten++;
	return err ?: parts_load_checked(scan->db, reach, &plan->known);
}

static int choose_unwritten(struct plan *plan)
{
	for (size_t i = 0; i < plan->scan.n_unwritten; i++)
		ARRAY_FOR_EACH(part, &plan->scan.unwritten[i].parts)
			if (range_overlaps(part->extent, plan->range) &&
			    ARRAY_PUSH(&plan->chosen, *part) < 0)
				return -ENOMEM;
	return 0;
}

static enum merge_view view_for(const struct selector *selector)
{
	return selector->no_stacks || selector_names_pids(selector) ? VIEW_PROCESSES : VIEW_STACKS;
}

static uint32_t losses_of_no_concern(const struct selector *selector)
{
	uint32_t losses = 0;
	if (selector->no_stacks)
		losses |= PROFILE_NO_ADDRESSES | PROFILE_FOLDED_STACKS;
	if (!(selector->detail & DETAIL_ADDRESSES))
		losses |= PROFILE_NO_ADDRESSES;
	if (selector->no_stacks && !selector_needs_label_values(selector))
		losses |= PROFILE_FOLDED_LABELS;
	if (!selector_needs_threads(selector))
		losses |= PROFILE_NO_THREADS;
	/* In that view the merger says so itself, if a process that was asked for is affected. */
	if (view_for(selector) == VIEW_PROCESSES)
		losses |= PROFILE_POOLED_PROCESSES;
	return losses;
}

static int read_range(struct plan *plan, uint64_t max_bytes, struct profile **ret)
{
	const struct selector *selector = plan->scan.selector;
	merger_free(plan->scan.merger);
	plan->scan.merger = merger_new(selector);
	if (!plan->scan.merger)
		return -ENOMEM;
	merger_set_limit(plan->scan.merger, max_bytes / MERGER_PEAK_FACTOR);
	plan->range = (struct time_range){ selector->since_ns, selector->until_ns };

	bool widened = widen(plan);
	struct time_range covered = plan->range;
	if (earliest_needed_ns(selector) < covered.start_ns) {
		plan->range.start_ns = earliest_needed_ns(selector);
		widen(plan);
	}
	int err = choose_stored(plan) ?: choose_unwritten(plan);
	err = err ?: scan_parts(&plan->scan, plan->chosen.items, plan->chosen.n, plan->range);
	if (err < 0)
		return err;
	*ret = merger_finish(plan->scan.merger, covered);
	(*ret)->losses |= widened ? PROFILE_WIDENED : 0;
	return 0;
}

static bool has_gap_below(const struct plan *plan, const struct part *summary)
{
	for (size_t i = first_child(plan, summary->id); is_child(plan, i, summary->id); i++)
		ARRAY_FOR_EACH(gap, &plan->scan.gaps)
			if (gap->segment == plan->known.items[i].segment &&
			    range_overlaps(gap->extent, plan->known.items[i].extent))
				return true;
	return false;
}

/* Forgets the damaged samples that were summarised while they were whole. Returns 1 if any were. */
static int prefer_summaries(struct plan *plan)
{
	int forgot = 0;
	for (size_t i = 0; plan->scan.gaps.n && i < plan->known.n; i++) {
		struct part summary = plan->known.items[i];
		int is_whole = summary.level == LEVEL_MINUTE && has_gap_below(plan, &summary)
				       ? scan_finds_summary_whole(&plan->scan, &summary)
				       : 0;
		if (is_whole < 0)
			return is_whole;
		size_t first = first_child(plan, summary.id);
		for (size_t j = first; is_whole && is_child(plan, j, summary.id); j++)
			plan->known.items[j].id = 0;
		forgot |= is_whole;
	}
	ARRAY_KEEP_IF(part, &plan->known, part->id);
	return forgot;
}

static int answer(struct query *query, struct profile **ret)
{
	const struct selector *selector = query->selector;
	CLEANUP(plan_release)
	struct plan *plan = &(struct plan){
		.scan = { .db = query->db,
			  .unwritten = query->unwritten.items,
			  .n_unwritten = query->unwritten.n,
			  .selector = selector,
			  .decoder = block_decoder_new(),
			  .view = view_for(selector),
			  .ignored_losses = losses_of_no_concern(selector),
			  .deadline_ns = query->deadline_ns },
	};
	if (!plan->scan.decoder)
		return -ENOMEM;
	CLEANUP(profile_free) struct profile *profile = NULL;
	int err = query->db ? load_contents(plan) : 0;
	err = err ?: read_range(plan, query->max_bytes, &profile);
	ARRAY_FOR_EACH(gap, &plan->scan.gaps)
		query->damaged_segment = MAX(query->damaged_segment, gap->segment);
	if (err == 0 && !selector_needs_threads(selector))
		err = prefer_summaries(plan);
	if (err > 0) {
		profile_free(TAKE(profile));
		err = read_range(plan, query->max_bytes, &profile);
	}
	if (err == 0)
		*ret = TAKE(profile);
	return err;
}

int query_run(struct query *query, struct profile **ret)
{
	if (!query->db)
		return answer(query, ret);
	/* One transaction, so that a roll-up meanwhile neither hides a sample nor doubles it. */
	int err = sql_begin(query->db) ?: answer(query, ret);
	sql_end(query->db, -ECANCELED);
	return err;
}
