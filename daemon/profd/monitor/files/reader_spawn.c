#include "profd/monitor/files/reader_spawn.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "profd/monitor/files/execute.h"
#include "profd/monitor/files/process_files.h"
#include "profd/reader/reader.h"

#define WAITER_STACK_BYTES (256 * KIB)

static atomic_uint n_readers;

static void *await_end(void *pid)
{
	TEMP_FAILURE_RETRY(waitpid((pid_t)(intptr_t)pid, NULL, 0));
	n_readers--;
	return NULL;
}

static int start_waiter(pid_t pid)
{
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, WAITER_STACK_BYTES);
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	int err = -pthread_create(&thread, &attributes, await_end, (void *)(intptr_t)pid);
	pthread_attr_destroy(&attributes);
	return err;
}

static int start(uint32_t target, pid_t *ret_pid)
{
	CLEANUP(close) int process_fd = open_process(target);
	if (process_fd < 0)
		return process_fd;
	CLEANUP(close) int memory_fd = openat(process_fd, "mem", O_RDONLY | O_CLOEXEC);
	CLEANUP(close)
	int maps_fd = memory_fd < 0 ? -1 : openat(process_fd, "maps", O_RDONLY | O_CLOEXEC);
	int ends[2];
	if (maps_fd < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	CLEANUP(close) int workers_fd = ends[0];
	CLEANUP(close) int readers_fd = ends[1];
	int err = execute_self((char *[]){ "profd", READER_OPTION, NULL },
			       (int[]){ readers_fd, memory_fd, maps_fd },
			       N_READER_FDS - READER_SOCKET_FD, ret_pid);
	return err ?: TAKE_FD(workers_fd);
}

int spawn_reader(uint32_t pid)
{
	pid_t reader = 0;
	int fd = n_readers++ < MAX_READER_PROCESSES ? start(pid, &reader) : -EAGAIN;
	if (fd < 0) {
		n_readers--;
		return fd;
	}
	int err = start_waiter(reader);
	if (err < 0) {
		close(fd);
		await_end((void *)(intptr_t)reader); // NOLINT(performance-no-int-to-ptr)
	}
	return err ?: fd;
}
