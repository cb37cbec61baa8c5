#include "profd/monitor/files/jit_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "profd/monitor/files/process_files.h"

/* Its /tmp is that of a process that has gone only if they numbered processes alike. */
static int open_nearest_root(const struct request *request)
{
	for (size_t i = 0; i <= N_LINEAGE; i++) {
		struct stat namespace;
		CLEANUP(close) int root_fd = open_lineage_root(&request->lineage, i, &namespace);
		if (root_fd >= 0)
			return namespace.st_ino == request->pid_namespace ? TAKE_FD(root_fd)
									  : -ESRCH;
	}
	return -ESRCH;
}

/* Anyone may plant a link in /tmp, so the name must be the file's only one. */
static int open_named(const struct request *request, const char *path,
		      const struct file_identity *identity)
{
	CLEANUP(close) int root_fd = open_nearest_root(request);
	if (root_fd < 0)
		return root_fd;
	CLEANUP(close)
	int fd = reopen_regular(locate_in_root(root_fd, path, O_NOFOLLOW), identity);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return fd < 0 ? fd : -errno;
	return status.st_nlink == 1 && (identity || status.st_uid == request->uid) ? TAKE_FD(fd)
										   : -EPERM;
}

int open_perf_map(const struct request *request)
{
	char path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", request->own_pid);
	return open_named(request, path, NULL);
}

/* The name is the kernel's own for what was opened, so the worker can ask for no other file. */
static int open_mapped_dump(const struct request *request)
{
	char link[64], path[PATH_MAX] = "";
	snprintf(link, sizeof(link), "map_files/%lx-%lx", request->start, request->end);
	CLEANUP(close) int process_fd = open_process(request->lineage.pids[0]);
	CLEANUP(close) int fd = process_fd < 0 ? -1 : openat(process_fd, link, O_PATH | O_CLOEXEC);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fd < 0 || readlink(link, path, sizeof(path) - 1) < 0 || !path_is_jit_dump(path))
		return -ENOENT;
	return reopen_regular(TAKE_FD(fd), &request->identity);
}

int open_jit_dump(const struct request *request)
{
	if (!path_is_jit_dump(request->path))
		return -EINVAL;
	int fd = open_mapped_dump(request);
	return fd >= 0 ? fd : open_named(request, request->path, &request->identity);
}
