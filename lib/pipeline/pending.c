#include "pipeline/pending.h"

#include <utlist.h>
#include <zstd.h>

#include "pipeline/pending_stacks.h"
#include "proc/runs.h"
#include "ring/record.h"

#define SCRATCH_BYTES (4 * MIB) /* of which only what is touched takes memory */
#define MAX_UNPACKED_BYTES (8 * MIB)
#define KEPT_STACK_BYTES (1 * MIB)   /* since the next samples will have the same stacks */
#define LAST_NAMES_NS (1 * NS_PER_S) /* for a sample that was unwound only at its deadline */

enum {
	MALLOC_HEADER_BYTES = 16,
	WAITS_FOR_NAMES = WAITS_FOR_READING | WAITS_FOR_WRITING,
	FULL_PATIENCE = WAITS_FOR_FILES | WAITS_FOR_NAMES,
};

/* Any may fill the queue. When it is full, each is sure of so many fifths. */
enum claim {
	CLAIM_PROVISIONAL,
	CLAIM_RAW,
	CLAIM_UNWOUND,
	N_CLAIMS,
};

static const unsigned fifths[N_CLAIMS] = { 1, 2, 2 };

struct raw_sample {
	struct address_space space;
	uint32_t head_bytes, stack_bytes;
	uint32_t packed_bytes; /* of the stacks, or 0 if they are not compressed */
	_Alignas(8) char record[];
};

struct entry {
	struct waiter waiter;
	struct entry *prev, *next;
	struct sample sample;
	struct raw_sample *raw; /* or NULL, and then it has the stack */
	struct stack_and_labels stack;
};

struct pending {
	struct pending_setup setup;
	struct entry *timely;	       /* the oldest first */
	struct entry *overdue;	       /* provisional, or awaiting names */
	uint64_t n_samples, n_overdue; /* neither counts the provisional ones, or looks */
	uint64_t n_provisional;
	uint64_t bytes[N_CLAIMS], max_bytes;
	struct pending_stacks stacks;
	uint64_t n_stacks_dropped; /* since their table was renewed */
	ZSTD_CCtx *packer;
	ZSTD_DCtx *unpacker;
	_Alignas(8) char scratch[]; /* for one record */
};

static enum claim claim_of(const struct entry *entry)
{
	return !entry->raw		      ? CLAIM_UNWOUND
	       : entry->sample.is_provisional ? CLAIM_PROVISIONAL
					      : CLAIM_RAW;
}

static uint64_t claimed_bytes(const struct pending *pending, enum claim claim)
{
	return pending->bytes[claim] + (claim == CLAIM_UNWOUND ? pending->stacks.bytes : 0);
}

static uint64_t all_bytes(const struct pending *pending)
{
	return pending->bytes[CLAIM_PROVISIONAL] + pending->bytes[CLAIM_RAW] +
	       claimed_bytes(pending, CLAIM_UNWOUND);
}

/* @sign is -1 before the entry changes or goes, and 1 after. */
static void count(struct pending *pending, const struct entry *entry, int64_t sign)
{
	const struct raw_sample *raw = entry->raw;
	uint64_t bytes = sizeof(*entry) + MALLOC_HEADER_BYTES;
	if (raw)
		bytes += sizeof(*raw) + raw->head_bytes + (raw->packed_bytes ?: raw->stack_bytes);
	pending->bytes[claim_of(entry)] += sign * bytes;
	pending->n_provisional += sign * entry->sample.is_provisional;
	if (sample_awaits_counting(&entry->sample)) {
		pending->n_samples += sign;
		pending->n_overdue += sign * entry->sample.is_overdue;
	}
}

static void free_raw(struct entry *entry)
{
	if (entry->raw)
		address_space_release(&entry->raw->space);
	free(TAKE(entry->raw));
}

static void discard(struct pending *pending, struct entry *entry)
{
	struct entry **list = entry->sample.is_overdue ? &pending->overdue : &pending->timely;
	count(pending, entry, -1);
	DL_DELETE(*list, entry);
	waiter_leave(&entry->waiter);
	pending->n_stacks_dropped += !entry->raw;
	free_raw(entry);
	process_unref(entry->sample.event.process);
	run_unref(entry->sample.run);
	free(entry);
}

static const struct sample_record *unpack(struct pending *pending, const struct entry *entry)
{
	const struct raw_sample *raw = entry->raw;
	if (!raw->packed_bytes)
		return (const void *)raw->record;
	ZSTD_decompressDCtx(pending->unpacker,
			    mempcpy(pending->scratch, raw->record, raw->head_bytes),
			    raw->stack_bytes, raw->record + raw->head_bytes, raw->packed_bytes);
	return (const void *)pending->scratch;
}

static void wake(void *context, struct waiter *waiter);

