#include "interval/waits.h"

#include "base/clock.h"
#include "base/hash.h"

#define MAX_SLICE_NS (8 * NS_PER_S)
#define MAX_DOUBT_NS (30 * NS_PER_S)

enum {
	SLICES_PER_S = 256, /* past which long waits are cut into longer slices */
};

struct wait_key {
	uint64_t start_ns;
	uint64_t thread;
};

struct wait {
	struct wait_key key;
	struct stack_and_labels where;
	int64_t counted_ns; /* up to when it has samples */
	int64_t doubted_ns; /* or 0 */
	uint32_t stride;
	uint16_t cpu;
	uint8_t flags; /* enum wait_flag */
	UT_hash_handle hh;
};

size_t waits_count(const struct waits *waits)
{
	return HASH_COUNT(waits->open);
}

void waits_rescan(struct waits *waits, int64_t now_ns)
{
	waits->control->waits_since_ns = now_ns;
	waits->control->wants_scan = true;
}

void waits_start(struct waits *waits, int64_t now_ns)
{
	waits->since_ns = now_ns;
	waits_rescan(waits, now_ns);
}

static struct wait *find(const struct waits *waits, struct wait_key key)
{
	struct wait *wait;
	HASH_FIND(hh, waits->open, &key, sizeof(key), wait);
	return wait;
}

struct stack_and_labels *waits_find_stack(const struct waits *waits,
					  const struct sample_cause *cause)
{
	struct wait *wait =
		find(waits, (struct wait_key){ cause->wait.start_ns, cause->wait.thread });
	return wait ? &wait->where : NULL;
}

void waits_begin(struct waits *waits, const struct sample_cause *cause, int64_t time_ns,
		 struct stack_and_labels where, int cpu)
{
	struct wait_key key = { cause->wait.start_ns, cause->wait.thread };
	struct wait *wait = find(waits, key);
	if (wait)
		wait->doubted_ns = 0;
	if (wait || time_ns < waits->since_ns)
		return;
	bool has_room = waits_count(waits) <
			waits->max_bytes / (sizeof(*wait) + HASHED_ITEM_OVERHEAD_BYTES);
	wait = has_room ? malloc(sizeof(*wait)) : NULL;
	if (wait) {
		*wait = (struct wait){ .key = key,
				       .where = where,
				       .counted_ns = MAX((int64_t)key.start_ns, waits->since_ns),
				       .stride = cause->stride,
				       .cpu = cpu,
				       .flags = cause->wait.flags };
		HASH_ADD(hh, waits->open, key, sizeof(key), wait);
	}
	if (!wait || !wait->hh.tbl) {
		waits->n_dropped++;
		free(wait);
	}
}

/*
 * The chance that a scan finds a wait of @length_ns. Each period has one scan, at a random moment,
 * and so a wait needs two periods to be sure of one.
 */
static double chance_of_scan(const struct waits *waits, int64_t length_ns)
{
	double periods = (double)(length_ns - MIN_SCANNED_WAIT_NS) /
			 (double)MAX(waits->control->scan_period_ns, 1);
	if (periods <= 0)
		return 0;
	if (periods <= 1)
		return periods - periods * periods * periods / 6;
	double rest = MAX(2 - periods, 0);
	return 1 - rest * rest * rest / 6;
}

/* The chance that the wait has a sample: by the pace as it began, or else by a scan. */
static double chance_of_sample(const struct waits *waits, const struct wait *wait, int64_t end_ns)
{
	if (wait->stride <= 1)
		return 1;
	double missed = 1 - chance_of_scan(waits, end_ns - (int64_t)wait->key.start_ns);
	return 1 - missed * (1 - 1.0 / wait->stride);
}

/* Slices end on whole seconds of the wall clock, as the ranges and steps of most questions do. */
static void count_until(struct waits *waits, struct wait *wait, int64_t until_ns, double chance)
{
	if (until_ns <= wait->counted_ns)
		return;
	int64_t wall_offset_ns = waits->samples->live->wall_offset_ns;
	int64_t slice_ns = NS_PER_S;
	while (slice_ns < MAX_SLICE_NS &&
	       (int64_t)waits_count(waits) > SLICES_PER_S * slice_ns / NS_PER_S)
		slice_ns *= 2;
	while (wait->counted_ns < until_ns) {
		int64_t into_ns = MAX(wait->counted_ns + wall_offset_ns, 0) % slice_ns;
		int64_t length_ns = MIN(slice_ns - into_ns, until_ns - wait->counted_ns);
		/* The wall clock's offset wavers, and must not put a slice in the second before. */
		if (length_ns < NS_PER_MS)
			length_ns = MIN(length_ns + slice_ns, until_ns - wait->counted_ns);
		struct wait_slice slice = {
			.where = wait->where,
			.flags = wait->flags,
			.age_ns = wait->counted_ns - (int64_t)wait->key.start_ns,
			.time_ns = wait->counted_ns + MIN(length_ns / 2, NS_PER_MS),
			.weight_ns = (uint64_t)((double)length_ns / chance),
			.count = 1,
			.cpu = wait->cpu,
		};
		waits->n_dropped += wait_samples_add(waits->samples, &slice) < 0;
		wait->counted_ns += length_ns;
	}
}

static void forget(struct waits *waits, struct wait *wait)
{
	// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's lists
	HASH_DEL(waits->open, wait);
	free(wait);
}

void waits_end(struct waits *waits, const struct note_record *note)
{
	struct wait *wait = find(waits, (struct wait_key){ note->start_ns, note->id });
	if (!wait)
		return;
	if (note->kind == NOTE_WAIT_END) {
		int64_t end_ns = (int64_t)(note->time_ns - note->late_ns);
		double chance = chance_of_sample(waits, wait, end_ns);
		count_until(waits, wait, MIN((int64_t)note->woken_ns ?: end_ns, end_ns), chance);
		wait->flags |= WAIT_RUNNABLE | note->woken_flags;
		count_until(waits, wait, end_ns, chance);
	}
	forget(waits, wait);
}

void waits_flush(struct waits *waits, int64_t now_ns)
{
	struct wait *wait, *next;
	HASH_ITER(hh, waits->open, wait, next) {
		/* The weight of a young one that was thinned out hangs on how long it will last. */
		if (!wait->doubted_ns && chance_of_sample(waits, wait, now_ns) >= 1)
			count_until(waits, wait, now_ns, 1);
		if (wait->doubted_ns && now_ns - wait->doubted_ns > MAX_DOUBT_NS) {
			/* Should it turn up after all, none of its time may count twice. */
			waits->since_ns = MAX(waits->since_ns, wait->counted_ns);
			forget(waits, wait);
		}
	}
}

void waits_doubt(struct waits *waits, int64_t sure_ns, int64_t now_ns)
{
	waits_flush(waits, sure_ns);
	for (struct wait *wait = waits->open; wait; wait = wait->hh.next)
		wait->doubted_ns = wait->doubted_ns ?: now_ns;
}

void waits_move(struct waits *waits, struct importer *importer)
{
	for (struct wait *wait = waits->open; wait; wait = wait->hh.next)
		live_move(&wait->where, importer);
}
