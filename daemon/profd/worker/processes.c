#include "profd/worker/processes.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

/* The kernel's layout, from linux/perf_event.h. */
struct task_event {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct census_job {
	struct job job;
	struct processes *processes;
	ARRAY(uint32_t) pids;
};

static struct mapping adopt(struct processes *processes, const struct reported_mapping *reported,
			    const struct lineage *lineage, int64_t since_ns)
{
	jit_names_see_mapping(processes->jit_names, reported, lineage, since_ns);
	return (struct mapping){ .start = reported->start,
				 .end = reported->end,
				 .file_offset = reported->file_offset,
				 .since_ns = since_ns,
				 .file = files_get(processes->files, reported, lineage, since_ns),
				 .is_copy = reported->is_copy };
}

static struct mapping adopt_listed(void *context, const struct reported_mapping *reported,
				   const struct lineage *lineage)
{
	return adopt(context, reported, lineage, 0);
}

static void on_listed(void *context, const struct listing *listing)
{
	struct processes *processes = context;
	processes->on_progress(processes->context, listing);
}

static void request_listing(void *context, const struct process *process, struct listing *listing)
{
	listings_request(&((struct processes *)context)->listings, &process->lineage, listing);
}

/* A pidfd needs no privilege, and tells a zombie from a process whose main thread alone has gone.
 */
bool process_is_running(uint32_t pid)
{
	CLEANUP(close) int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0)
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 0;
}

static bool is_running(UNUSED void *context, uint32_t pid)
{
	return process_is_running(pid);
}

static void set_known(struct processes *processes, uint32_t pid, bool is_known)
{
	processes->known_pids[pid % N_KNOWN_PIDS] = is_known;
}

static void run_census(struct job *base)
{
	struct census_job *job = (struct census_job *)base;
	CLEANUP(fclose)
	FILE *list =
		ask_for_stream(job->processes->errands, &(struct request){ .kind = REQUEST_PIDS });
	for (uint32_t pid;
	     list && fread(&pid, sizeof(pid), 1, list) && job->pids.n < MAX_PROCESSES;)
		if (ARRAY_PUSH(&job->pids, pid) < 0)
			break;
}

static void finish_census(struct job *base)
{
	struct census_job *job = (struct census_job *)base;
	ARRAY_FOR_EACH(pid, &job->pids)
		process_table_get(job->processes->table, *pid);
	ARRAY_RELEASE(&job->pids);
	free(job);
}

int processes_start(struct processes *processes)
{
	processes->table = process_table_new(
		&(struct process_source){ request_listing, is_running, processes });
	if (!processes->table)
		return -ENOMEM;
	processes->listings = (struct listings){ .errands = processes->errands,
						 .table = processes->table,
						 .adopt = adopt_listed,
						 .on_done = on_listed,
						 .context = processes };
	listings_init(&processes->listings);
	if (processes->only_pid)
		return process_table_get(processes->table, processes->only_pid) ? 0 : -ENOMEM;
	struct census_job *job = malloc(sizeof(*job));
	if (!job)
		return -ENOMEM;
	*job = (struct census_job){ .job = { .run = run_census, .finish = finish_census },
				    .processes = processes };
	errands_submit(processes->errands, &job->job);
	return 0;
}

void processes_set_limit(struct processes *processes, uint64_t max_bytes)
{
	processes->listings.max_bytes = max_bytes / 8 * 3;
	process_table_set_limit(processes->table, max_bytes - processes->listings.max_bytes);
}

struct process *processes_identify(struct processes *processes, const struct sample_record *record)
{
	if (!(record->flags & SAMPLE_HAS_USER) || !record->task.pid)
		return NULL;
	set_known(processes, record->task.pid, true);
	return process_table_identify(processes->table, record->task.pid, record->process_start_ns,
				      record->exec_count, (int64_t)record->time_ns);
}

static void apply_mmap(struct processes *processes, const struct mmap_event *event, int64_t time_ns)
{
	struct process *process = process_table_get(processes->table, event->pid);
	if (!process)
		return;
	const struct reported_mapping reported = {
		.start = event->start,
		.end = event->start + event->size,
		.file_offset = event->file_offset,
		.identity = { makedev(event->major, event->minor), event->inode,
			      event->generation },
		.path = (char *)event->path,
	};
	struct mapping mapping = adopt(processes, &reported, &process->lineage, time_ns);
	process_table_map(processes->table, process, &mapping);
}

void processes_apply(struct processes *processes, const struct perf_event_header *event,
		     int64_t time_ns)
{
	/* Each of these events starts with the pid, which is 0 outside our pid namespace. */
	const struct task_event *task = (const void *)event;
	if (!task->pid || (processes->only_pid && task->pid != processes->only_pid))
		return;
	if (event->type == PERF_RECORD_MMAP2) {
		apply_mmap(processes, (const void *)event, time_ns);
	} else if (event->type == PERF_RECORD_COMM && (event->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		process_table_exec(processes->table, task->pid, time_ns);
		jit_names_see_birth(processes->jit_names, task->pid);
	} else if (event->type == PERF_RECORD_FORK && task->pid == task->tid) {
		process_table_fork(processes->table, task->parent_pid, task->pid, time_ns);
		set_known(processes, task->pid, true);
		jit_names_see_birth(processes->jit_names, task->pid);
	} else if (event->type == PERF_RECORD_EXIT && task->pid == task->tid) {
		process_table_exit(processes->table, task->pid, time_ns);
		set_known(processes, task->pid, false);
		jit_names_see_exit(processes->jit_names, task->pid);
	}
}

bool processes_is_outsiders(const struct processes *processes,
			    const struct perf_event_header *event)
{
	const struct task_event *task = (const void *)event;
	if (event->type == PERF_RECORD_LOST || event->type == PERF_RECORD_KSYMBOL)
		return false;
	return !process_table_has(processes->table,
				  event->type == PERF_RECORD_FORK ? task->parent_pid : task->pid);
}

enum process_change process_change_of(const struct perf_event_header *event, uint32_t *ret_pid)
{
	const struct task_event *task = (const void *)event;
	*ret_pid = task->pid;
	if ((event->type == PERF_RECORD_COMM && (event->misc & PERF_RECORD_MISC_COMM_EXEC)) ||
	    (event->type == PERF_RECORD_FORK && task->pid == task->tid))
		return PROCESS_REPLACED;
	return event->type == PERF_RECORD_EXIT && task->pid == task->tid ? PROCESS_EXITED
									 : PROCESS_UNCHANGED;
}
