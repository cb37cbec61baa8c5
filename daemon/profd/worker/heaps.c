#include "profd/worker/heaps.h"

#include "profd/kernel_clock.h"
#include "profd/worker/processes.h"
#include "profile/levels.h"

/* The larger a heap, the rarer its snapshots, so that their cost has a bound. */
#define MIN_GAP_NS (100 * NS_PER_MS)
#define MAX_GAP_NS (8 * NS_PER_S)
#define GAP_PER_SITE_NS (5 * NS_PER_MS)
#define GAP_PER_BLOCK_NS (20 * NS_PER_US)

enum {
	EMPTY_HASH_BYTES = 640,
	UNCHANGED_GAP_FACTOR = 10,
};

struct block {
	uint32_t slot;
	struct origin origin;
	uint64_t weight;
	int64_t time_ns;
	UT_hash_handle hh;
};

struct heap {
	uint32_t pid;
	uint32_t program;
	struct block *blocks;
	struct origin latest; /* whose labels an empty snapshot has */
	int64_t changed_ns;   /* the first change since the last snapshot, or 0 */
	int64_t snapshot_ns;
	int64_t gone_ns; /* when the process was seen to be gone, or 0 */
	int64_t gap_ns;
	bool has_exited;
	UT_hash_handle hh;
};

static struct heap *find_heap(const struct heaps *heaps, uint32_t pid)
{
	struct heap *heap;
	HASH_FIND(hh, heaps->by_pid, &pid, sizeof(pid), heap);
	return heap;
}

/* A snapshot takes a sample for each block, for a moment. */
static bool has_room(const struct heaps *heaps)
{
	size_t per_block =
		sizeof(struct block) + ITEM_OVERHEAD_BYTES + sizeof(struct profile_sample);
	size_t per_heap = sizeof(struct heap) + ITEM_OVERHEAD_BYTES + EMPTY_HASH_BYTES;
	return heaps->n_blocks * per_block + HASH_COUNT(heaps->by_pid) * per_heap <
	       heaps->max_bytes;
}

static int compare_origins(const void *left, const void *right)
{
	const struct profile_sample *a = left, *b = right;
	if (a->labels != b->labels)
		return a->labels < b->labels ? -1 : 1;
	return (a->stack > b->stack) - (a->stack < b->stack);
}

