#include "profd/worker/worker.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "profd/kernel_clock.h"
#include "profd/log.h"
#include "profd/worker/jobs.h"
#include "profd/worker/poller.h"
#include "profd/worker/ring_maps.h"
#include "profd/worker/sandbox.h"
#include "profd/worker/status.h"
#include "profd/worker/usage.h"

#define MIN_BATCH_NS (1 * NS_PER_MS)
#define MAX_BATCH_NS (10 * NS_PER_MS)
#define SPELL_GAP_NS (250 * NS_PER_MS) /* with no event, after which a new spell begins */
#define UPKEEP_NS (1 * NS_PER_S)
#define IDLE_UPKEEP_NS (4 * NS_PER_S)
#define PATIENCE_WITH_CENSUS_NS (1 * NS_PER_S)	/* a process may be stuck with its memory locked */
#define PATIENCE_WITH_CLIENTS_NS (5 * NS_PER_S) /* when stopping */

enum {
	MAX_OPEN_FILES = 65536,
	RESERVED_DESCRIPTORS = 192, /* for clients, the history and jobs */
};

static void on_sample(void *context, const struct sample_record *record, size_t size, int cpu)
{
	struct worker *worker = context;
	if (!record->cause.event && cpu != CPU_UNKNOWN)
		worker->timers.by_cpu[cpu].n_samples++;
	if (record->cause.event != LOOK_EVENT)
		++*(record->cause.event ? &worker->n_others_read : &worker->n_ticks_read);
	pipeline_add_sample(worker->pipeline, record, size, cpu);
}

static void on_note(void *context, const struct note_record *note)
{
	pipeline_add_note(((struct worker *)context)->pipeline, note);
}

static void on_run(void *context, const struct run_record *record, size_t size)
{
	pipeline_add_run(((struct worker *)context)->pipeline, record, size);
}

static void on_event(void *context, const struct side_event *event)
{
	struct worker *worker = context;
	worker->n_events++;
	if (pipeline_add_event(worker->pipeline, event))
		heap_watch_see(&worker->heap_watch, event);
}

static void count_missed_samples(struct worker *worker)
{
	struct time_reading now = { .used_ns = cpu_usage_ns(&worker->settings,
							    worker->cgroup_usage_fd) };
	now.sampled_ns = timers_count(&worker->timers).sampled_ns;
	now.skipped_ns = timers_count_skipped(&worker->timers);
	worker->shared->totals.skipped +=
		shortfall_update(&worker->shortfall, &now, NS_PER_S / (int64_t)worker->timers.hz);
}

static void take(struct worker *worker, bool is_last)
{
	pipeline_flush(worker->pipeline);
	struct profile *next =
		history_writer_take(&worker->writer, pipeline_profile(worker->pipeline), is_last);
	if (next)
		pipeline_renew(worker->pipeline, next);
}

static int write_all(struct worker *worker)
{
	take(worker, true);
	return history_writer_finish(&worker->writer);
}

static void drain(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;
	const struct totals *totals = &worker->shared->totals;
	/* First, so that all the events from before they ran are seen before they finish. */
	struct job *jobs = jobs_collect(worker->host);
	struct unsent_counts unsent = timers_count(&worker->timers);
	worker->now_ns = kernel_clock_ns(CLOCK_BOOTTIME);
	struct moment now = { .wall_ns = clock_ns(CLOCK_REALTIME),
			      .monotonic_ns = clock_ns(CLOCK_MONOTONIC) };
	worker->shared->heartbeat_ns = now.monotonic_ns;

	pipeline_set_time(pipeline, worker->now_ns, now.wall_ns - worker->now_ns);
	rings_drain(worker->rings, worker->now_ns,
		    &(struct ring_reader){ on_sample, on_note, on_run, on_event, worker });
	jobs_finish(jobs);
	bool is_overdue = pipeline_advance(pipeline, unsent.lost_notes);
	pressure_watch_advance(&worker->pressure_watch, pipeline, worker->now_ns, now.wall_ns,
			       worker->stopped_ns ?: catch_up_measures_question(&worker->catch_up));

	now.kept = totals_kept(totals);
	now.lost = totals_lost(totals) + unsent_lost(&unsent) + totals->skipped +
		   unsent.lost_notes + pipeline_status(pipeline).intervals.n_dropped;
	now.idle = unsent.idle;
	if (history_writer_advance(&worker->writer, pipeline_profile(pipeline), &now) ||
	    is_overdue) {
		take(worker, false);
		history_writer_write(&worker->writer);
	}
}

