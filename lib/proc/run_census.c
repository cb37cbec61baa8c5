#include "proc/run_census.h"

static int compare_starts(const void *left, const void *right)
{
	const struct named_run *a = left, *b = right;
	return COMPARE(a->record.start_ns, b->record.start_ns);
}

static void read_runs(struct job *job)
{
	struct run_census *census = (struct run_census *)job;
	CLEANUP(fclose)
	FILE *stream = host_open_stream(census->host, &(struct request){ .kind = REQUEST_RUNS });
	CLEANUP(free) struct run_command *command = malloc(sizeof(*command) + MAX_RUN_TAIL_BYTES);
	struct named_run run;
	while (stream && command && census->found.n < MAX_RUNS &&
	       fread(&run.record, sizeof(run.record), 1, stream) &&
	       fread(command, sizeof(*command), 1, stream)) {
		size_t size = fread(command + 1, 1, MIN(command->size, MAX_RUN_TAIL_BYTES), stream);
		if (!run_command_names(command, sizeof(*command) + size, &run.names) ||
		    ARRAY_PUSH(&census->found, run) < 0)
			break;
	}
	/* So that parents come before their children. */
	ARRAY_SORT(&census->found, compare_starts);
}

static void add_runs(struct job *job)
{
	struct run_census *census = (struct run_census *)job;
	ARRAY_FOR_EACH(run, &census->found)
		runs_apply(census->runs, &run->record, &run->names);
	ARRAY_RELEASE(&census->found);
	census->is_done = true;
}

void run_census_start(struct run_census *census, struct host *host, struct runs *runs)
{
	*census = (struct run_census){ .job = { .run = read_runs, .finish = add_runs },
				       .host = host,
				       .runs = runs };
	host->submit(host, JOB_READS_PROCESS, &census->job);
}