/* Returns how many of @sites it used, which is one, with no weight, if the heap is empty. */
static size_t sum_by_site(const struct heap *heap, struct profile_sample *sites)
{
	size_t n_blocks = 0, n = 0;
	sites[0] = (struct profile_sample){ .labels = heap->latest.labels };
	for (const struct block *block = heap->blocks; block; block = block->hh.next)
		sites[n_blocks++] = (struct profile_sample){ .weight = block->weight,
							     .count = 1,
							     .stack = block->origin.stack,
							     .labels = block->origin.labels };
	qsort(sites, n_blocks, sizeof(*sites), compare_origins);
	for (size_t i = 1; i < n_blocks; i++) {
		if (compare_origins(&sites[n], &sites[i]) != 0) {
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
	struct profile *profile = heaps->outlet->live->profile;
	size_t n_blocks = HASH_COUNT(heap->blocks);
	CLEANUP(free) struct profile_sample *sites = malloc((n_blocks + 1) * sizeof(*sites));
	if (!sites) {
		heaps->outlet->n_dropped++;
		return;
	}
	size_t n_sites = sum_by_site(heap, sites);
	/* Apart by more than the wall clock's offset wavers, so that their order is kept. */
	heap->snapshot_ns = MAX(time_ns, heap->snapshot_ns + 100 * NS_PER_US);
	heap->changed_ns = 0;
	heap->gap_ns =
		MAX((int64_t)n_sites * GAP_PER_SITE_NS, (int64_t)n_blocks * GAP_PER_BLOCK_NS);
	heap->gap_ns = MIN(MAX(heap->gap_ns, MIN_GAP_NS), MAX_GAP_NS);

	int event = profile_add_event(profile, EVENT_HEAP_LIVE, UNIT_HELD_BYTES, 0);
	for (struct profile_sample *site = sites; site < sites + n_sites; site++) {
		struct profile_labels labels = profile->labels.items[site->labels];
		labels.flags |= level_flags(heap->program, heap->has_exited);
		int id = profile_add_labels(profile, &labels);
		site->labels = id;
		site->time_ns = heap->snapshot_ns;
		site->cpu = CPU_UNKNOWN;
		outlet_add(heaps->outlet, id < 0 ? id : event, *site);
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

static void remove_heap(struct heaps *heaps, struct heap *heap, int64_t time_ns)
{
	if (!heap->has_exited || heap->changed_ns)
		mark_exited(heaps, heap, time_ns);
	heaps->n_blocks -= HASH_COUNT(heap->blocks);
	struct block *block = heap->blocks;
	HASH_CLEAR(hh, heap->blocks);
	for (struct block *next; block; block = next) {
		next = block->hh.next;
		free(block);
	}
	HASH_DEL(heaps->by_pid, heap);
	free(heap);
}

static struct heap *get_heap(struct heaps *heaps, const struct allocation *allocation,
			     int64_t time_ns)
{
	struct heap *heap = find_heap(heaps, allocation->pid);
	if (heap && heap->program == allocation->program)
		return heap;
	if (heap)
		remove_heap(heaps, heap, time_ns);
	heap = has_room(heaps) ? malloc(sizeof(*heap)) : NULL;
	if (!heap)
		return NULL;
	*heap = (struct heap){ .pid = allocation->pid,
			       .program = allocation->program,
			       .gap_ns = MIN_GAP_NS };
	HASH_ADD(hh, heaps->by_pid, pid, sizeof(heap->pid), heap);
	if (!heap->hh.tbl)
		free(TAKE(heap));
	return heap;
}

void heaps_allocate(struct heaps *heaps, const struct allocation *allocation, struct origin origin,
		    int64_t time_ns)
{
	struct heap *heap = get_heap(heaps, allocation, time_ns);
	/* A slot that is in use again was freed, even if that note was lost. */
	heaps_release(heaps, allocation->pid, allocation->slot, time_ns);
	struct block *block = heap && has_room(heaps) ? malloc(sizeof(*block)) : NULL;
	if (heap)
		heap->latest = origin;
	if (block) {
		begin_change(heaps, heap, time_ns);
		*block = (struct block){ .slot = allocation->slot,
					 .origin = origin,
					 .weight = allocation->weight,
					 .time_ns = time_ns };
		HASH_ADD(hh, heap->blocks, slot, sizeof(block->slot), block);
	}
	if (block && block->hh.tbl) {
		heaps->n_blocks++;
	} else {
		heaps->outlet->n_dropped++;
		free(block);
	}
}

static struct block *find_block(const struct heap *heap, uint32_t slot)
{
	struct block *block = NULL;
	if (heap)
		HASH_FIND(hh, heap->blocks, &slot, sizeof(slot), block);
	return block;
}

struct origin *heaps_find_origin(const struct heaps *heaps, uint32_t pid, uint32_t slot,
				 int64_t time_ns)
{
	struct block *block = find_block(find_heap(heaps, pid), slot);
	return block && block->time_ns == time_ns ? &block->origin : NULL;
}

void heaps_release(struct heaps *heaps, uint32_t pid, uint32_t slot, int64_t time_ns)
{
	struct heap *heap = find_heap(heaps, pid);
	struct block *block = find_block(heap, slot);
	if (!block)
		return;
	begin_change(heaps, heap, time_ns);
	HASH_DEL(heap->blocks, block);
	free(block);
	heaps->n_blocks--;
}

void heaps_exit(struct heaps *heaps, uint32_t pid, int64_t time_ns)
{
	struct heap *heap = find_heap(heaps, pid);
	if (heap)
		mark_exited(heaps, heap, time_ns);
}

void heaps_replace(struct heaps *heaps, uint32_t pid, int64_t time_ns)
{
	struct heap *heap = find_heap(heaps, pid);
	if (heap)
		remove_heap(heaps, heap, time_ns);
}

void heaps_flush(struct heaps *heaps, int64_t now_ns, bool is_asked)
{
	struct heap *heap, *next;
	HASH_ITER(hh, heaps->by_pid, heap, next) {
		if (heap->changed_ns && is_asked)
			take_snapshot(heaps, heap, heap->changed_ns);
		close_changes(heaps, heap, now_ns);
		/* Its last records may still be in the rings when it is seen to be gone. */
		if (heap->gone_ns && heap->gone_ns < now_ns) {
			remove_heap(heaps, heap, heap->gone_ns);
		} else if (!heap->gone_ns && !heap->changed_ns &&
			   now_ns - heap->snapshot_ns >=
				   MIN(UNCHANGED_GAP_FACTOR * heap->gap_ns, MAX_GAP_NS) -
					   MIN_GAP_NS) {
			if (process_is_running(heap->pid))
				take_snapshot(heaps, heap, now_ns);
			else
				heap->gone_ns = kernel_clock_ns(CLOCK_BOOTTIME);
		}
	}
}

void heaps_move(struct heaps *heaps, struct importer *importer)
{
	for (struct heap *heap = heaps->by_pid; heap; heap = heap->hh.next) {
		origin_move(&heap->latest, importer);
		for (struct block *block = heap->blocks; block; block = block->hh.next)
			origin_move(&block->origin, importer);
	}
}
