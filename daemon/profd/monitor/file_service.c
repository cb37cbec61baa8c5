#include "profd/monitor/file_service.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>

#include "profd/monitor/capabilities.h"
#include "profd/monitor/elf_files.h"
#include "profd/monitor/jit_files.h"
#include "profd/monitor/process_files.h"

enum {
	/* A thread that a file system has stalled outlives its worker. */
	MAX_THREADS = 16 * N_CHANNELS
};

struct channel {
	int fd;
	int cgroup_fd;
};

static atomic_uint n_threads;

static int open_kernel_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int answer(const struct request *request, int cgroup_fd)
{
	switch (request->kind) {
	case REQUEST_PIDS:
		return list_processes(cgroup_fd);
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
	default:
		return -EINVAL;
	}
}

static void *serve(void *argument)
{
	CLEANUP(free) struct channel *channel = argument;
	struct request request;
	bool is_confined = capabilities_keep_for_files() == 0;
	while (is_confined && TEMP_FAILURE_RETRY(recv(channel->fd, &request, sizeof(request), 0)) ==
				      sizeof(request)) {
		request.path[sizeof(request.path) - 1] = '\0';
		CLEANUP(close) int result = answer(&request, channel->cgroup_fd);
		int err = reply_send(channel->fd, result);
		if (err < 0 && reply_send(channel->fd, err) < 0)
			break;
	}
	close(channel->fd);
	n_threads--;
	return NULL;
}

int file_service_start(int cgroup_fd)
{
	CLEANUP(free) struct channel *channel = malloc(sizeof(*channel));
	int fds[2];
	if (!channel || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
		return -errno;
	*channel = (struct channel){ fds[0], cgroup_fd };
	pthread_t thread;
	int err = ++n_threads > MAX_THREADS ? -EAGAIN
					    : -pthread_create(&thread, NULL, serve, channel);
	if (err < 0) {
		n_threads--;
		close(fds[0]);
		close(fds[1]);
		return err;
	}
	pthread_detach(thread);
	TAKE(channel);
	return fds[1];
}
