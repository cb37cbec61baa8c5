#include "profd/monitor/files/reader_spawn.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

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

/* An exec, so that it has none of our memory, and nothing that we opened for another process. */
static int execute(const int fds[N_READER_FDS - READER_SOCKET_FD], pid_t *ret_pid)
{
	const int n = N_READER_FDS - READER_SOCKET_FD;
	int spare = N_READER_FDS, err = 0;
	for (int i = 0; i < n; i++)
		spare = MAX(spare, fds[i] + 1);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	/* By way of higher numbers, since one may have the number that another is to get. */
	for (int i = 0; !err && i < n; i++)
		err = posix_spawn_file_actions_adddup2(&actions, fds[i], spare + i);
	for (int i = 0; !err && i < n; i++)
		err = posix_spawn_file_actions_adddup2(&actions, spare + i, READER_SOCKET_FD + i);
	char *arguments[] = { "profd", READER_OPTION, NULL };
	err = err ?: posix_spawn_file_actions_addclosefrom_np(&actions, N_READER_FDS)
		      ?: posix_spawn(ret_pid, "/proc/self/exe", &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -err;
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
	return execute((int[]){ readers_fd, memory_fd, maps_fd }, ret_pid) ?: TAKE_FD(workers_fd);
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
