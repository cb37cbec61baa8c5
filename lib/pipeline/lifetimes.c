#include "pipeline/lifetimes.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "profile/free_labels.h"

#define EXEC_PATIENCE_NS (1 * NS_PER_S)
#define SUM_NS (1 * NS_PER_S)
/* Each pid takes room in every summary, so after a burst only one in so long is kept. */
#define PID_GAP_NS (1 * NS_PER_S)

enum {
	PID_BURST = 64,
	MAX_HELD_FORKS = 4096,
};

struct held_fork {
	struct run_record record;
	struct run *run;
	UT_hash_handle hh;
};

void lifetimes_flush(struct lifetimes *lifetimes)
{
	for (size_t i = 0; i < lifetimes->n_sums; i++)
		if (live_add_sample(lifetimes->live, lifetimes->sums[i].event, lifetimes->sums[i]) <
		    0)
			lifetimes->totals->lost_lifetimes += lifetimes->sums[i].count;
	lifetimes->n_sums = 0;
}

static void add_to_sums(struct lifetimes *lifetimes, struct profile_sample sample)
{
	if (lifetimes->n_sums == MAX_LIFETIME_SUMS ||
	    sample.time_ns - lifetimes->sums->time_ns >= SUM_NS)
		lifetimes_flush(lifetimes);
	struct profile_sample *sum = lifetimes->sums, *end = sum + lifetimes->n_sums;
	while (sum < end && (sum->labels != sample.labels || sum->event != sample.event))
		sum++;
	if (sum == end)
		lifetimes->sums[lifetimes->n_sums++] = sample;
	else
		sum->weight = ++sum->count;
}

static bool may_keep_pid(int64_t *spent_until_ns, int64_t time_ns)
{
	int64_t next_ns = MAX(*spent_until_ns, time_ns) + PID_GAP_NS;
	if (next_ns > time_ns + PID_BURST * PID_GAP_NS)
		return false;
	*spent_until_ns = next_ns;
	return true;
}

/* The id of the labels @id with how a process ended. */
static int add_status(struct profile *profile, int id, int status)
{
	char text[32];
	const char *name = sigabbrev_np(WTERMSIG(status));
	if (WIFEXITED(status))
		snprintf(text, sizeof(text), "status=%d", WEXITSTATUS(status));
	else if (name)
		snprintf(text, sizeof(text), "signal=%s", name);
	else
		snprintf(text, sizeof(text), "signal=%d", WTERMSIG(status));
	return profile_add_labels_with(profile, profile->labels.items[id], text);
}

static void count(struct lifetimes *lifetimes, const struct run_record *record, struct run *run)
{
	struct profile *profile = lifetimes->live->profile;
	bool is_exit = record->kind == RUN_EXIT;
	enum lifetime_kind kind = !is_exit	   ? LIFETIME_START
				  : record->status ? LIFETIME_FAILURE
						   : LIFETIME_SUCCESS;
	struct sample_task task = record->task;
	if (record->lacks_memory && run && run->owner == task.uid)
		task.is_privileged = false;
	if (!may_keep_pid(&lifetimes->spent_until_ns[kind], (int64_t)record->time_ns)) {
		task.pid = task.tid = 0;
		memset(task.thread, 0, sizeof(task.thread));
	}
	int labels = labels_get(lifetimes->labels, lifetimes->live, &task, run, 0);
	if (labels >= 0 && is_exit)
		labels = add_status(profile, labels, (int)record->status);
	int event = profile_add_event(profile, is_exit ? EVENT_EXITS : EVENT_STARTS, UNIT_COUNT, 1);
	struct profile_sample sample = { .time_ns = (int64_t)record->time_ns,
					 .weight = 1,
					 .count = 1,
					 .labels = labels,
					 .event = event,
					 .cpu = CPU_UNKNOWN };
	++*(is_exit ? &lifetimes->totals->exits : &lifetimes->totals->starts);
	if (labels < 0 || event < 0)
		lifetimes->totals->lost_lifetimes++;
	else if (!task.pid)
		add_to_sums(lifetimes, sample);
	else
		lifetimes->totals->lost_lifetimes +=
			live_add_sample(lifetimes->live, event, sample) < 0;
}

static void release_fork(struct lifetimes *lifetimes, struct held_fork *fork, bool is_start)
{
	if (is_start)
		count(lifetimes, &fork->record, fork->run);
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the table
	HASH_DEL(lifetimes->forks, fork);
	run_unref(fork->run);
	free(fork);
}

static void hold_fork(struct lifetimes *lifetimes, const struct run_record *record, struct run *run)
{
	if (HASH_COUNT(lifetimes->forks) == MAX_HELD_FORKS)
		release_fork(lifetimes, lifetimes->forks, true);
	struct held_fork *fork = malloc(sizeof(*fork));
	if (fork) {
		*fork = (struct held_fork){ .record = *record };
		HASH_ADD(hh, lifetimes->forks, record.task.pid, sizeof(record->task.pid), fork);
	}
	if (fork && fork->hh.tbl) {
		fork->run = run_ref(run);
		return;
	}
	free(fork);
	count(lifetimes, record, run);
}

void lifetimes_add(struct lifetimes *lifetimes, struct runs *runs, const struct run_record *record,
		   const struct run_names *names)
{
	if (record->kind == RUN_SEEN) {
		runs_apply(runs, record, names);
		return;
	}
	const struct run *before = record->kind == RUN_FORK
					   ? NULL
					   : runs_find(runs, record->task.pid, record->start_ns);
	/* Several threads may each find themselves the last, and "#!/usr/bin/env" runs a script
	 * twice. */
	bool is_repeat =
		before && (record->kind == RUN_EXIT ? before->exited_ns != 0
						    : strcmp(before->program, names->program) == 0);
	struct held_fork *fork;
	HASH_FIND(hh, lifetimes->forks, &record->task.pid, sizeof(record->task.pid), fork);
	bool ends_fork =
		fork && record->kind == RUN_EXEC && fork->record.start_ns == record->start_ns;
	if (fork)
		release_fork(lifetimes, fork, !ends_fork);

	struct run *run = runs_apply(runs, record, names);
	if (record->kind == RUN_FORK)
		hold_fork(lifetimes, record, run);
	else if (ends_fork || !is_repeat)
		count(lifetimes, record, run);
}

void lifetimes_advance(struct lifetimes *lifetimes, int64_t now_ns)
{
	while (lifetimes->forks &&
	       now_ns - (int64_t)lifetimes->forks->record.time_ns >= EXEC_PATIENCE_NS)
		// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's lists
		release_fork(lifetimes, lifetimes->forks, true);
}
