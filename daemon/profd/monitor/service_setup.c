#include "profd/monitor/service_setup.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include "profd/log.h"
#include "store/history.h"

#define ACCOUNT "profd"

static const struct passwd *find_user(const struct settings *settings)
{
	return geteuid() == 0 && !settings->is_recording ? getpwnam(ACCOUNT) : NULL;
}

bool service_setup_has_account(const struct settings *settings)
{
	return find_user(settings);
}

static void find_account(struct service_setup *service, const struct settings *settings)
{
	if (settings->is_recording)
		return;
	const struct group *group = getgrnam(ACCOUNT);
	if (group)
		service->reader_gid = group->gr_gid;
	const struct passwd *user = find_user(settings);
	if (user) {
		service->has_account = true;
		service->uid = user->pw_uid;
		service->gid = user->pw_gid;
	}
}

/* Whatever the umask, for others have to reach the socket. */
static int make_directory(const char *path, mode_t mode)
{
	if (mkdir(path, mode) < 0)
		return errno == EEXIST ? 0 : -errno;
	return chmod(path, mode) < 0 ? -errno : 0;
}

static int make_directories(const char *path, mode_t mode)
{
	int err = make_directory(path, mode);
	if (err != -ENOENT)
		return err;
	char *parent = dirname(strdupa(path));
	err = strcmp(parent, path) == 0 ? -ENOENT : make_directories(parent, 0755);
	return err ?: make_directory(path, mode);
}

/* systemd gives the directory back to root at each start. A link planted in it is not followed. */
static int hand_over_history(const struct service_setup *service, const char *path)
{
	DIR *directory = opendir(path);
	if (!directory)
		return -errno;
	size_t n_strangers = 0;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (strncmp(entry->d_name, HISTORY_FILE, strlen(HISTORY_FILE)) != 0) {
			n_strangers += entry->d_name[0] != '.' && entry->d_type != DT_SOCK &&
				       strcmp(entry->d_name, "lost+found") != 0;
			continue;
		}
		CLEANUP(close)
		int fd = openat(dirfd(directory), entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;
		if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
		    fchownat(fd, "", service->uid, service->gid, AT_EMPTY_PATH) < 0)
			log_error(-errno, "cannot give %s/%s to the user " ACCOUNT, path,
				  entry->d_name);
	}
	/* A directory that has other uses, such as /tmp or a home, stays its owner's. */
	struct stat status;
	int err = fstat(dirfd(directory), &status) < 0 ||
				  (!n_strangers && !(status.st_mode & S_IWOTH) &&
				   fchown(dirfd(directory), service->uid, service->gid) < 0)
			  ? -errno
			  : 0;
	closedir(directory);
	return err;
}

static int prepare_state_directory(const struct service_setup *service, const char *path)
{
	int err = make_directories(path, 0700);
	if (!err && service->has_account)
		err = hand_over_history(service, path);
	return err < 0 ? log_error(err, "cannot prepare the state directory %s", path) : 0;
}

/* A socket that nobody answers was left by a daemon that died. */
static int remove_stale_socket(const struct sockaddr_un *address)
{
	struct stat status;
	if (lstat(address->sun_path, &status) < 0 || !S_ISSOCK(status.st_mode))
		return 0;
	CLEANUP(close) int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (connect(probe, (const void *)address, sizeof(*address)) == 0 || errno == EAGAIN) {
		log_message("another profd already listens on %s; stop it, or pass --socket",
			    address->sun_path);
		return -EADDRINUSE;
	}
	unlink(address->sun_path);
	return 0;
}

static int listen_on(struct service_setup *service, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	if (strlen(path) >= sizeof(address.sun_path)) {
		log_message("the socket's path is longer than %zu bytes: %s",
			    sizeof(address.sun_path) - 1, path);
		return -ENAMETOOLONG;
	}
	memcpy(address.sun_path, path, strlen(path));
	int err = remove_stale_socket(&address);
	if (err < 0)
		return err;

	err = make_directories(dirname(strdupa(path)), 0755);
	service->listen_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	/* Anyone may connect: the peer's credentials decide what it sees. */
	mode_t old_mask = umask(0111);
	if (!err && (bind(service->listen_fd, (const void *)&address, sizeof(address)) < 0 ||
		     listen(service->listen_fd, SOMAXCONN) < 0))
		err = -errno;
	umask(old_mask);
	if (err < 0)
		return log_error(err, "cannot listen on %s%s", path,
				 err == -EACCES ? " (run as root, or pass --socket)" : "");
	service->own_socket = path;
	return 0;
}

static void raise_limits(void)
{
	/* The worker keeps each mapped file open, and locks a ring of events for each CPU. */
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	const int resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		struct rlimit limit;
		if (setrlimit(resources[i], &unlimited) < 0 && getrlimit(resources[i], &limit) == 0)
			setrlimit(resources[i], &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	}
	/* A core would hold other processes' stacks. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
}

int service_setup_open(struct service_setup *service, const struct settings *settings)
{
	*service = (struct service_setup){ .reader_gid = (gid_t)-1, .listen_fd = -1 };
	raise_limits();
	find_account(service, settings);
	if (!settings->is_recording && sd_listen_fds(true) > 0)
		service->listen_fd = SD_LISTEN_FDS_START;
	return (service->listen_fd < 0 ? listen_on(service, settings->socket) : 0)
		       ?: prepare_state_directory(service, settings->state_directory);
}

void service_setup_close(struct service_setup *service)
{
	if (service->own_socket)
		unlink(service->own_socket);
	close_cleanup(&service->listen_fd);
}
