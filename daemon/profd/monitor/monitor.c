#include "profd/monitor/monitor.h"

#include <malloc.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-event.h>

#include "base/clock.h"
#include "base/task_state.h"
#include "profd/log.h"
#include "profd/monitor/access_check.h"
#include "profd/monitor/capabilities.h"
#include "profd/monitor/kernel_check.h"
#include "profd/monitor/spawn.h"

#define CHECK_INTERVAL_NS (5 * NS_PER_S)
#define STOP_CHECK_INTERVAL_NS (200 * NS_PER_MS)
#define HANG_NS (20 * NS_PER_S) /* with no heartbeat */
#define STOP_LIMIT_NS (60 * NS_PER_S)
#define SHORT_LIFE_NS (5 * NS_PER_S) /* after one, the next start waits for the next check */

struct monitor {
	const struct options *options;
	struct settings settings;
	struct service_setup service;
	struct cgroup_scope scope;
	struct sampler *sampler;
	struct spawner spawner;
	sd_event *loop;
	sd_event_source *control_source, *check_source;
	pid_t worker; /* or 0 */
	int control_fd;
	int64_t worker_started_ns;
	int64_t worker_told_to_stop_ns;
	unsigned n_short_lives;
	bool has_been_ready;
	bool is_stopping;
};

static int on_control(sd_event_source *source, int fd, UNUSED uint32_t events, void *context)
{
	struct monitor *monitor = context;
	char byte;
	sd_event_source_set_enabled(source, SD_EVENT_OFF);
	if (recv(fd, &byte, 1, MSG_DONTWAIT) != 1 || monitor->has_been_ready)
		return 0;
	monitor->has_been_ready = true;
	sd_notify(false, "READY=1");
	const struct settings *settings = &monitor->settings;
	if (!settings->is_recording)
		log_message("sampling %s at %lu Hz",
			    settings->cgroup[0] ? settings->cgroup : "the whole machine",
			    settings->frequency_hz);
	const struct worker_setup *setup = &monitor->spawner.shared->setup;
	if (!settings->is_recording && setup->n_sampled_cpus < setup->n_cpus)
		log_message(
			"isolated CPUs are left out, %u of %u; isolated-cpus = yes takes them in",
			setup->n_cpus - setup->n_sampled_cpus, setup->n_cpus);
	return 0;
}

static void close_control(struct monitor *monitor)
{
	monitor->control_source = sd_event_source_disable_unref(monitor->control_source);
	close_cleanup(&monitor->control_fd);
	monitor->control_fd = -1;
}

static void stop_worker(struct monitor *monitor)
{
	close_control(monitor);
	sd_event_source_set_time_relative(monitor->check_source,
					  STOP_CHECK_INTERVAL_NS / NS_PER_US);
	if (!monitor->worker_told_to_stop_ns)
		monitor->worker_told_to_stop_ns = clock_ns(CLOCK_MONOTONIC);
}

static int start_worker(struct monitor *monitor)
{
	int err = sampler_open_cpus(monitor->sampler);
	if (err < 0)
		return err;
	err = spawner_start(&monitor->spawner, &monitor->worker, &monitor->control_fd);
	if (err < 0)
		return log_error(err, "cannot start the worker");
	monitor->worker_started_ns = clock_ns(CLOCK_MONOTONIC);
	monitor->worker_told_to_stop_ns = 0;
	return sd_event_add_io(monitor->loop, &monitor->control_source, monitor->control_fd,
			       EPOLLIN, on_control, monitor);
}