static void answer_questions(struct worker *worker)
{
	int64_t asked_ns = catch_up_question(&worker->catch_up);
	if (!asked_ns || asked_ns > worker->now_ns ||
	    !pipeline_settle(worker->pipeline, asked_ns, URGENCY_QUESTION))
		return;
	int64_t measures_ns = catch_up_measures_question(&worker->catch_up);
	if (!worker->stopped_ns && measures_ns <= asked_ns &&
	    !pressure_watch_has_settled(&worker->pressure_watch, measures_ns, worker->now_ns))
		return;
	take(worker, false);
	worker->server.service.copy_bytes = pipeline_status(worker->pipeline).files.copy_bytes;
	catch_up_answer(&worker->catch_up, asked_ns, status_text(worker));
}

static void do_upkeep(struct worker *worker)
{
	int64_t now_ns = worker->now_ns;
	pipeline_expire(worker->pipeline);
	count_missed_samples(worker);
	if (!worker->settings.is_recording)
		governor_update(&worker->governor,
				&(struct load_reading){ now_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID),
							worker->n_ticks_read,
							timers_count(&worker->timers).lost_ticks,
							worker->n_others_read });
	worker->control->hit_halvings = worker->governor.hit_halvings;
	timers_set_rate(&worker->timers, worker->governor.hz, now_ns);
	timers_vary(&worker->timers, now_ns);
	if (jobs_have_runaway(worker->host)) {
		/* A thread cannot be stopped alone. The monitor blames the file, and starts us
		 * again. */
		write_all(worker);
		abort();
	}
}

static struct pipeline_settings settings_for_pipeline(const struct settings *settings)
{
	return (struct pipeline_settings){ settings->unwinder, settings->is_native_only,
					   settings->max_memory_bytes };
}

static void configure(struct worker *worker)
{
	const struct settings *settings = &worker->settings;
	struct pipeline_settings for_pipeline = settings_for_pipeline(settings);
	pipeline_configure(worker->pipeline, &for_pipeline);
	worker->control->max_stack_bytes = settings->stack_bytes;
	history_writer_configure(&worker->writer, settings);
	governor_configure(&worker->governor, settings->frequency_hz,
			   settings->cpu_budget_percent / 100 *
				   MAX(worker->shared->setup.n_sampled_cpus, 1));
	timers_set_rate(&worker->timers, worker->governor.hz, kernel_clock_ns(CLOCK_BOOTTIME));
}

/* False once the monitor has closed the socket, or died. */
static bool read_control(struct worker *worker)
{
	int usage_fd;
	if (message_receive(worker->shared->setup.control_fd, &worker->settings,
			    sizeof(worker->settings), &usage_fd) < 0)
		return false;
	close_cleanup(&worker->cgroup_usage_fd);
	worker->cgroup_usage_fd = usage_fd;
	worker->shortfall = (struct shortfall){ 0 };
	count_missed_samples(worker);
	configure(worker);
	return true;
}

/*
 * A new file can be read only until its program ends and its mount goes. So batches are short while
 * a spell of events is young or brings new files, and grow once it repeats itself, as a build does.
 */
static int64_t batch_ns(const struct worker *worker, int64_t spell_start_ns)
{
	int64_t since_ns = MAX(spell_start_ns, pipeline_status(worker->pipeline).files.last_new_ns);
	return MIN(MAX((worker->now_ns - since_ns) / 64, MIN_BATCH_NS), MAX_BATCH_NS);
}

