#include "pipeline/memory_shares.h"
#include "pipeline/pending.h"
#include "sim.h"

#define TURN_NS (20 * NS_PER_MS)

uint64_t sim_random(struct sim *sim, uint64_t limit)
{
	return hash_u64(hash_u64((uint64_t)sim->seed << 32 | ++sim->random_state)) % limit;
}

void sim_log(const struct sim *sim, const char *format, ...)
{
	if (!getenv("SIM_SEED"))
		return;
	va_list arguments;
	va_start(arguments, format);
	printf("# %12.6f ", (double)sim->now_ns / NS_PER_S);
	vprintf(format, arguments);
	putchar('\n');
	fflush(stdout);
	va_end(arguments);
}

struct sim *sim_new(unsigned seed)
{
	struct sim *sim = calloc(1, sizeof(*sim));
	assert_non_null(sim);
	/* A pipeline is never freed, and the leak checker is to know that it has not been lost. */
	static struct sim *latest;
	sim->earlier = latest;
	latest = sim;
	sim->seed = seed;
	sim->now_ns = 1000 * NS_PER_S;
	sim->settings.max_memory_bytes = 512 * MIB;
	for (size_t i = 0; i < N_PIDS; i++)
		sim->processes[i].perf_map_fd = -1;
	sim_host_init(sim);
	return sim;
}

void sim_start(struct sim *sim)
{
	struct event_list events = EVENT_LIST_CPU;
	assert_true(event_list_add(&events, "off-cpu,heap"));
	sim->pipeline = pipeline_new(&(struct pipeline_setup){ .host = &sim->host,
							       .totals = &sim->totals,
							       .control = &sim->control,
							       .busy_tag = &sim->busy_tag,
							       .events = &events,
							       .max_open_files = 64,
							       .is_recording = sim->is_recording,
							       .settings = sim->settings });
	assert_non_null(sim->pipeline);
	sim_turn(sim);
	pipeline_start_events(sim->pipeline);
}

void sim_set_memory(struct sim *sim, uint64_t bytes_beyond_fixed)
{
	sim_log(sim, "the limit is %lu bytes", bytes_beyond_fixed);
	sim->settings.max_memory_bytes = FIXED_BYTES + bytes_beyond_fixed;
	if (sim->pipeline)
		pipeline_configure(sim->pipeline, &sim->settings);
}

static void check_room(struct sim *sim)
{
	uint64_t all = sim->settings.max_memory_bytes;
	struct pipeline_status status = pipeline_status(sim->pipeline);
	sim_expect(sim,
		   !status.n_pending ||
			   status.pending_bytes <= memory_share(all, SHARE_PENDING) +
							   memory_share(all, SHARE_COMPILED_CODE),
		   "pending samples take %lu bytes", status.pending_bytes);
	sim_expect(sim,
		   sim->totals.read ==
			   totals_kept(&sim->totals) + totals_lost(&sim->totals) + status.n_pending,
		   "%lu samples are not all accounted for", sim->totals.read);
}

static void deliver(struct sim *sim, struct sim_record *record)
{
	struct side_event *event = record->bytes;
	if (record->kind == RECORD_SAMPLE) {
		pipeline_add_sample(sim->pipeline, record->bytes, record->size, 0);
	} else if (record->kind == RECORD_NOTE) {
		pipeline_add_note(sim->pipeline, record->bytes);
	} else {
		if (event->kind == SIDE_LOSS)
			event->time_ns = sim->now_ns;
		if (event->kind == SIDE_KERNEL_CODE)
			event->mapping.path = (char *)(event + 1);
		pipeline_add_event(sim->pipeline, event);
	}
	free(record->bytes);
}

void sim_turn(struct sim *sim)
{
	sim->now_ns += NS_PER_US;
	sim_log(sim, "a turn");
	pipeline_set_time(sim->pipeline, sim->now_ns, sim_wall_ns(sim) - sim->now_ns);
	ARRAY_FOR_EACH(record, &sim->records)
		deliver(sim, record);
	sim->records.n = 0;
	sim->is_losing_events = false;
	jobs_finish(TAKE(sim->jobs_run));
	sim->n_overdue_writes += pipeline_advance(sim->pipeline, 0);
	sim_expect(sim, pipeline_status(sim->pipeline).deadline_ns > sim->now_ns,
		   "a busy loop at %ld", sim->now_ns);
	if (sim->now_ns - sim->expired_ns >= NS_PER_S) {
		pipeline_expire(sim->pipeline);
		sim->expired_ns = sim->now_ns;
	}
	check_room(sim);
	sim_check_samples(sim);
}

