#include "profd/monitor/files/public_path.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "base/macro.h"

enum {
	MAX_LINKS = 40,
	MAX_DEPTH = 128,
	MAX_ACL_ENTRIES = 512,
};

/* The owner can give itself any right, so its own entry does not count. */
static bool acl_grants_all(int fd, unsigned right)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[MAX_ACL_ENTRIES];
	} acl;
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ssize_t size = getxattr(path, "system.posix_acl_access", &acl, sizeof(acl));
	if (size < (ssize_t)sizeof(acl.header))
		return size < 0 && (errno == ENODATA || errno == EOPNOTSUPP);
	for (size_t i = 0; i < (size - sizeof(acl.header)) / sizeof(*acl.entries); i++)
		if (acl.entries[i].e_tag != ACL_USER_OBJ && !(acl.entries[i].e_perm & right))
			return false;
	return true;
}

static bool is_public(int fd, const struct stat *status)
{
	bool is_directory = S_ISDIR(status->st_mode);
	mode_t needed = is_directory ? S_IXGRP | S_IXOTH : S_IRGRP | S_IROTH;
	return (status->st_mode & needed) == needed &&
	       acl_grants_all(fd, is_directory ? ACL_EXECUTE : ACL_READ);
}

/* The directories are held, so that none can be exchanged once it has been examined. */
struct walk {
	int fds[MAX_DEPTH]; /* the first is the root, which is borrowed */
	size_t depth;
	unsigned n_links;
	char rest[PATH_MAX];
};

static void climb_to(struct walk *walk, size_t depth)
{
	while (walk->depth > depth)
		close(walk->fds[walk->depth--]);
}

static void walk_cleanup(struct walk *walk)
{
	climb_to(walk, 0);
}

/* A link of /proc leads elsewhere than its text says. */
static int follow_link(struct walk *walk, int fd, const char *after)
{
	struct statfs file_system;
	if (++walk->n_links > MAX_LINKS || fstatfs(fd, &file_system) < 0 ||
	    file_system.f_type == PROC_SUPER_MAGIC)
		return -ELOOP;
	char target[PATH_MAX];
	ssize_t length = readlinkat(fd, "", target, sizeof(target));
	if (length <= 0)
		return -ENOENT;
	if (length + strlen(after) + 1 >= sizeof(target))
		return -ENAMETOOLONG;
	snprintf(target + length, sizeof(target) - length, "/%s", after);
	memcpy(walk->rest, target, strlen(target) + 1);
	if (target[0] == '/')
		climb_to(walk, 0);
	return 0;
}

/* Returns 1 if @name was a link, which has begun the rest of the path anew. */
static int step(struct walk *walk, const char *name, const char *after)
{
	if (strcmp(name, "..") == 0)
		climb_to(walk, walk->depth - !!walk->depth);
	if (!name[0] || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return 0;
	CLEANUP(close)
	int fd = openat(walk->fds[walk->depth], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (S_ISLNK(status.st_mode))
		return follow_link(walk, fd, after) ?: 1;
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		return -ENOEXEC;
	if (!is_public(fd, &status))
		return -EACCES;
	if (walk->depth + 1 == MAX_DEPTH)
		return -ENAMETOOLONG;
	walk->fds[++walk->depth] = TAKE_FD(fd);
	return 0;
}

int locate_public(int root_fd, const char *path)
{
	struct stat status;
	if (fstat(root_fd, &status) < 0 || !is_public(root_fd, &status))
		return -EACCES;
	CLEANUP(walk) struct walk walk = { .fds = { root_fd } };
	snprintf(walk.rest, sizeof(walk.rest), "%s", path);
	for (char *rest = walk.rest, *name; (name = strsep(&rest, "/"));) {
		int result = step(&walk, name, rest ?: "");
		if (result < 0)
			return result;
		if (result)
			rest = walk.rest;
	}
	return walk.depth ? walk.fds[walk.depth--] : -ENOEXEC;
}