static void run(struct worker *worker, const struct poller *poller)
{
	int64_t spell_start_ns = 0, event_ns = 0, upkeep_ns = 0, interval_ns = UPKEEP_NS;
	uint64_t activity = 0;
	for (;;) {
		uint64_t n_events = worker->n_events;
		if (catch_up_question(&worker->catch_up))
			count_missed_samples(worker);
		drain(worker);
		int64_t now_ns = worker->now_ns;
		if (worker->n_events + worker->shared->totals.read != activity)
			interval_ns = UPKEEP_NS;
		if (now_ns >= upkeep_ns + interval_ns) {
			do_upkeep(worker);
			upkeep_ns = now_ns;
			interval_ns = worker->n_events + worker->shared->totals.read == activity
					      ? MIN(2 * interval_ns, IDLE_UPKEEP_NS)
					      : UPKEEP_NS;
			activity = worker->n_events + worker->shared->totals.read;
		}
		answer_questions(worker);

		/* The first event after a quiet spell is handled at once, while its file surely
		 * exists. */
		bool is_batching = worker->n_events != n_events;
		if (now_ns - event_ns > SPELL_GAP_NS)
			spell_start_ns = now_ns;
		if (is_batching)
			event_ns = now_ns;
		worker->control->wakes_for_newcomers = !is_batching;
		bool may_have_missed = !is_batching && !worker->doorbells.are_on;
		doorbells_turn(&worker->doorbells, !is_batching);
		if (may_have_missed)
			continue;
		int64_t until_write_ns =
			worker->writer.next_write_ns - worker->writer.last.monotonic_ns;
		int64_t due_ns =
			MIN(upkeep_ns + interval_ns, pipeline_status(worker->pipeline).deadline_ns);
		due_ns = MIN(due_ns, worker->pressure_watch.due_ns);
		unsigned causes =
			poller_wait(poller, is_batching ? batch_ns(worker, spell_start_ns)
							: MIN(due_ns - now_ns, until_write_ns));
		if ((causes & WAKE_TERMINATE) || ((causes & WAKE_CONTROL) && !read_control(worker)))
			return;
		if (causes & WAKE_CLIENT)
			server_accept(&worker->server);
	}
}

/* Keeps every sample that was taken, and lets the clients that are connected have their answers. */
static int stop(struct worker *worker)
{
	count_missed_samples(worker);
	timers_enable(&worker->timers, false);
	worker->control->are_events_on = worker->control->follows_runs = false;
	int64_t stopped_ns = worker->stopped_ns = kernel_clock_ns(CLOCK_BOOTTIME);
	for (;; usleep(2000)) {
		drain(worker);
		answer_questions(worker);
		if (pipeline_settle(worker->pipeline, stopped_ns, URGENCY_END) &&
		    pressure_watch_has_settled(&worker->pressure_watch, stopped_ns,
					       worker->now_ns) &&
		    !pipeline_status(worker->pipeline).n_pending &&
		    (server_is_idle(&worker->server) ||
		     worker->now_ns - stopped_ns > PATIENCE_WITH_CLIENTS_NS))
			break;
	}
	int err = write_all(worker);
	if (server_is_idle(&worker->server))
		history_close(worker->writer.history);
	return err;
}

static size_t count_spare_descriptors(void)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	CLEANUP(close) int first_free_fd = memfd_create("", MFD_CLOEXEC);
	size_t n_free = MIN(limit.rlim_cur - first_free_fd, MAX_OPEN_FILES);
	return n_free - MIN(n_free / 2, RESERVED_DESCRIPTORS);
}

static struct pipeline *start_pipeline(struct worker *worker)
{
	struct shared_state *shared = worker->shared;
	const struct settings *settings = &worker->settings;
	return pipeline_new(&(struct pipeline_setup){
		.host = worker->host,
		.totals = &shared->totals,
		.control = worker->control,
		.busy_tag = &shared->busy_tags[0],
		.events = &settings->events,
		.host_id = shared->setup.host_id,
		.max_open_files = count_spare_descriptors(),
		.is_recording = settings->is_recording,
		.looks_at_waits = settings_look_at_waits(settings),
		.counts_lifetimes = settings_count_lifetimes(settings),
		.keeps_arguments = settings->keeps_arguments,
		.hears_outsiders = shared->setup.hears_outsiders,
		.settings = settings_for_pipeline(settings),
	});
}

