#include "profd/monitor/files/engine_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <pwd.h>
#include <sys/mman.h>

#include "proc/cgroup_path.h"
#include "profd/monitor/files/process_files.h"

#define TASKS "/containerd/io.containerd.runtime.v2.task/*/@/config.json"
#define NO_MAKER ((uid_t)-1)

enum {
	MAX_ENTRIES = 16384, /* of a directory, that are looked at */
	MAX_MATCHES = 16,
	PASSWD_BYTES = 4 * KIB,
};

/* '@' stands for the container's id. One part may have a '*'. */
struct place {
	enum engine_format format;
	const char *pattern;
};

static const struct place system_places[] = {
	{ ENGINE_CONTAINERD, "/run" TASKS },
	{ ENGINE_CONTAINERD, "/run/k3s" TASKS },
	{ ENGINE_CONTAINERD, "/run/k0s" TASKS },
	{ ENGINE_CONTAINERD, "/var/snap/microk8s/common/run" TASKS },
	{ ENGINE_CRI_O, "/run/containers/storage/*-containers/@/userdata/config.json" },
	{ ENGINE_CRI_O, "/var/lib/containers/storage/*-containers/@/userdata/config.json" },
	{ ENGINE_DOCKER, "/var/lib/docker/containers/@/config.v2.json" },
	{ ENGINE_DOCKER, "/var/lib/docker/*.*/containers/@/config.v2.json" }, /* userns-remap */
	{ ENGINE_DOCKER, "/var/snap/docker/common/var-lib-docker/containers/@/config.v2.json" },
	/* It outlasts containerd's bundle, and is there wherever an engine keeps its own files. */
	{ ENGINE_KUBELET, "/var/log/containers/*-@.log" },
	{ ENGINE_PODMAN, "/var/lib/containers/storage/*-containers/containers.json" },
	{ ENGINE_PODMAN, "/var/lib/containers/storage/*-containers/volatile-containers.json" },
	{ ENGINE_PODMAN, "/run/containers/storage/*-containers/volatile-containers.json" },
	{ 0 },
};

static const struct place home_places[] = {
	{ ENGINE_ROOTLESS_DOCKER, "/.local/share/docker/containers/@/config.v2.json" },
	{ ENGINE_PODMAN, "/.local/share/containers/storage/*-containers/containers.json" },
	{ ENGINE_PODMAN, "/.local/share/containers/storage/*-containers/volatile-containers.json" },
	{ 0 },
};

struct search {
	int root_fd;
	uid_t maker;
	char id[CGROUP_LABEL_SIZE];
	engine_file_reader *read;
};

/* Takes an O_PATH descriptor, or an error. */
static bool get_status(int path_fd, struct stat *ret)
{
	CLEANUP(close) int fd = path_fd;
	return fd >= 0 && fstat(fd, ret) == 0;
}

/*
 * Who could make the container's cgroup: the first user to whom one above it was handed, or root.
 * Its own owner says nothing, since an engine may hand that to the container.
 */
static uid_t find_maker(int root_fd, const char *cgroup)
{
	struct stat status;
	bool is_hybrid = get_status(locate_in_root(root_fd, "/sys/fs/cgroup/unified", 0), &status);
	for (const char *name = cgroup + 1, *end; (end = strchr(name, '/')); name = end + 1) {
		char path[PATH_MAX], unit[CGROUP_LABEL_SIZE];
		snprintf(path, sizeof(path), "%.*s", (int)(end - name), name);
		cgroup_path_unit(path, unit);
		if (fnmatch("user@[0-9]*.service", unit, 0) == 0)
			return strtoul(unit + strlen("user@"), NULL, 10);
		snprintf(path, sizeof(path), "/sys/fs/cgroup%s%.*s", is_hybrid ? "/unified" : "",
			 (int)(end - cgroup), cgroup);
		if (!get_status(locate_in_root(root_fd, path, 0), &status))
			/* It has gone. systemd may have handed on a unit, but never a slice. */
			status.st_uid = *unit ? NO_MAKER : 0;
		if (status.st_uid)
			return status.st_uid;
	}
	return 0;
}

