#include "profd/monitor/files/namer_spawn.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "profd/monitor/files/engine_files.h"
#include "profd/monitor/files/execute.h"
#include "profd/monitor/files/process_files.h"
#include "profd/reader/namer.h"

static int run_namer(enum engine_format format, const char *id, int fd)
{
	CLEANUP(close) int names_fd = memfd_create("names", MFD_CLOEXEC);
	if (names_fd < 0)
		return -errno;
	char number[16];
	snprintf(number, sizeof(number), "%d", format);
	pid_t pid;
	int status = -1;
	int err = execute_self((char *[]){ "profd", NAMER_OPTION, number, (char *)id, NULL },
			       (int[]){ fd, names_fd }, N_NAMER_FDS - NAMER_FILE_FD, &pid);
	if (err < 0)
		return err;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status ? -ENOENT : TAKE_FD(names_fd);
}

int open_container_names(const char *cgroup)
{
	/* The host's root is pid 1's, even if profd runs in a container. */
	CLEANUP(close) int host_fd = open("/proc/1/root", O_PATH | O_CLOEXEC);
	int fd = host_fd < 0 ? -ENOENT : engine_files_search(host_fd, cgroup, run_namer);
	if (fd >= 0)
		return fd;
	/* An engine's files may be mounted in their usual place for profd alone. */
	CLEANUP(close) int own_fd = open("/", O_PATH | O_CLOEXEC);
	return own_fd < 0 ? -errno : engine_files_search(own_fd, cgroup, run_namer);
}
