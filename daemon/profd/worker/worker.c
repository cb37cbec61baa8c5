#include "profd/worker/worker.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "profd/kernel_clock.h"
#include "profd/log.h"
#include "profd/worker/cpu_usage.h"
#include "profd/worker/sandbox.h"
#include "profd/worker/status.h"
#include "profd/worker/waker.h"

#define MIN_BATCH_NS (1 * NS_PER_MS)
#define MAX_BATCH_NS (10 * NS_PER_MS)
#define SPELL_GAP_NS (250 * NS_PER_MS) /* with no event, after which a new spell begins */
#define UPKEEP_NS (1 * NS_PER_S)
#define IDLE_UPKEEP_NS (4 * NS_PER_S)
#define PATIENCE_NS (10 * NS_PER_S) /* of a sample that waits for a file */
#define PATIENCE_WHEN_ASKED_NS (3 * NS_PER_S)
#define PATIENCE_WITH_CLIENTS_NS (5 * NS_PER_S) /* when stopping */

static void on_sample(void *context, const struct sample_record *record, size_t size, int cpu)
{
	struct worker *worker = context;
	if (!record->cause.event && cpu != CPU_UNKNOWN)
		worker->timers.by_cpu[cpu].n_samples++;
	++*(record->cause.event ? &worker->n_others_read : &worker->n_ticks_read);
	pipeline_add_sample(&worker->pipeline, record, size, cpu);
}

static void on_note(void *context, const struct note_record *note)
{
	struct worker *worker = context;
	if (note->kind == NOTE_MEMBER)
		process_table_get(worker->pipeline.processes.table, note->id);
	else
		ledger_add_note(&worker->pipeline.ledger, note);
}

static void on_event(void *context, const struct perf_event_header *event, int64_t time_ns)
{
	struct worker *worker = context;
	worker->n_events++;
	if (worker->shared->setup.hears_outsiders &&
	    processes_is_outsiders(&worker->pipeline.processes, event))
		return;
	heap_watch_see(&worker->heap_watch, event);
	pipeline_add_event(&worker->pipeline, event, time_ns);
}

static void on_overflow(void *context)
{
	struct worker *worker = context;
	process_table_distrust(worker->pipeline.processes.table, worker->pipeline.now_ns);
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

static void drain(struct worker *worker)
{
	struct pipeline *pipeline = &worker->pipeline;
	/* Collected first, so that all the events from before they ran are seen before they finish.
	 */
	struct job *errands = errands_collect(worker->errands);
	struct unsent_counts unsent = timers_count(&worker->timers);
	pipeline->now_ns = kernel_clock_ns(CLOCK_BOOTTIME);
	struct moment now = { .wall_ns = clock_ns(CLOCK_REALTIME),
			      .monotonic_ns = clock_ns(CLOCK_MONOTONIC) };
	pipeline->wall_offset_ns = now.wall_ns - pipeline->now_ns;
	pipeline->ledger.outlet.wall_offset_ns = pipeline->wall_offset_ns;
	worker->shared->heartbeat_ns = now.monotonic_ns;

	jit_names_set_time(pipeline->jit_names, pipeline->now_ns);
	rings_drain(worker->rings, pipeline->now_ns,
		    &(struct ring_reader){ on_sample, on_event, on_overflow, worker, on_note });
	jobs_finish(errands);
	pipeline_give_up(pipeline, pipeline->now_ns - PATIENCE_NS);
	if (jit_names_advance(pipeline->jit_names))
		worker->archive.next_write_ns = now.monotonic_ns;

	ledger_advance(&pipeline->ledger, pipeline->now_ns, unsent.lost_notes);
	/* A span must not vouch for samples that would die with the worker. */
	now.kept = totals_kept(pipeline->totals) - jit_names_count_held(pipeline->jit_names);
	now.lost = totals_lost(pipeline->totals) + unsent_lost(&unsent) +
		   pipeline->totals->skipped + unsent.lost_notes +
		   pipeline->ledger.outlet.n_dropped;
	now.idle = unsent.idle;
	archive_advance(&worker->archive, &now);
}

static void answer_questions(struct worker *worker)
{
	struct pipeline *pipeline = &worker->pipeline;
	int64_t asked_ns = mailbox_question(&worker->mailbox);
	if (!asked_ns || asked_ns > pipeline->now_ns)
		return;
	bool is_late = pipeline->now_ns - asked_ns >= PATIENCE_WHEN_ASKED_NS;
	if (is_late)
		pipeline_give_up(pipeline, asked_ns);
	if (pipeline_is_behind(pipeline, asked_ns) ||
	    !jit_names_settle(pipeline->jit_names, asked_ns, is_late))
		return;
	archive_take(&worker->archive);
	worker->server.service.copy_bytes = files_count(pipeline->files).copy_bytes;
	mailbox_answer(&worker->mailbox, asked_ns, status_text(worker));
}

static void do_upkeep(struct worker *worker)
{
	int64_t now_ns = worker->pipeline.now_ns;
	process_table_expire(worker->pipeline.processes.table, now_ns);
	ledger_do_upkeep(&worker->pipeline.ledger);
	pipeline_expire(&worker->pipeline);
	struct sampler_control *control = worker->pipeline.control;
	if (files_expire(worker->pipeline.files, now_ns))
		memset(control->known_pids, 0, sizeof(control->known_pids));
	jit_names_expire(worker->pipeline.jit_names);
	count_missed_samples(worker);
	if (!worker->settings.is_recording)
		governor_update(&worker->governor,
				&(struct load_reading){ now_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID),
							worker->n_ticks_read,
							timers_count(&worker->timers).lost_ticks,
							worker->n_others_read });
	worker->pipeline.control->hit_halvings = worker->governor.hit_halvings;
	timers_set_rate(&worker->timers, worker->governor.hz, now_ns);
	timers_vary(&worker->timers, now_ns);
	if (errands_have_runaway(worker->errands)) {
		/* A thread cannot be stopped alone. The monitor blames the file, and starts us
		 * again. */
		archive_finish(&worker->archive);
		abort();
	}
}

