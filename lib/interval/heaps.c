#include "interval/heaps.h"

#include <math.h>
#include <utlist.h>

#include "base/clock.h"
#include "profile/levels.h"

/* The larger a heap, the rarer its snapshots, so that their cost has a bound. */
#define MIN_GAP_NS (100 * NS_PER_MS)
#define MAX_GAP_NS (8 * NS_PER_S)
#define GAP_PER_SITE_NS (5 * NS_PER_MS)
#define GAP_PER_ALLOCATION_NS (20 * NS_PER_US)

enum {
	EMPTY_HASH_BYTES = 640,
	UNCHANGED_GAP_FACTOR = 10,
};

struct allocation {
	uint32_t slot;
	struct stack_and_labels where;
	uint64_t weight;
	int64_t time_ns;
	UT_hash_handle hh;
};

struct heap {
	struct process *process;
	struct allocation *allocations;
	struct stack_and_labels latest; /* whose labels an empty snapshot has */
	int64_t changed_ns;		/* the first change since the last snapshot, or 0 */
	int64_t snapshot_ns;
	int64_t gap_ns;
	bool has_exited;
	struct heap *prev, *next;
};

uint64_t allocation_weight(const struct sample_cause *cause)
{
	/* A process can say what it likes, but no true size is larger than its address space. */
	double size = (double)MIN(MAX(cause->allocation.size, 1), 1ULL << 47);
	return (uint64_t)(size / -expm1(-size / MAX(cause->allocation.mean_gap_bytes, 1)));
}

/* A snapshot takes a sample for each allocation, for a moment. */
static bool has_room(const struct heaps *heaps)
{
	size_t per_allocation = sizeof(struct allocation) + HASHED_ITEM_OVERHEAD_BYTES +
				sizeof(struct profile_sample);
	size_t per_heap = sizeof(struct heap) + HASHED_ITEM_OVERHEAD_BYTES + EMPTY_HASH_BYTES;
	return heaps->n_allocations * per_allocation + heaps->n_heaps * per_heap < heaps->max_bytes;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct profile_sample *a = left, *b = right;
	if (a->labels != b->labels)
		return a->labels < b->labels ? -1 : 1;
	return (a->stack > b->stack) - (a->stack < b->stack);
}

/* Returns how many of @sites it used, which is one, with no weight, if the heap is empty. */
static size_t sum_by_site(const struct heap *heap, struct profile_sample *sites)
{
	size_t n_allocations = 0, n = 0;
	sites[0] = (struct profile_sample){ .labels = heap->latest.labels };
	for (const struct allocation *allocation = heap->allocations; allocation;
	     allocation = allocation->hh.next)
		sites[n_allocations++] =
			(struct profile_sample){ .weight = allocation->weight,
						 .count = 1,
						 .stack = allocation->where.stack,
						 .labels = allocation->where.labels };
	qsort(sites, n_allocations, sizeof(*sites), compare_stacks);
	for (size_t i = 1; i < n_allocations; i++) {
		if (compare_stacks(&sites[n], &sites[i]) != 0) {
			sites[++n] = sites[i];
			continue;
		}
		sites[n].weight += sites[i].weight;
		sites[n].count++;
	}
	return n + 1;
}

static void take_snapshot(struct heaps *heaps, struct heap *heap, int64_t time_ns)
{
	struct profile *profile = heaps->live->profile;
	size_t n_allocations = HASH_COUNT(heap->allocations);
	CLEANUP(free) struct profile_sample *sites = malloc((n_allocations + 1) * sizeof(*sites));
	if (!sites) {
		heaps->n_dropped++;
		return;
	}
	size_t n_sites = sum_by_site(heap, sites);
	heap->snapshot_ns = MAX(time_ns, heap->snapshot_ns + MIN_SNAPSHOT_GAP_NS);
	heap->changed_ns = 0;
	heap->gap_ns = MAX((int64_t)n_sites * GAP_PER_SITE_NS,
			   (int64_t)n_allocations * GAP_PER_ALLOCATION_NS);
	heap->gap_ns = MIN(MAX(heap->gap_ns, MIN_GAP_NS), MAX_GAP_NS);

	uint32_t program =
		level_program(LEVEL_HEAP, heap->process->start_ns, heap->process->exec_count);
	int event = profile_add_event(profile, EVENT_HEAP_LIVE, UNIT_HELD_BYTES, 0);
	for (struct profile_sample *site = sites; site < sites + n_sites; site++) {
		struct profile_labels labels = profile->labels.items[site->labels];
		labels.flags |= level_flags(program, heap->has_exited);
		int id = profile_add_labels(profile, &labels);
		site->labels = id;
		site->time_ns = heap->snapshot_ns;
		site->cpu = CPU_UNKNOWN;
		heaps->n_dropped += live_add_sample(heaps->live, id < 0 ? id : event, *site) < 0;
	}
}

