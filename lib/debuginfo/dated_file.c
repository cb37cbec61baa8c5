#include "debuginfo/dated_file.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "debuginfo/debug_files.h"

enum {
	MAX_LINKS = 40
};

struct path_walk {
	int root_fd;
	int fd; /* of what has been reached */
	struct stat status;
	size_t depth;
	size_t n_links;
	int64_t changed_ns;
	char rest[PATH_MAX];
};

static void path_walk_release_cleanup(struct path_walk *walk)
{
	close_cleanup(&walk->fd);
}

static int move_to(struct path_walk *walk, int fd, size_t depth)
{
	if (fd < 0)
		return -errno;
	close_cleanup(&walk->fd);
	walk->fd = fd;
	walk->depth = depth;
	return fstat(fd, &walk->status) < 0 ? -errno : 0;
}

static int move_to_root(struct path_walk *walk)
{
	return move_to(walk, fcntl(walk->root_fd, F_DUPFD_CLOEXEC, 0), 0);
}

/*
 * When @directory may have got its name, or 0. A new entry in it sets both of its times, and a
 * rename only the one, along with its parent's. A parent such as /tmp changes all the time.
 */
static int64_t renamed_ns(const struct stat *directory, const struct stat *parent)
{
	int64_t own_ns = timespec_ns(directory->st_ctim), parent_ns = timespec_ns(parent->st_ctim);
	if (own_ns == timespec_ns(directory->st_mtim) ||
	    (parent->st_mode & S_ISVTX && parent_ns - own_ns > NS_PER_S))
		return 0;
	return MIN(own_ns, parent_ns);
}

static int follow_link(struct path_walk *walk, int link_fd)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link_fd, "", target, sizeof(target));
	if (length <= 0 || ++walk->n_links > MAX_LINKS)
		return length < 0 ? -errno : -ELOOP;
	if (length + strlen(walk->rest) >= sizeof(walk->rest))
		return -ENAMETOOLONG;
	memmove(walk->rest + length, walk->rest, strlen(walk->rest) + 1);
	memcpy(walk->rest, target, length);
	return target[0] == '/' ? move_to_root(walk) : 0;
}

static int step(struct path_walk *walk, const char *name)
{
	if (!*name || strcmp(name, ".") == 0)
		return 0;
	if (strcmp(name, "..") == 0)
		return walk->depth <= 1 ? move_to_root(walk)
					: move_to(walk, openat(walk->fd, name, O_PATH | O_CLOEXEC),
						  walk->depth - 1);

	CLEANUP(close) int fd = openat(walk->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	walk->changed_ns =
		MAX(walk->changed_ns, S_ISDIR(status.st_mode) ? renamed_ns(&status, &walk->status)
							      : timespec_ns(status.st_ctim));
	return S_ISLNK(status.st_mode) ? follow_link(walk, fd)
				       : move_to(walk, TAKE_FD(fd), walk->depth + 1);
}

int dated_file_open(int root_fd, const char *path, struct file_date *ret)
{
	CLEANUP(path_walk_release) struct path_walk walk = { .root_fd = root_fd, .fd = -1 };
	if (snprintf(walk.rest, sizeof(walk.rest), "%s", path) >= PATH_MAX)
		return -ENAMETOOLONG;
	char name[PATH_MAX];
	int err = move_to_root(&walk);
	while (!err && *walk.rest) {
		const char *start = walk.rest + strspn(walk.rest, "/"),
			   *end = strchrnul(start, '/');
		snprintf(name, sizeof(name), "%.*s", (int)(end - start), start);
		memmove(walk.rest, end, strlen(end) + 1);
		err = step(&walk, name);
	}
	if (err < 0)
		return err;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", walk.fd);
	*ret = (struct file_date){ walk.changed_ns, walk.status.st_dev, walk.status.st_ino };
	return open_regular("", name);
}
