#include "pipeline/processes.h"

struct census_job {
	struct job job;
	struct processes *processes;
	ARRAY(uint32_t) pids;
};

/* @since_ns is 0 for a mapping from a listing. */
static struct mapping adopt(struct processes *processes, struct process *process,
			    const struct reported_mapping *reported, int64_t since_ns)
{
	compilers_see_mapping(processes->compilers, process, reported, since_ns);
	struct mapped_file *file =
		files_get(processes->files, reported, &process->lineage, since_ns);
	return (struct mapping){ .start = reported->start,
				 .end = reported->end,
				 .file_offset = reported->file_offset,
				 .since_ns = since_ns,
				 .file = file,
				 .is_copy = reported->is_copy,
				 .lacks_file = !file && !path_is_anonymous(reported->path) };
}

static struct mapping adopt_listed(void *context, struct process *process,
				   const struct reported_mapping *reported)
{
	return adopt(context, process, reported, 0);
}

static void request_listing(void *context, const struct process *process, struct listing *listing)
{
	listings_request(&((struct processes *)context)->listings, &process->lineage, listing);
}

static bool is_running(void *context, uint32_t pid)
{
	struct host *host = ((struct processes *)context)->host;
	return host->is_running(host, pid);
}

static void set_known(struct processes *processes, uint32_t pid, bool is_known)
{
	processes->control->known_pids[pid % N_KNOWN_PIDS] = is_known;
}

static void run_census(struct job *base)
{
	struct census_job *job = (struct census_job *)base;
	CLEANUP(fclose)
	FILE *list =
		host_open_stream(job->processes->host, &(struct request){ .kind = REQUEST_PIDS });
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

int processes_start(struct processes *processes, uint64_t max_bytes)
{
	processes->table = process_table_new(
		&(struct process_source){ request_listing, is_running, processes });
	if (!processes->table)
		return -ENOMEM;
	processes->listings = (struct listings){ .host = processes->host,
						 .table = processes->table,
						 .adopt = adopt_listed,
						 .context = processes };
	processes_set_limit(processes, max_bytes);
	/* They were known to an earlier worker. */
	processes->control->follows_runs = false;
	processes->runs.known =
		memset(processes->control->known_runs, 0, sizeof(processes->control->known_runs));
	run_census_start(&processes->run_census, processes->host, &processes->runs);
	struct census_job *job = malloc(sizeof(*job));
	if (!job)
		return -ENOMEM;
	*job = (struct census_job){ .job = { .run = run_census, .finish = finish_census },
				    .processes = processes };
	processes->host->submit(processes->host, JOB_READS_PROCESS, &job->job);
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
	struct process *process =
		process_table_identify(processes->table, record->task.pid, record->process_start_ns,
				       record->exec_count, (int64_t)record->time_ns);
	if (process) {
		process->own_pid = record->own_pid;
		process->pid_namespace = record->pid_namespace;
		process->uid = record->task.uid;
		process->monotonic_offset_ns = record->monotonic_offset_ns;
	}
	return process;
}

struct run *processes_find_run(struct processes *processes, struct process *process,
			       const struct sample_record *record)
{
	if (process && process->run)
		return process->run;
	struct run *run = runs_find(&processes->runs, record->task.pid, record->process_start_ns);
	if (process && run && !run->is_guess && run->exec_count == record->exec_count)
		process->run = run_ref(run);
	return run;
}

void processes_apply(struct processes *processes, const struct side_event *event)
{
	struct process_table *table = processes->table;
	uint32_t pid = event->pid;
	if (!pid)
		return;
	struct process *process = event->kind == SIDE_MAP ? process_table_get(table, pid) : NULL;
	if (process) {
		struct mapping mapping = adopt(processes, process, &event->mapping, event->time_ns);
		process_table_map(table, process, &mapping);
	} else if (event->kind == SIDE_EXEC) {
		process_table_exec(table, pid, event->time_ns);
		process_configs_remove(processes->control, pid);
	} else if (event->kind == SIDE_FORK) {
		process_table_fork(table, event->parent_pid, pid, event->time_ns);
		process_configs_fork(processes->control,
				     process_table_find(table, event->parent_pid), pid,
				     event->time_ns);
		set_known(processes, pid, true);
	} else if (event->kind == SIDE_EXIT) {
		process_table_exit(table, pid, event->time_ns);
		process_configs_remove(processes->control, pid);
		set_known(processes, pid, false);
	}
}