static int on_worker_exit(struct monitor *monitor, int status)
{
	spawner_end_opener(&monitor->spawner);
	monitor->worker = 0;
	if (monitor->control_source)
		on_control(monitor->control_source, monitor->control_fd, 0, monitor);
	close_control(monitor);
	spawner_blame_files(&monitor->spawner, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
	if (WIFSIGNALED(status))
		log_message("the worker died: %s", strsignal(WTERMSIG(status)));
	if (monitor->is_stopping || !monitor->has_been_ready)
		return sd_event_exit(monitor->loop, status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);

	bool was_short = clock_ns(CLOCK_MONOTONIC) - monitor->worker_started_ns < SHORT_LIFE_NS;
	monitor->n_short_lives = was_short ? monitor->n_short_lives + 1 : 0;
	if (monitor->n_short_lives <= STRIKES_TO_SKIP)
		start_worker(monitor);
	return 0;
}

static int on_child(UNUSED sd_event_source *source, UNUSED const struct signalfd_siginfo *signal,
		    void *context)
{
	struct monitor *monitor = context;
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == monitor->worker) {
			on_worker_exit(monitor, status);
		} else if (pid == monitor->spawner.opener) {
			monitor->spawner.opener = 0;
			/* It exits with 0 only because its worker is going. */
			if (status) {
				log_message("the opener died, so the worker starts afresh");
				stop_worker(monitor);
			}
		}
	}
	return 0;
}

/* A file system can keep a thread of a worker that has exited, and then no SIGCHLD comes. */
static void look_for_exit(struct monitor *monitor)
{
	struct task_state state = task_state_read(monitor->worker);
	if (state.letter == 'Z')
		on_worker_exit(monitor, state.wait_status);
}

static int on_stop(UNUSED sd_event_source *source, UNUSED const struct signalfd_siginfo *signal,
		   void *context)
{
	struct monitor *monitor = context;
	monitor->is_stopping = true;
	sd_notify(false, "STOPPING=1");
	stop_worker(monitor);
	return monitor->worker ? 0 : sd_event_exit(monitor->loop, EXIT_SUCCESS);
}

static void send_settings(const struct monitor *monitor)
{
	CLEANUP(close) int usage_fd = cgroup_scope_open_usage(&monitor->scope);
	message_send(monitor->control_fd, &monitor->settings, sizeof(monitor->settings), usage_fd,
		     MSG_DONTWAIT);
}

static void follow_cgroup(struct monitor *monitor)
{
	if (!cgroup_scope_follow(&monitor->scope))
		return;
	if (sampler_follow_cgroup(monitor->sampler) == 0)
		send_settings(monitor);
	else if (monitor->worker)
		stop_worker(monitor);
}

static int on_new_directory(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
			    void *context)
{
	follow_cgroup(context);
	return 0;
}

static int on_reload(UNUSED sd_event_source *source, UNUSED const struct signalfd_siginfo *signal,
		     void *context)
{
	struct monitor *monitor = context;
	struct settings fresh;
	if (monitor->settings.is_recording)
		return 0;
	if (options_load_settings(monitor->options, &fresh) < 0) {
		log_message("the reload failed, so the old settings stay");
		return 0;
	}
	settings_refuse_extras(&fresh, monitor->settings.refused_extras);
	const char *fixed = settings_update(&monitor->settings, &fresh);
	if (fixed)
		log_message("the new %s takes effect at the next restart", fixed);
	send_settings(monitor);
	log_message("reloaded the settings");
	return 0;
}

static int on_check(sd_event_source *source, UNUSED uint64_t time_us, void *context)
{
	struct monitor *monitor = context;
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC), told_ns = monitor->worker_told_to_stop_ns;
	follow_cgroup(monitor);
	if (!monitor->worker) {
		start_worker(monitor);
	} else if (told_ns ? now_ns - told_ns > STOP_LIMIT_NS
			   : now_ns - HANG_NS > monitor->spawner.shared->heartbeat_ns) {
		log_message("the worker hangs, so it is killed");
		kill(monitor->worker, SIGKILL);
		/* A file system can keep even a killed process from ending. */
		if (monitor->is_stopping)
			return sd_event_exit(monitor->loop, EXIT_FAILURE);
	} else if (!told_ns && sampler_cpus_changed(monitor->sampler)) {
		log_message("a CPU has come, gone or been isolated, so the worker starts afresh");
		stop_worker(monitor);
	} else if (told_ns) {
		look_for_exit(monitor);
	}
	bool is_waiting = monitor->worker && monitor->worker_told_to_stop_ns &&
			  now_ns - monitor->worker_told_to_stop_ns < STOP_LIMIT_NS;
	sd_event_source_set_time_relative(
		source, (is_waiting ? STOP_CHECK_INTERVAL_NS : CHECK_INTERVAL_NS) / NS_PER_US);
	return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