static void await_census(struct worker *worker)
{
	drain(worker);
	int64_t deadline_ns = worker->now_ns + PATIENCE_WITH_CENSUS_NS;
	while (!pipeline_has_census(worker->pipeline) && worker->now_ns < deadline_ns) {
		usleep(1000);
		drain(worker);
	}
}

static int start(struct worker *worker, struct poller *poller)
{
	struct shared_state *shared = worker->shared;
	const struct worker_setup *setup = &shared->setup;
	worker->settings = setup->settings;
	worker->cgroup_usage_fd = setup->cgroup_usage_fd;
	/* These were in the hands of a worker that died. */
	struct totals *totals = &shared->totals;
	totals->lost[LOSS_WORKER_RESTART] +=
		totals->read - totals_kept(totals) - totals_lost(totals);
	totals->growth.lost += totals_pending_growth(totals);

	int err = ring_maps_open(setup, &worker->rings) ?: doorbells_open(&worker->doorbells, setup) ?: timers_init(&worker->timers, setup) ?: poller_open(poller, setup);
	worker->control = mmap(NULL, sizeof(*worker->control), PROT_READ | PROT_WRITE, MAP_SHARED,
			       setup->control_map_fd, 0);
	if (err < 0 || worker->control == MAP_FAILED)
		return log_error(err ?: -errno, "cannot map the rings%s",
				 err == -EPERM ? " (is RLIMIT_MEMLOCK too low?)" : "");
	if (pressure_watch_open(&worker->pressure_watch, setup, poller->notify_fd) < 0)
		return log_error(-ENOMEM, "cannot start the worker");
	err = history_writer_open(&worker->writer, shared,
				  pressure_watch_measures(&worker->pressure_watch),
				  poller->notify_fd);
	if (err < 0)
		return err;

	worker->host = jobs_new(shared, poller->notify_fd);
	worker->pipeline = worker->host ? start_pipeline(worker) : NULL;
	if (!worker->pipeline)
		return log_error(-ENOMEM, "cannot start the worker");
	heap_watch_init(&worker->heap_watch, setup);
	catch_up_init(&worker->catch_up, poller->notify_fd);
	worker->server.setup = setup;
	service_init(&worker->server.service, &worker->catch_up, worker->writer.history);
	configure(worker);
	await_census(worker);
	pipeline_start_events(worker->pipeline);
	err = timers_enable(&worker->timers, true);
	if (err < 0)
		return log_error(err, "cannot start the timers");
	count_missed_samples(worker);
	send(setup->control_fd, "", 1, MSG_NOSIGNAL);
	return 0;
}

int worker_main(int shared_fd)
{
	prctl(PR_SET_NAME, "profd-worker");
	/* Tables and answers are large and brief, and their memory should go back to the system. */
	mallopt(M_MMAP_THRESHOLD, 128 * KIB);
	mallopt(M_ARENA_MAX, 2);

	struct worker *worker = calloc(1, sizeof(*worker));
	void *shared = mmap(NULL, sizeof(*worker->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
			    shared_fd, 0);
	if (!worker || shared == MAP_FAILED) {
		log_message(WORKER_OPTION " is for profd's own use");
		_exit(EXIT_FAILURE);
	}
	worker->shared = shared;
	struct poller poller = { 0 };
	int err = sandbox_enter(&worker->shared->setup) ?: start(worker, &poller);
	if (!err) {
		run(worker, &poller);
		err = stop(worker);
	}
	/*
	 * Nothing is freed: a job may be stuck in a file system, with pointers to all of it. It
	 * would keep open these too, whose end others wait for.
	 */
	close(worker->shared->setup.listen_fd);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	_exit(err < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
