#include "profd/worker/ledger.h"

#include <math.h>
#include <utlist.h>

#include "profd/worker/processes.h"

enum entry_kind {
	ENTRY_NOTHING,
	ENTRY_WAIT,
	ENTRY_ALLOCATION,
	ENTRY_NOTE,
	ENTRY_LOST_NOTES,
	ENTRY_EXIT,
	ENTRY_NEW_PROGRAM,
};

struct entry {
	enum entry_kind kind;
	bool is_reserved;
	int cpu;
	int64_t time_ns;
	struct origin origin;
	union {
		struct sample_cause wait;
		struct allocation allocation;
		struct note_record note;
		uint32_t pid;
		int64_t sure_ns;
	};
	struct entry *prev, *next;
};

uint64_t allocation_weight(const struct sample_cause *cause)
{
	/* A process can say what it likes, but no true size is larger than its address space. */
	double size = (double)MIN(MAX(cause->allocation.size, 1), 1ULL << 47);
	return (uint64_t)(size / -expm1(-size / MAX(cause->allocation.mean_gap_bytes, 1)));
}

static void enter(struct ledger *ledger, const struct entry *entry)
{
	if (entry->kind == ENTRY_WAIT)
		waits_begin(&ledger->waits, &entry->wait, entry->time_ns, entry->origin,
			    entry->cpu);
	else if (entry->kind == ENTRY_ALLOCATION && entry->allocation.slot == NO_HEAP_SLOT)
		ledger->outlet.n_dropped++;
	else if (entry->kind == ENTRY_ALLOCATION)
		heaps_allocate(&ledger->heaps, &entry->allocation, entry->origin, entry->time_ns);
	else if (entry->kind == ENTRY_NOTE && entry->note.kind == NOTE_RELEASE)
		heaps_release(&ledger->heaps, entry->note.id, entry->note.slot, entry->time_ns);
	else if (entry->kind == ENTRY_NOTE)
		waits_end(&ledger->waits, &entry->note);
	else if (entry->kind == ENTRY_LOST_NOTES)
		waits_doubt(&ledger->waits, entry->sure_ns, entry->time_ns);
	else if (entry->kind == ENTRY_EXIT)
		heaps_exit(&ledger->heaps, entry->pid, entry->time_ns);
	else if (entry->kind == ENTRY_NEW_PROGRAM)
		heaps_replace(&ledger->heaps, entry->pid, entry->time_ns);
}

/* Ends have twice the room of beginnings, so that none is lost for want of it. */
static struct entry *enqueue(struct ledger *ledger, const struct entry *entry)
{
	size_t limit = entry->is_reserved ? ledger->max_queued / 2 : ledger->max_queued;
	struct entry *copy = ledger->n_queued < limit ? malloc(sizeof(*copy)) : NULL;
	if (!copy)
		return NULL;
	*copy = *entry;
	DL_APPEND(ledger->queue, copy);
	ledger->n_queued++;
	return copy;
}

static void add(struct ledger *ledger, const struct entry *entry)
{
	if (!ledger->queue || !enqueue(ledger, entry))
		enter(ledger, entry);
}

struct entry *ledger_reserve(struct ledger *ledger, const struct sample_record *record, int cpu,
			     bool is_wait)
{
	struct entry entry = { .kind = is_wait ? ENTRY_WAIT : ENTRY_ALLOCATION,
			       .is_reserved = true,
			       .cpu = cpu,
			       .time_ns = (int64_t)record->time_ns };
	if (is_wait)
		entry.wait = record->cause;
	else
		entry.allocation = (struct allocation){
			.pid = record->task.pid,
			.program =
				hash_u64(record->process_start_ns + hash_u64(record->exec_count)),
			.slot = record->cause.allocation.slot,
			.weight = allocation_weight(&record->cause),
		};
	return enqueue(ledger, &entry);
}

void ledger_fill(struct ledger *ledger, struct entry *entry, const struct origin *origin)
{
	entry->is_reserved = false;
	if (origin)
		entry->origin = *origin;
	else
		entry->kind = ENTRY_NOTHING;
	while (ledger->queue && !ledger->queue->is_reserved) {
		struct entry *first = ledger->queue;
		DL_DELETE(ledger->queue, first);
		ledger->n_queued--;
		enter(ledger, first);
		free(first);
	}
}

struct origin *ledger_find_origin(const struct ledger *ledger, const struct sample_record *record,
				  bool is_wait)
{
	if (is_wait)
		return waits_find_origin(&ledger->waits, &record->cause);
	return heaps_find_origin(&ledger->heaps, record->task.pid, record->cause.allocation.slot,
				 (int64_t)record->time_ns);
}

void ledger_add_note(struct ledger *ledger, const struct note_record *note)
{
	add(ledger, &(struct entry){
			    .kind = ENTRY_NOTE, .time_ns = (int64_t)note->time_ns, .note = *note });
}

void ledger_add_event(struct ledger *ledger, const struct perf_event_header *event, int64_t time_ns)
{
	if (!ledger->heaps.by_pid && !ledger->queue)
		return;
	struct entry entry = { .time_ns = time_ns };
	enum process_change change = process_change_of(event, &entry.pid);
	entry.kind = change == PROCESS_EXITED ? ENTRY_EXIT : ENTRY_NEW_PROGRAM;
	if (change != PROCESS_UNCHANGED)
		add(ledger, &entry);
}

/* All that happened before this has been entered. */
static int64_t horizon_ns(const struct ledger *ledger)
{
	return ledger->queue ? ledger->queue->time_ns : ledger->now_ns;
}

void ledger_advance(struct ledger *ledger, int64_t now_ns, uint64_t n_lost_notes)
{
	/* Some wait may have ended unheard, and would otherwise go on for ever. */
	if (n_lost_notes != ledger->n_lost_notes) {
		add(ledger, &(struct entry){ .kind = ENTRY_LOST_NOTES,
					     .time_ns = now_ns,
					     .sure_ns = ledger->now_ns });
		waits_rescan(&ledger->waits, now_ns);
	}
	ledger->now_ns = now_ns;
	ledger->n_lost_notes = n_lost_notes;
}

void ledger_do_upkeep(struct ledger *ledger)
{
	heaps_flush(&ledger->heaps, horizon_ns(ledger), false);
}

static void flush(void *context)
{
	struct ledger *ledger = context;
	waits_flush(&ledger->waits, horizon_ns(ledger));
	heaps_flush(&ledger->heaps, horizon_ns(ledger), true);
}

static void move(void *context, struct importer *importer)
{
	struct ledger *ledger = context;
	waits_move(&ledger->waits, importer);
	heaps_move(&ledger->heaps, importer);
	for (struct entry *entry = ledger->queue; entry; entry = entry->next)
		origin_move(&entry->origin, importer);
}

void ledger_set_limit(struct ledger *ledger, uint64_t max_bytes)
{
	ledger->max_queued = max_bytes / 4 / (sizeof(struct entry) + ITEM_OVERHEAD_BYTES);
	ledger->waits.max_bytes = max_bytes / 4;
	ledger->heaps.max_bytes = max_bytes / 2;
}

void ledger_init(struct ledger *ledger, struct live *live, struct sampler_control *control)
{
	ledger->outlet.live = live;
	ledger->waits = (struct waits){ .outlet = &ledger->outlet, .control = control };
	ledger->heaps = (struct heaps){ .outlet = &ledger->outlet };
	live->holder = (struct live_holder){ flush, move, ledger };
}