/* To the next moment at which anything would wake the worker. */
static void step(struct sim *sim, int64_t until_ns)
{
	until_ns = MIN(MIN(until_ns, pipeline_status(sim->pipeline).deadline_ns),
		       sim->now_ns + NS_PER_S);
	ARRAY_FOR_EACH(job, &sim->jobs)
		until_ns = MIN(until_ns, MAX(job->due_ns, sim->stalled_until_ns[job->kind]));
	sim->now_ns = sim->records.n ? sim->now_ns : MAX(until_ns, sim->now_ns + TURN_NS);
	sim_run_jobs(sim);
	sim_turn(sim);
}

void sim_run(struct sim *sim, int64_t duration_ns)
{
	for (int64_t until_ns = sim->now_ns + duration_ns; sim->now_ns < until_ns;)
		step(sim, until_ns);
}

/* Those that were not found must have been counted as lost. */
static void check_none_is_missing(struct sim *sim, int64_t before_ns)
{
	uint64_t n_missing = 0;
	ARRAY_FOR_EACH(truth, &sim->truths) {
		sim_expect(sim,
			   truth->event != TICK || truth->n_seen || truth->time_ns >= before_ns,
			   "sample %td is missing", truth - sim->truths.items);
		n_missing +=
			truth->event == ALLOCATION && !truth->n_seen && truth->time_ns < before_ns;
	}
	sim_expect(sim, n_missing <= totals_lost(&sim->totals), "%lu allocations are missing",
		   n_missing);
}

int64_t sim_ask(struct sim *sim, enum urgency urgency)
{
	int64_t asked_ns = sim->now_ns + 1;
	sim_log(sim, "a question");
	for (sim_turn(sim); !pipeline_settle(sim->pipeline, asked_ns, urgency);
	     step(sim, INT64_MAX))
		sim_expect(sim, sim->now_ns - asked_ns < PENDING_DEADLINE_NS, "no answer at %ld",
			   sim->now_ns);
	pipeline_flush(sim->pipeline);
	sim_check_samples(sim);
	check_none_is_missing(sim, asked_ns);
	return sim->now_ns - asked_ns;
}

void sim_renew(struct sim *sim)
{
	sim_log(sim, "a new live table");
	sim_check_samples(sim);
	pipeline_renew(sim->pipeline, profile_new());
}

void sim_stop(struct sim *sim)
{
	for (size_t i = 0; i < sim->truths.n; i++)
		if (sim->truths.items[i].event == WAIT && !sim->truths.items[i].end_ns)
			sim_end(sim, i);
	sim_ask(sim, URGENCY_END);
	struct pipeline_status status = pipeline_status(sim->pipeline);
	sim_expect(sim, sim->totals.read == sim->truths.n && !status.n_pending, "%lu are left",
		   status.n_pending);
	uint64_t n_missing = 0;
	ARRAY_FOR_EACH(truth, &sim->truths) {
		n_missing += !truth->n_seen;
		sim_expect(sim,
			   truth->event != WAIT || !truth->n_seen ||
				   (int64_t)truth->weight == truth->end_ns - truth->time_ns,
			   "wait %td weighs %lu", truth - sim->truths.items, truth->weight);
	}
	sim_expect(sim,
		   n_missing >= totals_lost(&sim->totals) &&
			   n_missing <= totals_lost(&sim->totals) + status.intervals.n_dropped,
		   "%lu samples are missing, and %lu lost", n_missing, totals_lost(&sim->totals));
}

void sim_empty(struct sim *sim)
{
	for (uint32_t pid = FIRST_PID; pid < FIRST_PID + N_PIDS; pid++)
		if (sim_process(sim, pid)->is_alive)
			sim_exit(sim, pid);
	memset(sim->stalled_until_ns, 0, sizeof(sim->stalled_until_ns));
	while (sim->jobs.n || sim->records.n)
		step(sim, INT64_MAX);
	sim_run(sim, 50 * NS_PER_S);
	struct pipeline_status status = pipeline_status(sim->pipeline);
	sim_expect(sim,
		   !status.processes.bytes && !status.files.n_files &&
			   !status.intervals.n_allocations,
		   "%zu bytes of processes, %zu files and %lu allocations are left",
		   status.processes.bytes, status.files.n_files, status.intervals.n_allocations);
	for (size_t i = 0; i < N_PIDS; i++)
		close_cleanup(&sim->processes[i].perf_map_fd);
	ARRAY_RELEASE(&sim->records);
	ARRAY_RELEASE(&sim->jobs);
	ARRAY_RELEASE(&sim->truths);
}