/* The host's own list comes first, since profd may run in a container. */
static const char *find_home(int root_fd, uid_t uid, char buffer[PASSWD_BYTES])
{
	CLEANUP(close) int fd = reopen_regular(locate_in_root(root_fd, "/etc/passwd", 0), NULL);
	CLEANUP(fclose) FILE *users = fd < 0 ? NULL : fdopen(fd, "r");
	if (users)
		TAKE_FD(fd);
	struct passwd entry, *user = NULL;
	while (users && fgetpwent_r(users, &entry, buffer, PASSWD_BYTES, &user) == 0)
		if (entry.pw_uid == uid)
			return entry.pw_dir;
	return getpwuid_r(uid, &entry, buffer, PASSWD_BYTES, &user) == 0 && user ? entry.pw_dir
										 : NULL;
}

static int open_text(const char *text)
{
	CLEANUP(close) int fd = memfd_create("name", MFD_CLOEXEC);
	return fd < 0 || pwrite(fd, text, strlen(text), 0) < 0 ? -errno : TAKE_FD(fd);
}

/* Links are followed, as storage is often moved so. It is the file's owner that counts. */
static int try_file(const struct search *search, enum engine_format format, const char *path)
{
	bool is_link = format == ENGINE_KUBELET;
	CLEANUP(close)
	int path_fd = locate_in_root(search->root_fd, path, is_link ? O_NOFOLLOW : 0);
	struct stat status;
	if (path_fd < 0 || fstat(path_fd, &status) < 0 || status.st_uid != search->maker ||
	    (!is_link && (!status.st_size || status.st_size > MAX_ENGINE_FILE_BYTES)))
		return -ENOENT;
	CLEANUP(close)
	int fd = is_link ? open_text(basename(path)) : reopen_regular(TAKE_FD(path_fd), NULL);
	return fd < 0 ? fd : search->read(format, search->id, fd);
}

static int try_matches(const struct search *search, enum engine_format format, const char *parent,
		       const char *glob, const char *rest)
{
	CLEANUP(close) int parent_fd = locate_in_root(search->root_fd, parent, O_DIRECTORY);
	CLEANUP(closedir) DIR *directory = parent_fd < 0 ? NULL : open_directory(parent_fd, ".");
	const struct dirent *entry;
	int result = -ENOENT;
	for (size_t n = 0, n_matches = 0; result < 0 && directory && n < MAX_ENTRIES &&
					  n_matches < MAX_MATCHES && (entry = readdir(directory));
	     n++) {
		char path[PATH_MAX];
		if (fnmatch(glob, entry->d_name, FNM_PERIOD) != 0)
			continue;
		n_matches++;
		if (snprintf(path, sizeof(path), "%s/%s%s%s", parent, entry->d_name,
			     rest ? "/" : "", rest ?: "") < PATH_MAX)
			result = try_file(search, format, path);
	}
	return result;
}

static int try_place(const struct search *search, const char *top, const struct place *place)
{
	char path[PATH_MAX];
	const char *mark = strchrnul(place->pattern, '@');
	if (snprintf(path, sizeof(path), "%s%.*s%s%s", top, (int)(mark - place->pattern),
		     place->pattern, *mark ? search->id : "", mark + !!*mark) >= PATH_MAX)
		return -ENOENT;
	char *rest = strchr(path + strlen(top), '*');
	if (!rest)
		return try_file(search, place->format, path);
	char *slash = memrchr(path, '/', rest - path);
	*slash = '\0';
	strsep(&rest, "/");
	return try_matches(search, place->format, path, slash + 1, rest);
}

int engine_files_search(int root_fd, const char *cgroup, engine_file_reader *read)
{
	struct search search = { .root_fd = root_fd, .read = read };
	size_t length = cgroup_path_container_top(cgroup);
	if (!length || cgroup[0] != '/' || cgroup[length])
		return -ENOENT;
	cgroup_path_container(cgroup, search.id);
	search.maker = find_maker(root_fd, cgroup);
	char buffer[PASSWD_BYTES];
	const char *top = search.maker == NO_MAKER ? NULL
			  : search.maker	   ? find_home(root_fd, search.maker, buffer)
						   : "";
	for (const struct place *place = search.maker ? home_places : system_places;
	     top && place->pattern; place++) {
		int result = try_place(&search, top, place);
		if (result >= 0)
			return result;
	}
	return -ENOENT;
}
