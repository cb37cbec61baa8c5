#include "profd/monitor/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file_view.h"
#include "profd/kernel_clock.h"
#include "profd/monitor/files/file_service.h"
#include "profd/monitor/files/process_files.h"

#define OPENER_EXIT_NS (500 * NS_PER_MS)

int spawner_open(struct spawner *spawner)
{
	spawner->started_ns = kernel_clock_ns(CLOCK_BOOTTIME);
	spawner->shared_fd = memfd_create("profd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	/* A worker that shortened it would end us with SIGBUS. */
	if (spawner->shared_fd < 0 ||
	    ftruncate(spawner->shared_fd, sizeof(struct shared_state)) < 0 ||
	    fcntl(spawner->shared_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return -errno;
	spawner->shared = mmap(NULL, sizeof(struct shared_state), PROT_READ | PROT_WRITE,
			       MAP_SHARED, spawner->shared_fd, 0);
	return spawner->shared == MAP_FAILED ? -errno : 0;
}

static void describe(const struct spawner *spawner, struct worker_setup *setup)
{
	const struct service_setup *service = spawner->service;
	setup->settings = *spawner->settings;
	setup->has_account = service->has_account;
	setup->uid = service->uid;
	setup->gid = service->gid;
	setup->reader_gid = service->reader_gid;
	setup->owner_uid = geteuid();
	setup->host_id = host_id();
	setup->started_ns = spawner->started_ns;
	setup->n_restarts = spawner->n_spawned;
	setup->listen_fd = service->listen_fd;
	sampler_describe(spawner->sampler, setup);
}

/* A descriptor that is duplicated onto itself survives the exec. */
static int pass(posix_spawn_file_actions_t *actions, const int *fds, size_t n)
{
	int err = 0;
	for (size_t i = 0; i < n && !err; i++)
		err = fds[i] < 0 ? 0 : -posix_spawn_file_actions_adddup2(actions, fds[i], fds[i]);
	return err;
}

/* An exec, and not a bare fork, so that the worker inherits none of our memory or threads. */
static int execute(const struct spawner *spawner, const struct worker_setup *setup, pid_t *ret_pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	const int fds[] = { spawner->shared_fd,	    setup->control_fd,	   setup->listen_fd,
			    setup->cpus_map_fd,	    setup->control_map_fd, setup->scan_ring_fd,
			    setup->cgroup_usage_fd, setup->census_fd };
	int err = pass(&actions, fds, ARRAY_SIZE(fds))
			  ?: pass(&actions, setup->channel_fds, N_CHANNELS);
	for (const struct cpu_descriptors *cpu = setup->cpus;
	     !err && cpu < setup->cpus + setup->n_cpus; cpu++)
		err = pass(&actions, cpu->timer_fds, N_CPU_TIMERS)
			      ?: pass(&actions, cpu->side_band_fds, N_SIDE_RINGS) ?: pass(&actions, &cpu->ring_fd, 1);

	char shared_fd[16];
	snprintf(shared_fd, sizeof(shared_fd), "%d", spawner->shared_fd);
	char *arguments[] = { "profd", WORKER_OPTION, shared_fd, NULL };
	err = err ?: -posix_spawn(ret_pid, "/proc/self/exe", &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return err;
}

int spawner_start(struct spawner *spawner, pid_t *ret_pid, int *ret_control_fd)
{
	/* A copy of our own, because a worker can write to the shared one. */
	CLEANUP(free) struct worker_setup *setup = calloc(1, sizeof(*setup));
	int control[2];
	if (!setup || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) < 0)
		return -errno;
	describe(spawner, setup);
	setup->control_fd = control[1];
	CLEANUP(close) int usage_fd = cgroup_scope_open_usage(spawner->scope);
	setup->cgroup_usage_fd = usage_fd;
	memcpy(setup->cgroup_directory, spawner->scope->path, sizeof(setup->cgroup_directory));
	struct process_scope scope = sampler_scope(spawner->sampler);
	if (scope.cgroup_fd < 0 && !scope.family)
		take_first_process_as_last_root();
	pid_t opener = file_service_start(scope, setup->channel_fds);
	int err = MIN(opener, 0);
	setup->opener_pid = opener;
	CLEANUP(close) int census_fd = sampler_open_census(spawner->sampler);
	setup->census_fd = census_fd;

	memcpy(&spawner->shared->setup, setup, offsetof(struct worker_setup, cpus[setup->n_cpus]));
	spawner->shared->heartbeat_ns = clock_ns(CLOCK_MONOTONIC);
	err = err ?: execute(spawner, setup, ret_pid);
	for (size_t i = 0; opener > 0 && i < N_CHANNELS; i++)
		close(setup->channel_fds[i]);
	close(control[1]);
	if (err < 0) {
		close(control[0]);
		return err;
	}
	spawner->opener = opener;
	spawner->n_spawned++;
	*ret_control_fd = control[0];
	return 0;
}

void spawner_end_opener(struct spawner *spawner)
{
	if (!spawner->opener)
		return;
	kill(spawner->opener, SIGKILL);
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + OPENER_EXIT_NS;
	while (waitpid(spawner->opener, NULL, WNOHANG) == 0 &&
	       clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		usleep(1000);
	spawner->opener = 0;
}

static void blame(struct suspect suspects[MAX_SUSPECTS], uint64_t tag, uint32_t strikes)
{
	size_t index = 0;
	while (index < MAX_SUSPECTS - 1 && suspects[index].tag != tag)
		index++;
	strikes += suspects[index].tag == tag ? suspects[index].strikes : 0;
	memmove(suspects + 1, suspects, index * sizeof(*suspects));
	suspects[0] = (struct suspect){ tag, strikes };
}

void spawner_blame_files(struct spawner *spawner, int signal)
{
	struct shared_state *shared = spawner->shared;
	size_t n_busy = 0;
	for (size_t i = 0; i < N_BUSY_TAGS; i++)
		n_busy += shared->busy_tags[i] != 0;
	/*
	 * SIGKILL may be an operator's, or the kernel's for another's use of memory. Of several
	 * files all but one are innocent, and without libc no stack would be whole.
	 */
	uint32_t strikes = signal == SIGKILL || n_busy > 1 ? 1 : STRIKES_TO_SKIP;
	for (size_t i = 0; i < N_BUSY_TAGS; i++) {
		if (shared->busy_tags[i] && signal)
			blame(shared->suspects, shared->busy_tags[i], strikes);
		shared->busy_tags[i] = 0;
	}
}
