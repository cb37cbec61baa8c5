#include "runtime/readers/target.h"

#include "runtime/runtime.h"

#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define MAX_PAUSE_NS (5 * NS_PER_MINUTE)
#define STALL_PAUSE_NS (8 * NS_PER_S) /* at least, for it held a thread that others need */

#define STALLED_NS (5 * NS_PER_S) /* so that its samples still have time for their files */
#define MAX_DEBT_NS (16 * NS_PER_S)

enum {
	TIME_PER_ROUND_TIME = 8, /* so a process gets an eighth of a thread, after the first 2 s */
	LANES_PER_USER = 2,	 /* so one user's processes leave threads for the others */
};

bool target_may_ask(const struct target *target)
{
	if (target->is_asking && target->pipeline->now_ns - target->asked_ns > STALLED_NS)
		return false;
	return target->pipeline->now_ns >= target->paused_until_ns && !target->process->ended_ns;
}

bool target_ask(struct target *target, struct place *place)
{
	if (!place->is_asked)
		place->is_asked =
			ARRAY_PUSH(&target->queued, place - target->places.all.items) == 0;
	return place->is_asked;
}

void target_pause(struct target *target, enum frame_gap gap)
{
	target->gap = gap;
	target->pause_ns = MIN(MAX(2 * target->pause_ns, FIRST_PAUSE_NS), MAX_PAUSE_NS);
	target->paused_until_ns = target->pipeline->now_ns + target->pause_ns;
	ARRAY_FOR_EACH(index, &target->queued)
		target->places.all.items[*index].is_asked = false;
	target->queued.n = 0;
	target->wants_layout = false;
	wait_list_wake(&target->waiting);
}

void target_forget(struct target *target)
{
	ARRAY_RELEASE(&target->queued);
	places_release(&target->places);
}

static void run_round(struct job *job)
{
	exchange_run(&((struct target *)job)->exchange);
}

static bool learn(struct target *target)
{
	const struct exchange *exchange = &target->exchange;
	struct reader reply = reader_over(exchange->answers.items, exchange->answers.n);
	for (size_t i = 0; i < exchange->last.n_answers; i++)
		if (!places_learn(&target->places,
				  &target->places.all.items[target->asked.items[i]], &reply,
				  target->asked_ns, exchange->last.epoch))
			return false;
	target->layout = exchange->last.layout;
	target->has_layout = true;
	return true;
}

/* Returns why it is of no use. */
static enum frame_gap take_results(struct target *target)
{
	const struct exchange *exchange = &target->exchange;
	/* A reader that was started after an exec, or for a later owner of the pid, reads another.
	 */
	if (exchange->err || process_had_pid_until_ns(target->process) != INT64_MAX)
		return GAP_MEMORY_UNREAD;
	switch (exchange->last.status) {
	case READING_READY:
		return learn(target) ? GAP_NONE : GAP_MEMORY_UNREAD;
	case READING_UNKNOWN_VERSION:
		return GAP_UNKNOWN_VERSION;
	case READING_ABSENT:
	case READING_TOO_EARLY:
		target->early_ns = target->asked_ns;
		/* Its launcher has the name, and may not have loaded it yet. */
		if (target->asked_ns - target->added_ns < NS_PER_S && !target->has_layout)
			return GAP_NONE;
		return target->certain_ns || exchange->last.status == READING_TOO_EARLY
			       ? GAP_UNKNOWN_VERSION
			       : GAP_NO_JIT_MAP;
	default:
		return GAP_MEMORY_UNREAD;
	}
}

static void finish_round(struct job *job)
{
	struct target *target = (struct target *)job;
	struct exchange *exchange = &target->exchange;
	enum frame_gap gap = take_results(target);
	ARRAY_FOR_EACH(index, &target->asked)
		target->places.all.items[*index].is_asked = false;
	ARRAY_RELEASE(&target->asked);
	ARRAY_RELEASE(&exchange->questions);
	ARRAY_RELEASE(&exchange->answers);
	target->is_asking = target->wants_layout = false;
	int64_t now_ns = target->pipeline->now_ns;
	target->repaid_ns = MAX(target->repaid_ns, target->asked_ns) +
			    TIME_PER_ROUND_TIME * exchange->duration_ns;
	if (!gap && target->repaid_ns - now_ns > MAX_DEBT_NS) {
		target->pause_ns =
			MAX(target->pause_ns, (target->repaid_ns - now_ns - MAX_DEBT_NS) / 2);
		target_pause(target, GAP_MEMORY_UNREAD);
		return;
	}
	if (!gap) {
		target->gap = GAP_NONE;
		target->pause_ns /= 2;
		wait_list_wake(&target->waiting);
		return;
	}
	if (exchange->err == -ETIMEDOUT || gap != GAP_MEMORY_UNREAD)
		target->pause_ns = MAX(target->pause_ns, STALL_PAUSE_NS / 2);
	exchange_close(exchange);
	target_pause(target, gap);
}

void target_start_round(struct target *target)
{
	struct exchange *exchange = &target->exchange;
	if (ARRAY_RESERVE(&exchange->questions, target->queued.n) < 0 || !target_may_ask(target)) {
		target_pause(target, target->gap ?: GAP_MEMORY_UNREAD);
		return;
	}
	ARRAY_FOR_EACH(index, &target->queued) {
		const struct place *place = &target->places.all.items[*index];
		exchange->questions.items[exchange->questions.n++] =
			(struct question){ place->key, place->address, place->answer.code };
	}
	target->asked = target->queued;
	memset(&target->queued, 0, sizeof(target->queued));
	exchange->head = (struct questions_head){ target->runtime->id,
						  .table_address = target->table_address };
	target->asked_ns = target->pipeline->now_ns;
	target->is_asking = true;
	target->job.lane = (uint64_t)target->process->uid * LANES_PER_USER +
			   target->process->life % LANES_PER_USER;
	exchange->host->submit(exchange->host, JOB_ASKS_READER, &target->job);
}

struct target *target_new(const struct compiler_context *pipeline, struct process *process,
			  const struct runtime *runtime)
{
	struct target *target = malloc(sizeof(*target));
	if (target)
		*target = (struct target){
			.job = { .run = run_round, .finish = finish_round },
			.pipeline = pipeline,
			.process = process_ref(process),
			.runtime = runtime,
			.exchange = { pipeline->host, process->lineage, .fd = -1 },
			.added_ns = pipeline->now_ns,
		};
	return target;
}

void target_free(struct target *target)
{
	exchange_close(&target->exchange);
	target_forget(target);
	process_unref(target->process);
	free(target);
}