/* Returns whether it has been finished. If not, it waits for what it needs next. */
static bool retry(struct pending *pending, struct entry *entry, unsigned patience)
{
	const struct pending_setup *setup = &pending->setup;
	struct attempt attempt = { &entry->sample, patience, .frames = setup->frames };
	if (entry->raw) {
		attempt.record = unpack(pending, entry);
		attempt.space = &entry->raw->space;
	} else {
		attempt.err = pending_stacks_get(&pending->stacks, setup->live, entry->stack,
						 attempt.frames);
	}
	setup->attempt(setup->context, &attempt);
	if (attempt.awaited && entry->raw && !attempt.record) {
		count(pending, entry, -1);
		free_raw(entry);
		count(pending, entry, 1);
		if (pending_stacks_put(&pending->stacks, setup->live, attempt.frames,
				       &entry->stack) < 0) {
			attempt.patience = 0;
			setup->attempt(setup->context, &attempt);
		}
	}
	if (!attempt.awaited)
		return true;
	waiter_leave(&entry->waiter);
	wait_list_add(attempt.awaited, &entry->waiter, wake, pending);
	return false;
}

static void wake(void *context, struct waiter *waiter)
{
	struct entry *entry = (struct entry *)waiter;
	if (retry(context, entry, FULL_PATIENCE))
		discard(context, entry);
}

static void drop(struct pending *pending, struct entry *entry)
{
	if (!entry->sample.is_provisional)
		retry(pending, entry, 0);
	discard(pending, entry);
}

/*
 * The sample of an interval holds up the later ones, so it is finished at once. It stays on its
 * wait list, in case the rest of its stack still comes.
 */
static void give_up(struct pending *pending, struct entry *entry, unsigned patience)
{
	bool is_finished = retry(pending, entry, entry->sample.event.kind ? 0 : patience);
	if (is_finished && !entry->sample.event.kind) {
		discard(pending, entry);
		return;
	}
	count(pending, entry, -1);
	DL_DELETE(pending->timely, entry);
	DL_APPEND(pending->overdue, entry);
	entry->sample.is_overdue = true;
	entry->sample.is_provisional = is_finished;
	count(pending, entry, 1);
}

static void move_stacks(void *context, struct importer *importer)
{
	struct pending *pending = context;
	struct entry *lists[] = { pending->overdue, pending->timely }, *entry;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		DL_FOREACH(lists[i], entry)
			if (!entry->raw)
				live_move(&entry->stack, importer);
	pending->n_stacks_dropped = 0;
}

/* The oldest go first. A raw one is unwound with what there is, and may still wait for names. */
static void shed(struct pending *pending, enum claim claim, uint64_t wanted_bytes)
{
	struct entry *lists[] = { pending->overdue, pending->timely }, *entry, *next;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		DL_FOREACH_SAFE(lists[i], entry, next) {
			if (claim_of(entry) != claim || all_bytes(pending) <= wanted_bytes)
				continue;
			if (claim != CLAIM_RAW)
				drop(pending, entry);
			else if (retry(pending, entry, WAITS_FOR_NAMES))
				discard(pending, entry);
		}
	if (claim == CLAIM_UNWOUND)
		pending_stacks_renew(&pending->stacks, move_stacks, pending);
}

/* It frees some more than it must, since the search may be long. */
static void keep_within_limit(struct pending *pending)
{
	uint64_t max_bytes = pending->max_bytes;
	if (pending->stacks.bytes >= MIN(KEPT_STACK_BYTES, max_bytes / 8) &&
	    pending->n_stacks_dropped > pending->n_samples)
		pending_stacks_renew(&pending->stacks, move_stacks, pending);
	for (enum claim claim = 0; claim < N_CLAIMS && all_bytes(pending) > max_bytes; claim++)
		if (claimed_bytes(pending, claim) > max_bytes / 5 * fifths[claim])
			shed(pending, claim, max_bytes / 8 * 7);
}

/* Large stacks would fill the queue while one library is read, so past a point they are compressed.
 */
static struct raw_sample *copy_raw(struct pending *pending, const struct attempt *attempt,
				   size_t head_bytes)
{
	const void *stacks = record_stacks(attempt->record);
	size_t stack_bytes = sample_stack_bytes(attempt->record), packed_bytes = 0;
	if (pending->bytes[CLAIM_RAW] >= MIN(pending->max_bytes / 8, MAX_UNPACKED_BYTES) &&
	    head_bytes + stack_bytes <= SCRATCH_BYTES)
		packed_bytes = ZSTD_compressCCtx(pending->packer, pending->scratch, stack_bytes,
						 stacks, stack_bytes, -1);
	if (ZSTD_isError(packed_bytes))
		packed_bytes = 0;
	struct raw_sample *raw = malloc(sizeof(*raw) + head_bytes + (packed_bytes ?: stack_bytes));
	if (!raw)
		return NULL;
	*raw = (struct raw_sample){ address_space_copy(attempt->space), head_bytes, stack_bytes,
				    packed_bytes };
	memcpy(mempcpy(raw->record, attempt->record, head_bytes),
	       packed_bytes ? pending->scratch : stacks, packed_bytes ?: stack_bytes);
	return raw;
}