/* Before any thread starts, so that each inherits the blocked signals. */
static int open_loop(struct monitor *monitor)
{
	static const struct {
		int number;
		sd_event_signal_handler_t handler;
	} signals[] = { { SIGTERM, on_stop },
			{ SIGINT, on_stop },
			{ SIGHUP, on_reload },
			{ SIGCHLD, on_child } };
	int err = sd_event_new(&monitor->loop);
	for (size_t i = 0; err >= 0 && i < ARRAY_SIZE(signals); i++) {
		sigset_t set;
		sigemptyset(&set);
		sigaddset(&set, signals[i].number);
		sigprocmask(SIG_BLOCK, &set, NULL);
		signal(signals[i].number, SIG_DFL);
		err = sd_event_add_signal(monitor->loop, NULL, signals[i].number,
					  signals[i].handler, monitor);
	}
	if (err >= 0)
		err = sd_event_add_time_relative(monitor->loop, &monitor->check_source,
						 CLOCK_MONOTONIC, CHECK_INTERVAL_NS / NS_PER_US, 0,
						 on_check, monitor);
	return err < 0 ? log_error(err, "cannot set up the event loop") : 0;
}

static int set_up(struct monitor *monitor)
{
	const struct settings *settings = &monitor->settings;
	umask(0077);
	int err = open_loop(monitor) ?: kernel_check(settings->allow_unsafe_kernel)
			  ?: cgroup_scope_open(&monitor->scope, settings->cgroup)
?: access_check(settings) ?: sampler_new(&monitor->settings, &monitor->scope, &monitor->sampler)
			  ?: service_setup_open(&monitor->service, settings);
	if (err < 0)
		return err;
	/* Reading the kernel's types took megabytes that are free again. */
	malloc_trim(0);

	monitor->spawner = (struct spawner){ .settings = settings,
					     .service = &monitor->service,
					     .scope = &monitor->scope,
					     .sampler = monitor->sampler };
	err = spawner_open(&monitor->spawner)
		      ?: capabilities_keep_for_monitor(monitor->service.has_account) ?: sampler_start(monitor->sampler);
	if (!err && monitor->scope.watch_fd >= 0)
		err = sd_event_add_io(monitor->loop, NULL, monitor->scope.watch_fd, EPOLLIN,
				      on_new_directory, monitor);
	/* Only now, because the first ping starts systemd's timer, and loading BPF can be slow. */
	if (!err && !settings->is_recording)
		err = sd_event_set_watchdog(monitor->loop, true);
	return err < 0 ? log_error(err, "cannot prepare for the worker") : start_worker(monitor);
}

int monitor_main(const struct options *options)
{
	struct monitor monitor = { .options = options,
				   .service.listen_fd = -1,
				   .scope = { .fd = -1, .watch_fd = -1 },
				   .control_fd = -1 };
	if (options_load_settings(options, &monitor.settings) < 0)
		return EXIT_USAGE;
	if (monitor.settings.is_recording)
		unsetenv("NOTIFY_SOCKET");
	int status = set_up(&monitor) < 0 ? EXIT_FAILURE : sd_event_loop(monitor.loop);
	close_control(&monitor);
	sd_event_source_unref(monitor.check_source);
	sd_event_unref(monitor.loop);
	service_setup_close(&monitor.service);
	sampler_free(monitor.sampler);
	cgroup_scope_close(&monitor.scope);
	return status < 0 ? EXIT_FAILURE : status;
}
