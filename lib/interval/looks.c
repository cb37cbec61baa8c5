#include "interval/looks.h"

#include "base/hash.h"
#include "profile/waiting.h"

/* Both divide a minute, at which history is rolled up. */
#define SHORT_SLICE_NS (5 * NS_PER_S)
#define LONG_SLICE_NS (20 * NS_PER_S)
#define MIN_RECOPY_GAP_NS (10 * NS_PER_S)

enum {
	AGE_PER_SLICE = 6, /* so no weight is moved by more than this part of its wait */
	PERIODS_UNTIL_FORGOTTEN = 8,
};

struct looked_wait {
	uint32_t thread;
	uint32_t flags;	   /* enum wait_flag */
	int64_t copied_ns; /* with @thread, its name */
	int64_t seen_ns;
	struct stack_and_labels where;
	/* The looks that are in no sample yet. */
	int64_t first_ns, due_ns;
	uint64_t weight_ns;
	uint32_t n_looks;
	UT_hash_handle hh;
};

static struct looked_wait *find(const struct looks *looks, uint32_t thread)
{
	struct looked_wait *wait;
	HASH_FIND(hh, looks->open, &thread, sizeof(thread), wait);
	return wait;
}

static void add_sum(struct looks *looks, struct looked_wait *wait)
{
	if (!wait->n_looks)
		return;
	struct wait_slice slice = { .where = wait->where,
				    .flags = wait->flags,
				    .age_ns = wait->first_ns - wait->copied_ns,
				    .time_ns = wait->first_ns,
				    .weight_ns = wait->weight_ns,
				    .period_ns = LOOK_PERIOD_NS,
				    .count = wait->n_looks,
				    .cpu = CPU_UNKNOWN };
	if (wait_samples_add(looks->samples, &slice) < 0)
		looks->n_dropped += wait->n_looks;
	wait->weight_ns = wait->n_looks = 0;
}

static struct looked_wait *add_thread(struct looks *looks, uint32_t thread)
{
	bool has_room = HASH_COUNT(looks->open) <
			looks->max_bytes / (sizeof(*looks->open) + HASHED_ITEM_OVERHEAD_BYTES);
	CLEANUP(free) struct looked_wait *wait = has_room ? calloc(1, sizeof(*wait)) : NULL;
	if (!wait)
		return NULL;
	wait->thread = thread;
	HASH_ADD(hh, looks->open, thread, sizeof(thread), wait);
	return wait->hh.tbl ? TAKE(wait) : NULL;
}

void looks_begin(struct looks *looks, const struct sample_cause *cause,
		 struct stack_and_labels where)
{
	struct looked_wait *wait =
		find(looks, cause->wait.thread) ?: add_thread(looks, cause->wait.thread);
	if (!wait)
		return;
	add_sum(looks, wait);
	wait->where = where;
	wait->flags = cause->wait.flags;
	wait->copied_ns = wait->seen_ns = (int64_t)cause->wait.start_ns;
}

/* Slices end on the wall clock's round times, as the ranges and steps of most questions do. */
static int64_t end_of_slice(const struct looks *looks, const struct looked_wait *wait,
			    int64_t time_ns)
{
	int64_t age_ns = time_ns - wait->copied_ns;
	bool is_idle = wait_samples_kind(looks->samples, wait->where.stack, wait->flags, age_ns) ==
		       WAIT_FOR_WORK;
	if (!is_idle && age_ns < AGE_PER_SLICE * SHORT_SLICE_NS)
		return time_ns;
	int64_t slice_ns =
		is_idle || age_ns >= AGE_PER_SLICE * LONG_SLICE_NS ? LONG_SLICE_NS : SHORT_SLICE_NS;
	return time_ns + slice_ns -
	       MAX(time_ns + looks->samples->live->wall_offset_ns, 0) % slice_ns;
}

void looks_see(struct looks *looks, const struct note_record *note)
{
	struct looked_wait *wait = find(looks, note->id);
	if (!wait || wait->copied_ns != (int64_t)note->start_ns) {
		looks->n_dropped++;
		looks->has_forgotten |= note->start_ns > looks->control->waits_since_ns;
		return;
	}
	wait->seen_ns = (int64_t)note->time_ns;
	if (wait->seen_ns >= wait->due_ns)
		add_sum(looks, wait);
	if (!wait->n_looks++) {
		wait->first_ns = wait->seen_ns;
		wait->due_ns = end_of_slice(looks, wait, wait->seen_ns);
	}
	wait->weight_ns += note->weight_ns;
}

struct stack_and_labels *looks_find_stack(const struct looks *looks,
					  const struct sample_cause *cause)
{
	struct looked_wait *wait = find(looks, cause->wait.thread);
	return wait && wait->copied_ns == (int64_t)cause->wait.start_ns ? &wait->where : NULL;
}

void looks_expire(struct looks *looks, int64_t now_ns)
{
	int64_t period_ns = MAX((int64_t)looks->control->scan_period_ns, LOOK_PERIOD_NS);
	struct looked_wait *wait, *next;
	HASH_ITER(hh, looks->open, wait, next) {
		bool is_over = now_ns - wait->seen_ns > PERIODS_UNTIL_FORGOTTEN * period_ns;
		if (is_over || now_ns >= wait->due_ns)
			add_sum(looks, wait);
		if (is_over) {
			// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's
			// lists
			HASH_DEL(looks->open, wait);
			free(wait);
		}
	}
	/* The BPF program would never copy it again, so it is told to begin anew. */
	if (looks->has_forgotten && now_ns - looks->recopied_ns >= MIN_RECOPY_GAP_NS) {
		looks->control->waits_since_ns = looks->recopied_ns = now_ns;
		looks->has_forgotten = false;
	}
}

void looks_flush(struct looks *looks)
{
	for (struct looked_wait *wait = looks->open; wait; wait = wait->hh.next)
		add_sum(looks, wait);
}

void looks_move(struct looks *looks, struct importer *importer)
{
	for (struct looked_wait *wait = looks->open; wait; wait = wait->hh.next)
		live_move(&wait->where, importer);
}