static bool set_aside(struct pending *pending, const struct attempt *attempt, size_t size)
{
	CLEANUP(free) struct entry *entry = malloc(sizeof(*entry));
	if (!entry)
		return false;
	*entry = (struct entry){ .sample = *attempt->sample };
	if (attempt->record)
		entry->raw = copy_raw(pending, attempt, size - sample_stack_bytes(attempt->record));
	if (attempt->record ? !entry->raw
			    : pending_stacks_put(&pending->stacks, pending->setup.live,
						 attempt->frames, &entry->stack) < 0)
		return false;
	process_ref(entry->sample.event.process);
	run_ref(entry->sample.run);
	DL_APPEND(pending->timely, entry);
	wait_list_add(attempt->awaited, &entry->waiter, wake, pending);
	count(pending, TAKE(entry), 1);
	return true;
}

void pending_add(struct pending *pending, struct sample *sample, const struct sample_record *record,
		 size_t size)
{
	static const struct address_space no_space;
	const struct pending_setup *setup = &pending->setup;
	const struct process *process = sample->event.process;
	struct attempt attempt = { sample, FULL_PATIENCE, record,
				   process ? &process->space : &no_space, .frames = setup->frames };
	setup->attempt(setup->context, &attempt);
	if (!attempt.awaited)
		return;
	if (set_aside(pending, &attempt, size)) {
		keep_within_limit(pending);
		return;
	}
	attempt.patience = 0;
	setup->attempt(setup->context, &attempt);
}

static bool has_timely_before(const struct pending *pending, int64_t time_ns)
{
	return pending->timely && pending->timely->sample.event.time_ns < time_ns;
}

static void drop_overdue(struct pending *pending, int64_t before_ns)
{
	struct entry *entry, *next;
	if (pending->n_overdue)
		DL_FOREACH_SAFE(pending->overdue, entry, next)
			if (!entry->sample.is_provisional &&
			    entry->sample.event.time_ns < before_ns)
				drop(pending, entry);
}

void pending_advance(struct pending *pending, int64_t now_ns, uint64_t max_bytes)
{
	while (has_timely_before(pending, now_ns - PENDING_DEADLINE_NS))
		give_up(pending, pending->timely, WAITS_FOR_NAMES);
	if (!pending->setup.is_recording)
		drop_overdue(pending, now_ns - PENDING_DEADLINE_NS - LAST_NAMES_NS);
	pending->max_bytes = max_bytes;
	keep_within_limit(pending);
}

bool pending_settle(struct pending *pending, int64_t before_ns, bool force)
{
	if (force)
		drop_overdue(pending, INT64_MAX);
	while (force && has_timely_before(pending, before_ns))
		give_up(pending, pending->timely, 0);
	return !pending->n_overdue && !has_timely_before(pending, before_ns);
}

void pending_relieve_intervals(struct pending *pending)
{
	const struct intervals *intervals = pending->setup.intervals;
	struct entry *entry, *next;
	if (intervals->n_queued > intervals->max_queued)
		DL_FOREACH_SAFE(pending->timely, entry, next)
			if (entry->sample.entry && intervals->n_queued > intervals->max_queued / 2)
				give_up(pending, entry, 0);
}

void pending_expire(struct pending *pending)
{
	struct entry *entry, *next;
	if (pending->n_provisional)
		DL_FOREACH_SAFE(pending->overdue, entry, next)
			if (entry->sample.is_provisional &&
			    !intervals_find_stack(pending->setup.intervals, &entry->sample.event))
				discard(pending, entry);
}

struct pending_status pending_status(const struct pending *pending)
{
	uint64_t fifth = pending->max_bytes / 5;
	return (struct pending_status){
		.n_samples = pending->n_samples,
		.bytes = all_bytes(pending),
		.needs_names =
			all_bytes(pending) > 4 * fifth &&
			claimed_bytes(pending, CLAIM_UNWOUND) > fifths[CLAIM_UNWOUND] * fifth,
	};
}

struct pending *pending_new(const struct pending_setup *setup)
{
	struct pending *pending = malloc(sizeof(*pending) + SCRATCH_BYTES);
	if (!pending)
		return NULL;
	*pending = (struct pending){ .setup = *setup,
				     .packer = ZSTD_createCCtx(),
				     .unpacker = ZSTD_createDCtx() };
	return pending->packer && pending->unpacker ? pending : NULL;
}