static void configure(struct worker *worker)
{
	const struct settings *settings = &worker->settings;
	pipeline_configure(&worker->pipeline, settings);
	archive_configure(&worker->archive, settings);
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
	int64_t since_ns = MAX(spell_start_ns, files_last_new_ns(worker->pipeline.files));
	return MIN(MAX((worker->pipeline.now_ns - since_ns) / 64, MIN_BATCH_NS), MAX_BATCH_NS);
}

static void run(struct worker *worker, const struct waker *waker)
{
	int64_t spell_start_ns = 0, event_ns = 0, upkeep_ns = 0, interval_ns = UPKEEP_NS;
	uint64_t activity = 0;
	for (;;) {
		uint64_t n_events = worker->n_events;
		if (mailbox_question(&worker->mailbox))
			count_missed_samples(worker);
		drain(worker);
		int64_t now_ns = worker->pipeline.now_ns;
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
		worker->pipeline.control->wakes_for_newcomers = !is_batching;
		int64_t until_write_ns =
			worker->archive.next_write_ns - worker->archive.last.monotonic_ns;
		int64_t due_ns = MIN(upkeep_ns + interval_ns,
				     jit_names_deadline(worker->pipeline.jit_names));
		unsigned causes = waker_wait(waker, is_batching,
					     is_batching ? batch_ns(worker, spell_start_ns)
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
	struct pipeline *pipeline = &worker->pipeline;
	pipeline->control->are_events_on = false;
	int64_t stopped_ns = kernel_clock_ns(CLOCK_BOOTTIME);
	for (;; usleep(2000)) {
		drain(worker);
		answer_questions(worker);
		int64_t waited_ns = pipeline->now_ns - stopped_ns;
		if (!pipeline->waiting &&
		    jit_names_settle(pipeline->jit_names, stopped_ns,
				     waited_ns > PATIENCE_WHEN_ASKED_NS) &&
		    (server_is_idle(&worker->server) || waited_ns > PATIENCE_WITH_CLIENTS_NS))
			break;
	}
	int err = archive_finish(&worker->archive);
	if (server_is_idle(&worker->server))
		history_close(worker->archive.history);
	return err;
}

static int start(struct worker *worker, struct waker *waker)
{
	struct shared_state *shared = worker->shared;
	const struct worker_setup *setup = &shared->setup;
	worker->settings = setup->settings;
	worker->cgroup_usage_fd = setup->cgroup_usage_fd;
	/* These were in the hands of a worker that died. */
	struct totals *totals = &shared->totals;
	totals->lost[LOSS_WORKER_RESTART] +=
		totals->read - totals_kept(totals) - totals_lost(totals);

	int err = rings_open(setup, &worker->rings) ?: timers_init(&worker->timers, setup) ?: waker_open(waker, setup);
	struct sampler_control *control = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE,
					       MAP_SHARED, setup->control_map_fd, 0);
	if (err < 0 || control == MAP_FAILED)
		return log_error(err ?: -errno, "cannot map the rings%s",
				 err == -EPERM ? " (is RLIMIT_MEMLOCK too low?)" : "");
	err = archive_open(&worker->archive, shared, waker->notify_fd);
	if (err < 0)
		return err;

	worker->errands = errands_new(shared, waker->notify_fd);
	err = worker->errands ? pipeline_init(&worker->pipeline, shared, control, worker->errands,
					      &worker->archive.live)
			      : -ENOMEM;
	if (err < 0)
		return log_error(err, "cannot start the worker");
	heap_watch_init(&worker->heap_watch, setup);
	mailbox_init(&worker->mailbox, waker->notify_fd);
	worker->server.setup = setup;
	service_init(&worker->server.service, &worker->mailbox, worker->archive.history);
	configure(worker);
	drain(worker);
	waits_start(&worker->pipeline.ledger.waits, worker->pipeline.now_ns);
	control->are_events_on = true;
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
	struct waker waker = { 0 };
	int err = sandbox_enter(&worker->shared->setup) ?: start(worker, &waker);
	if (!err) {
		run(worker, &waker);
		err = stop(worker);
	}
	/*
	 * Nothing is freed: an errand may be stuck in a file system, with pointers to all of it. It
	 * would keep open these too, whose end others wait for.
	 */
	close(worker->shared->setup.listen_fd);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	_exit(err < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