/* A snapshot has the time of its first change, so that a question asked since then gets it. */
static void close_changes(struct heaps *heaps, struct heap *heap, int64_t now_ns)
{
	if (heap->changed_ns && now_ns - heap->changed_ns >= heap->gap_ns)
		take_snapshot(heaps, heap, heap->changed_ns);
}

static void begin_change(struct heaps *heaps, struct heap *heap, int64_t time_ns)
{
	close_changes(heaps, heap, time_ns);
	heap->changed_ns = heap->changed_ns ?: time_ns;
}

static void mark_exited(struct heaps *heaps, struct heap *heap, int64_t time_ns)
{
	close_changes(heaps, heap, time_ns);
	heap->has_exited = true;
	take_snapshot(heaps, heap, time_ns);
}

static void remove_heap(struct heaps *heaps, struct heap *heap)
{
	heaps->n_allocations -= HASH_COUNT(heap->allocations);
	struct allocation *allocation = heap->allocations;
	HASH_CLEAR(hh, heap->allocations);
	for (struct allocation *next; allocation; allocation = next) {
		next = allocation->hh.next;
		free(allocation);
	}
	DL_DELETE(heaps->all, heap);
	heaps->n_heaps--;
	heap->process->heap = NULL;
	process_unref(heap->process);
	free(heap);
}

static struct heap *get_heap(struct heaps *heaps, struct process *process)
{
	if (process->heap || !has_room(heaps) || !(process->heap = malloc(sizeof(struct heap))))
		return process->heap;
	*process->heap = (struct heap){ .process = process_ref(process), .gap_ns = MIN_GAP_NS };
	DL_APPEND(heaps->all, process->heap);
	heaps->n_heaps++;
	return process->heap;
}

void heaps_allocate(struct heaps *heaps, struct process *process, const struct sample_cause *cause,
		    struct stack_and_labels where, int64_t time_ns)
{
	uint32_t slot = cause->allocation.slot;
	struct heap *heap = process && slot != NO_HEAP_SLOT ? get_heap(heaps, process) : NULL;
	/* A slot that is in use again was freed, even if that note was lost. */
	heaps_free(heaps, process, slot, time_ns);
	struct allocation *allocation =
		heap && has_room(heaps) ? malloc(sizeof(*allocation)) : NULL;
	if (heap)
		heap->latest = where;
	if (allocation) {
		begin_change(heaps, heap, time_ns);
		*allocation = (struct allocation){ .slot = slot,
						   .where = where,
						   .weight = allocation_weight(cause),
						   .time_ns = time_ns };
		HASH_ADD(hh, heap->allocations, slot, sizeof(slot), allocation);
	}
	if (allocation && allocation->hh.tbl) {
		heaps->n_allocations++;
	} else {
		heaps->n_dropped++;
		free(allocation);
	}
}

static struct allocation *find_allocation(const struct process *process, uint32_t slot)
{
	struct allocation *allocation = NULL;
	if (process && process->heap)
		HASH_FIND(hh, process->heap->allocations, &slot, sizeof(slot), allocation);
	return allocation;
}

struct stack_and_labels *heaps_find_stack(const struct process *process, uint32_t slot,
					  int64_t time_ns)
{
	struct allocation *allocation = find_allocation(process, slot);
	return allocation && allocation->time_ns == time_ns ? &allocation->where : NULL;
}

void heaps_free(struct heaps *heaps, struct process *process, uint32_t slot, int64_t time_ns)
{
	struct allocation *allocation = find_allocation(process, slot);
	if (!process || !allocation)
		return;
	begin_change(heaps, process->heap, time_ns);
	HASH_DEL(process->heap->allocations, allocation);
	free(allocation);
	heaps->n_allocations--;
}

void heaps_exit(struct heaps *heaps, struct process *process, int64_t time_ns)
{
	if (process && process->heap)
		mark_exited(heaps, process->heap, time_ns);
}

void heaps_flush(struct heaps *heaps, int64_t now_ns, bool is_asked)
{
	struct heap *heap, *next;
	DL_FOREACH_SAFE(heaps->all, heap, next) {
		if (heap->changed_ns && is_asked)
			take_snapshot(heaps, heap, heap->changed_ns);
		close_changes(heaps, heap, now_ns);
		int64_t ended_ns = heap->process->ended_ns;
		if (ended_ns && ended_ns <= now_ns) {
			if (!heap->has_exited || heap->changed_ns)
				mark_exited(heaps, heap, ended_ns);
			remove_heap(heaps, heap);
		} else if (!heap->changed_ns &&
			   now_ns - heap->snapshot_ns >=
				   MIN(UNCHANGED_GAP_FACTOR * heap->gap_ns, MAX_GAP_NS) -
					   MIN_GAP_NS) {
			take_snapshot(heaps, heap, now_ns);
		}
	}
}

void heaps_move(struct heaps *heaps, struct importer *importer)
{
	for (struct heap *heap = heaps->all; heap; heap = heap->next) {
		live_move(&heap->latest, importer);
		for (struct allocation *held = heap->allocations; held; held = held->hh.next)
			live_move(&held->where, importer);
	}
}
