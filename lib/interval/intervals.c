#include "interval/intervals.h"

#include <utlist.h>

enum entry_kind {
	ENTRY_RESERVED,
	ENTRY_NOTHING,
	ENTRY_START,
	ENTRY_NOTE,
	ENTRY_LOST_NOTES,
	ENTRY_EXIT,
};

struct interval_entry {
	enum entry_kind kind;
	struct interval_start start; /* of any other kind, its time and its process */
	union {
		struct stack_and_labels where;
		struct note_record note;
		int64_t sure_ns;
	};
	struct interval_entry *prev, *next;
};

static void enter(struct intervals *intervals, const struct interval_entry *entry)
{
	const struct interval_start *start = &entry->start;
	struct waits *waits = &intervals->waits;
	struct heaps *heaps = &intervals->heaps;
	if (entry->kind == ENTRY_START && start->kind == INTERVAL_WAIT)
		waits_begin(waits, &start->cause, start->time_ns, entry->where, start->cpu);
	else if (entry->kind == ENTRY_START && start->kind == INTERVAL_LOOK)
		looks_begin(&intervals->looks, &start->cause, entry->where);
	else if (entry->kind == ENTRY_START)
		heaps_allocate(heaps, start->process, &start->cause, entry->where, start->time_ns);
	else if (entry->kind == ENTRY_NOTE && entry->note.kind == NOTE_RELEASE)
		heaps_free(heaps, start->process, entry->note.slot, start->time_ns);
	else if (entry->kind == ENTRY_NOTE && entry->note.kind == NOTE_WAIT_SEEN)
		looks_see(&intervals->looks, &entry->note);
	else if (entry->kind == ENTRY_NOTE)
		waits_end(waits, &entry->note);
	else if (entry->kind == ENTRY_LOST_NOTES)
		waits_doubt(waits, entry->sure_ns, start->time_ns);
	else if (entry->kind == ENTRY_EXIT)
		heaps_exit(heaps, start->process, start->time_ns);
}

static struct interval_entry *enqueue(struct intervals *intervals,
				      const struct interval_entry *entry)
{
	struct interval_entry *copy = malloc(sizeof(*copy));
	if (!copy)
		return NULL;
	*copy = *entry;
	process_ref(copy->start.process);
	DL_APPEND(intervals->queue, copy);
	intervals->n_queued++;
	return copy;
}

static void add(struct intervals *intervals, const struct interval_entry *entry)
{
	if (!intervals->queue || !enqueue(intervals, entry))
		enter(intervals, entry);
}

struct interval_entry *intervals_reserve(struct intervals *intervals,
					 const struct interval_start *start)
{
	return enqueue(intervals,
		       &(struct interval_entry){ .kind = ENTRY_RESERVED, .start = *start });
}

void intervals_fill(struct intervals *intervals, struct interval_entry *entry,
		    const struct stack_and_labels *where)
{
	entry->kind = where ? ENTRY_START : ENTRY_NOTHING;
	if (where)
		entry->where = *where;
	while (intervals->queue && intervals->queue->kind != ENTRY_RESERVED) {
		struct interval_entry *first = intervals->queue;
		DL_DELETE(intervals->queue, first);
		intervals->n_queued--;
		enter(intervals, first);
		process_unref(first->start.process);
		free(first);
	}
}

struct stack_and_labels *intervals_find_stack(const struct intervals *intervals,
					      const struct interval_start *start)
{
	if (start->kind == INTERVAL_WAIT)
		return waits_find_stack(&intervals->waits, &start->cause);
	if (start->kind == INTERVAL_LOOK)
		return looks_find_stack(&intervals->looks, &start->cause);
	return heaps_find_stack(start->process, start->cause.allocation.slot, start->time_ns);
}

void intervals_add_note(struct intervals *intervals, const struct note_record *note,
			struct process *process)
{
	add(intervals,
	    &(struct interval_entry){ ENTRY_NOTE,
				      { .time_ns = (int64_t)note->time_ns, .process = process },
				      .note = *note });
}

void intervals_add_exit(struct intervals *intervals, struct process *process, int64_t time_ns)
{
	add(intervals,
	    &(struct interval_entry){ .kind = ENTRY_EXIT,
				      .start = { .time_ns = time_ns, .process = process } });
}

void intervals_advance(struct intervals *intervals, int64_t now_ns, uint64_t n_lost_notes)
{
	/* Some wait may have ended unheard, and would otherwise go on for ever. */
	if (n_lost_notes != intervals->n_lost_notes) {
		add(intervals, &(struct interval_entry){ ENTRY_LOST_NOTES,
							 { .time_ns = now_ns },
							 .sure_ns = intervals->now_ns });
		waits_rescan(&intervals->waits, now_ns);
	}
	intervals->now_ns = now_ns;
	intervals->n_lost_notes = n_lost_notes;
}

void intervals_flush(struct intervals *intervals, bool is_asked)
{
	/* All that happened before this has been entered. */
	int64_t until_ns = intervals->queue ? intervals->queue->start.time_ns : intervals->now_ns;
	if (is_asked)
		waits_flush(&intervals->waits, until_ns);
	else
		looks_expire(&intervals->looks, until_ns);
	heaps_flush(&intervals->heaps, until_ns, is_asked);
}

void intervals_move(struct intervals *intervals, struct importer *importer)
{
	waits_move(&intervals->waits, importer);
	looks_move(&intervals->looks, importer);
	heaps_move(&intervals->heaps, importer);
	for (struct interval_entry *entry = intervals->queue; entry; entry = entry->next)
		if (entry->kind == ENTRY_START)
			live_move(&entry->where, importer);
}

struct interval_counts intervals_count(const struct intervals *intervals)
{
	return (struct interval_counts){ waits_count(&intervals->waits),
					 intervals->heaps.n_allocations,
					 intervals->waits.n_dropped + intervals->heaps.n_dropped,
					 intervals->n_lost_notes, intervals->looks.n_dropped };
}

void intervals_set_limit(struct intervals *intervals, uint64_t max_bytes)
{
	intervals->max_queued =
		max_bytes / 4 / (sizeof(struct interval_entry) + HASHED_ITEM_OVERHEAD_BYTES);
	/* Only one of these two is in use. */
	intervals->waits.max_bytes = intervals->looks.max_bytes = max_bytes / 4;
	intervals->heaps.max_bytes = max_bytes / 2;
}

void intervals_init(struct intervals *intervals, struct live_table *live,
		    struct sampler_control *control)
{
	*intervals = (struct intervals){
		.wait_samples = { .live = live },
		.waits = { .samples = &intervals->wait_samples, .control = control },
		.looks = { .samples = &intervals->wait_samples, .control = control },
		.heaps = { .live = live }
	};
}
