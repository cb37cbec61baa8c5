#include "pipeline/residents.h"

#include <sys/wait.h>

#include "profile/levels.h"

struct resident {
	struct sample_task task;
	struct run *run;
	uint64_t start_ns, exec_count;
	uint64_t bytes;
	int64_t seen_ns;
	int64_t snapshot_ns; /* or 0 */
	bool has_changed;    /* since then */
	bool is_gone;	     /* though no exit was heard of */
	UT_hash_handle hh;
};

static void take_snapshot(struct residents *residents, struct resident *resident, int64_t time_ns,
			  bool is_last)
{
	struct profile *profile = residents->live->profile;
	int id = labels_get(residents->labels, residents->live, &resident->task, resident->run, 0);
	if (id < 0)
		return;
	struct profile_labels labels = profile->labels.items[id];
	labels.flags |= level_flags(
		level_program(LEVEL_RESIDENT, resident->start_ns, resident->exec_count), is_last);
	id = profile_add_labels(profile, &labels);
	resident->snapshot_ns = MAX(time_ns, resident->snapshot_ns + MIN_SNAPSHOT_GAP_NS);
	resident->has_changed = false;
	live_add_sample(residents->live,
			id < 0 ? id
			       : profile_add_event(profile, EVENT_RESIDENT, UNIT_HELD_BYTES, 0),
			(struct profile_sample){ .time_ns = resident->snapshot_ns,
						 .weight = resident->bytes,
						 .count = resident->bytes > 0,
						 .labels = id,
						 .cpu = CPU_UNKNOWN });
}

static void drop(struct residents *residents, struct resident *resident, int64_t time_ns,
		 bool keeps_size)
{
	if (!keeps_size)
		resident->bytes = 0;
	if (keeps_size || resident->snapshot_ns)
		take_snapshot(residents, resident, time_ns, true);
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the table
	HASH_DEL(residents->by_pid, resident);
	run_unref(resident->run);
	free(resident);
}

static struct resident *find(const struct residents *residents, uint32_t pid)
{
	struct resident *resident;
	HASH_FIND(hh, residents->by_pid, &pid, sizeof(pid), resident);
	return resident;
}

static struct resident *add(struct residents *residents, const struct run_record *record)
{
	struct resident *resident = HASH_COUNT(residents->by_pid) < MAX_RESIDENT_CANDIDATES
					    ? malloc(sizeof(*resident))
					    : NULL;
	if (!resident)
		return NULL;
	*resident = (struct resident){ .task.pid = record->task.pid,
				       .start_ns = record->start_ns,
				       .exec_count = record->exec_count };
	HASH_ADD(hh, residents->by_pid, task.pid, sizeof(record->task.pid), resident);
	if (resident->hh.tbl)
		return resident;
	free(resident);
	return NULL;
}

void residents_see(struct residents *residents, const struct run_record *record, struct run *run)
{
	int64_t time_ns = (int64_t)record->time_ns;
	residents_advance(residents, time_ns);
	bool is_large = record->resident_bytes >= MIN_RESIDENT_BYTES;
	struct resident *resident = find(residents, record->task.pid);
	if (resident && (!is_large || resident->start_ns != record->start_ns ||
			 resident->exec_count != record->exec_count))
		drop(residents, TAKE(resident), time_ns, false);
	if (!is_large || !(resident = resident ?: add(residents, record)))
		return;
	/* It is the process's, whichever thread told of it. */
	resident->task = (struct sample_task){ .cgroup_id = record->task.cgroup_id,
					       .pid = record->task.pid,
					       .uid = record->task.uid,
					       .is_privileged = record->task.is_privileged };
	memcpy(resident->task.comm, record->task.comm, TASK_NAME_SIZE);
	struct run *old = resident->run;
	resident->run = run_ref(run);
	run_unref(old);
	resident->has_changed |= resident->bytes != record->resident_bytes;
	resident->bytes = record->resident_bytes;
	resident->seen_ns = time_ns;
}

void residents_end(struct residents *residents, const struct run_record *record)
{
	residents_advance(residents, (int64_t)record->time_ns);
	struct resident *resident = find(residents, record->task.pid);
	if (resident)
		drop(residents, resident, (int64_t)record->time_ns,
		     record->kind == RUN_EXIT && WTERMSIG(record->status) == SIGKILL);
}

static int compare_sizes(const struct resident *a, const struct resident *b)
{
	return COMPARE(b->bytes, a->bytes);
}

static void repeat_all(struct residents *residents, int64_t time_ns)
{
	HASH_SORT(residents->by_pid, compare_sizes);
	struct host *host = residents->host;
	struct resident *resident, *next;
	size_t n = 0;
	HASH_ITER(hh, residents->by_pid, resident, next) {
		if (resident->is_gone || ++n > MAX_RESIDENTS) {
			// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's
			// lists
			drop(residents, resident, time_ns, false);
			continue;
		}
		take_snapshot(residents, resident, time_ns, false);
		/* Its exit may have been lost, or may still be in a ring, so it gets one interval.
		 */
		resident->is_gone = time_ns - resident->seen_ns > RESIDENT_INTERVAL_NS &&
				    !host->is_running(host, resident->task.pid);
	}
}

void residents_advance(struct residents *residents, int64_t now_ns)
{
	if (now_ns < residents->due_ns)
		return;
	/* On a grid, so that each step of a timeline that is as long has one. */
	int64_t time_ns = now_ns - now_ns % RESIDENT_INTERVAL_NS;
	residents->due_ns = time_ns + RESIDENT_INTERVAL_NS;
	repeat_all(residents, time_ns);
}

void residents_flush(struct residents *residents)
{
	size_t n = 0;
	for (struct resident *resident = residents->by_pid; resident; resident = resident->hh.next)
		if (resident->has_changed && n++ < MAX_RESIDENTS)
			take_snapshot(residents, resident, resident->seen_ns, false);
}
