#include "profd/monitor/files/file_service.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "profd/monitor/capabilities.h"
#include "profd/monitor/files/elf_files.h"
#include "profd/monitor/files/jit_files.h"
#include "profd/monitor/files/namer_spawn.h"
#include "profd/monitor/files/reader_spawn.h"

struct channel {
	int fd;
	struct process_scope scope;
};

static int open_kernel_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int answer(const struct request *request, struct process_scope scope)
{
	switch (request->kind) {
	case REQUEST_PIDS:
		return list_processes(scope);
	case REQUEST_MAPS:
		return open_process_maps(request->lineage.pids[0]);
	case REQUEST_MAPPED_FILE:
		return open_mapped_file(request);
	case REQUEST_DEBUG_FILE:
		return open_debug_file(request);
	case REQUEST_VDSO:
		return copy_32_bit_vdso(request->lineage.pids[0]);
	case REQUEST_KALLSYMS:
		return open_kernel_file("/proc/kallsyms");
	case REQUEST_MODULES:
		return open_kernel_file("/proc/modules");
	case REQUEST_PERF_MAP:
		return open_perf_map(request);
	case REQUEST_JIT_DUMP:
		return open_jit_dump(request);
	case REQUEST_READER:
		return spawn_reader(request->lineage.pids[0]);
	case REQUEST_CONTAINER_NAMES:
		return open_container_names(request->path);
	default:
		return -EINVAL;
	}
}

static void *serve(void *argument)
{
	const struct channel *channel = argument;
	struct request request;
	while (TEMP_FAILURE_RETRY(recv(channel->fd, &request, sizeof(request), 0)) ==
	       sizeof(request)) {
		request.path[sizeof(request.path) - 1] = '\0';
		CLEANUP(close) int result = answer(&request, channel->scope);
		int err = reply_send(channel->fd, result);
		if (err < 0 && reply_send(channel->fd, err) < 0)
			break;
	}
	close(channel->fd);
	return NULL;
}

/* Were it held, it must keep no event alive, and no pipe from ending. */
static void close_all_but(const struct channel channels[N_CHANNELS])
{
	int last = channels->scope.cgroup_fd;
	for (size_t i = 0; i < N_CHANNELS; i++)
		last = MAX(last, channels[i].fd);
	closefrom(last + 1);
	for (int fd = 0; fd < last; fd++) {
		bool is_kept = fd == channels->scope.cgroup_fd;
		for (size_t i = 0; i < N_CHANNELS; i++)
			is_kept |= fd == channels[i].fd;
		if (!is_kept)
			close(fd);
	}
}

static _Noreturn void run_opener(struct channel channels[N_CHANNELS])
{
	prctl(PR_SET_NAME, "profd-opener");
	close_all_but(channels);
	if (capabilities_keep_for_files() < 0)
		_exit(EXIT_FAILURE);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	pthread_t threads[N_CHANNELS];
	for (size_t i = 0; i < N_CHANNELS; i++)
		if (pthread_create(&threads[i], NULL, serve, &channels[i]))
			_exit(EXIT_FAILURE);
	for (size_t i = 0; i < N_CHANNELS; i++)
		pthread_join(threads[i], NULL);
	_exit(EXIT_SUCCESS);
}

pid_t file_service_start(struct process_scope scope, int ret_channel_fds[N_CHANNELS])
{
	struct channel channels[N_CHANNELS];
	size_t n = 0;
	for (int fds[2];
	     n < N_CHANNELS && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) == 0;
	     n++) {
		channels[n] = (struct channel){ fds[0], scope };
		ret_channel_fds[n] = fds[1];
	}
	pid_t pid = n == N_CHANNELS ? fork() : -1;
	if (pid == 0)
		run_opener(channels);
	int err = pid < 0 ? -errno : 0;
	for (size_t i = 0; i < n; i++) {
		close(channels[i].fd);
		if (err)
			close(ret_channel_fds[i]);
	}
	return err ?: pid;
}
