#include "profd/monitor/cgroup_scope.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "profd/log.h"

static bool is_cgroup(const struct statfs *file_system)
{
	return file_system->f_type == CGROUP2_SUPER_MAGIC;
}

/* Returns a descriptor, -EMEDIUMTYPE for any other directory, or a negative errno. */
static int open_cgroup(const char *path, uint64_t *ret_id)
{
	struct statfs file_system;
	struct stat status;
	CLEANUP(close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fstatfs(fd, &file_system) < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (!is_cgroup(&file_system))
		return -EMEDIUMTYPE;
	*ret_id = status.st_ino;
	return TAKE_FD(fd);
}

/* From the root down, so that a directory that is made meanwhile is either watched or reported. */
static void watch_ancestors(const struct cgroup_scope *scope)
{
	for (const char *end = scope->path; (end = strchr(end + 1, '/'));) {
		char ancestor[PATH_MAX];
		snprintf(ancestor, sizeof(ancestor), "%.*s", (int)(end - scope->path), scope->path);
		struct statfs file_system;
		if (statfs(ancestor, &file_system) == 0 && is_cgroup(&file_system))
			inotify_add_watch(scope->watch_fd, ancestor, IN_CREATE | IN_ONLYDIR);
	}
}

int cgroup_scope_open(struct cgroup_scope *scope, const char *path)
{
	*scope = (struct cgroup_scope){ .fd = -1, .watch_fd = -1 };
	if (!*path)
		return 0;
	int fd = realpath(path, scope->path) ? open_cgroup(scope->path, &scope->id) : -errno;
	if (fd == -EMEDIUMTYPE) {
		log_message(
			"%s is not a cgroup v2 directory; 'findmnt -t cgroup2' shows where those are",
			path);
		return -EINVAL;
	}
	if (fd < 0)
		return log_error(fd, "cannot open the cgroup %s", path);
	scope->fd = fd;
	/* Without it, the monitor's regular check finds a new cgroup. */
	scope->watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	cgroup_scope_follow(scope);
	return 0;
}

void cgroup_scope_close(struct cgroup_scope *scope)
{
	close_cleanup(&scope->fd);
	close_cleanup(&scope->watch_fd);
}

bool cgroup_scope_follow(struct cgroup_scope *scope)
{
	if (scope->fd < 0)
		return false;
	for (char events[4 * KIB]; read(scope->watch_fd, events, sizeof(events)) > 0;)
		;
	watch_ancestors(scope);
	uint64_t id = 0;
	CLEANUP(close) int fd = open_cgroup(scope->path, &id);
	if (fd < 0 || id == scope->id || dup3(fd, scope->fd, O_CLOEXEC) < 0)
		return false;
	scope->id = id;
	return true;
}

int cgroup_scope_open_usage(const struct cgroup_scope *scope)
{
	return scope->fd < 0 ? -1 : openat(scope->fd, "cpu.stat", O_RDONLY | O_CLOEXEC);
}
