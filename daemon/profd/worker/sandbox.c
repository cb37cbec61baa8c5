#include "profd/worker/sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "pressure/mounts.h"
#include "profd/log.h"

#define ALL_RIGHTS (2 * LANDLOCK_ACCESS_FS_MAKE_SYM - 1) /* that Landlock's first version has */
#define READ_RIGHTS (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define HISTORY_RIGHTS                                                               \
	(READ_RIGHTS | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | \
	 LANDLOCK_ACCESS_FS_REMOVE_FILE)

/*
 * Nothing here makes a socket, starts a program, signals another process or reads its memory. Nor
 * does any change a file's mode or owner, which a descriptor that is open for reading would allow.
 */
static const char allowed_calls[] =
	/* Asking how it is confined */
	"capget "
	/* Memory and threads */
	"brk mmap munmap mremap mprotect madvise futex set_robust_list rseq exit exit_group "
	"sched_yield sched_getaffinity rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack "
	"restart_syscall getrandom sysinfo getpid getppid gettid getuid geteuid "
	/* Time and waiting */
	"clock_gettime clock_getres gettimeofday time clock_nanosleep nanosleep epoll_create1 "
	"epoll_ctl epoll_wait epoll_pwait poll ppoll eventfd2 signalfd4 pidfd_open "
	/* Descriptors, and the sockets that it was given */
	"read readv pread64 preadv2 write writev pwrite64 lseek close memfd_create accept4 "
	"sendto sendmsg recvfrom recvmsg getsockopt shutdown "
	/* The history */
	"stat lstat fstat newfstatat statx fstatfs statfs access faccessat faccessat2 readlink "
	"readlinkat getcwd getdents64 unlink unlinkat rename renameat renameat2 fsync fdatasync "
	"ftruncate fallocate flock";

static int allow_with_argument(scmp_filter_ctx filter, int call, unsigned index, uint64_t mask,
			       uint64_t value)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
				SCMP_CMP(index, SCMP_CMP_MASKED_EQ, mask, value));
}

/* Any other call seems not to exist, which makes libc use an older one, as for clone3. */
static int filter_system_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	if (!filter)
		return -ENOMEM;
	int err = 0;
	for (char *rest = strdupa(allowed_calls), *name; !err && (name = strsep(&rest, " "));)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name),
				       0);
	const uint32_t timer_requests[] = { PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE,
					    PERF_EVENT_IOC_PERIOD };
	for (size_t i = 0; !err && i < ARRAY_SIZE(timer_requests); i++)
		err = allow_with_argument(filter, SCMP_SYS(ioctl), 1, UINT32_MAX,
					  timer_requests[i]);
	/* Not F_SETOWN, which has signals sent, nor F_SETLEASE, which holds up others' opens. */
	const uint32_t commands[] = { F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL,
				      F_SETFL,	       F_GETLK, F_SETLK };
	for (size_t i = 0; !err && i < ARRAY_SIZE(commands); i++)
		err = allow_with_argument(filter, SCMP_SYS(fcntl), 1, UINT32_MAX, commands[i]);
	/* Landlock would let a file that may only be read be emptied. */
	err = err ?: allow_with_argument(filter, SCMP_SYS(openat), 2, O_TRUNC, 0)
		      ?: allow_with_argument(filter, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD)
		      ?: allow_with_argument(filter, SCMP_SYS(tgkill), 0, UINT32_MAX, getpid())
		      ?: allow_with_argument(filter, SCMP_SYS(prlimit64), 2, UINT64_MAX, 0)
		      ?: seccomp_load(filter);
	seccomp_release(filter);
	return err;
}

/* A path that cannot be opened is left for its user to report. */
static int allow_path(int ruleset_fd, const char *path, uint64_t rights)
{
	int type = rights & LANDLOCK_ACCESS_FS_READ_DIR ? O_DIRECTORY : 0;
	CLEANUP(close) int fd = open(path, O_PATH | O_CLOEXEC | type);
	struct landlock_path_beneath_attr rule = { .allowed_access = rights, .parent_fd = fd };
	if (fd >= 0 &&
	    syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
		return -errno;
	return 0;
}

/* The whole mounts, because a rule on the cgroup in scope would not hold once it is made again. */
static int allow_cgroups(int ruleset_fd, const struct worker_setup *setup)
{
	if (setup->settings.is_recording)
		return 0;
	struct cgroup_mounts mounts;
	cgroup_mounts_find("/proc", setup->cgroup_directory, &mounts);
	int err = 0;
	for (size_t i = 0; !err && i < N_HIERARCHIES; i++)
		err = allow_path(ruleset_fd, mounts.of[i].directory, READ_RIGHTS);
	return err;
}

/* Why Landlock could not be had, or NULL. Like the confinement, it is the whole process's. */
static const char *landlock_absence;

static const char *explain_landlock_error(int error)
{
	switch (error) {
	case ENOSYS:
		return "not-built";
	case EOPNOTSUPP:
		return "not-enabled";
	case EPERM:
	case EACCES:
		return "denied";
	default:
		return NULL;
	}
}

/* With no account the worker is root's, and would own most of the machine's files. */
static int restrict_files(const struct worker_setup *setup)
{
	const struct landlock_ruleset_attr rules = { .handled_access_fs = ALL_RIGHTS };
	CLEANUP(close) int fd = (int)syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);
	if (fd < 0)
		return -errno;
	int err = allow_path(fd, setup->settings.state_directory, HISTORY_RIGHTS) ?: allow_cgroups(fd, setup)
			  ?: allow_path(fd, "/proc", READ_RIGHTS)
			  ?: allow_path(fd, "/dev/urandom", LANDLOCK_ACCESS_FS_READ_FILE);
	if (err < 0)
		return err;
	return syscall(SYS_landlock_restrict_self, fd, 0) < 0 ? -errno : 0;
}

static int drop_privileges(const struct worker_setup *setup)
{
	if (setup->has_account &&
	    (cap_setgroups(setup->gid, 0, NULL) < 0 || cap_setuid(setup->uid) < 0))
		return -errno;
	/* This locks the door behind it, but needs CAP_SETPCAP, which only root is sure to have. */
	cap_set_mode(CAP_MODE_NOPRIV);
	cap_t none = cap_init();
	int err = !none || cap_set_proc(none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0
			  ? -errno
			  : 0;
	cap_free(none);
	return err;
}

int sandbox_enter(const struct worker_setup *setup)
{
	int err = drop_privileges(setup);
	if (err < 0)
		return log_error(err, "the worker cannot give up its privileges");
	/* The rings hold other processes' stacks, so no core dump and no debugger. */
	err = prctl(PR_SET_DUMPABLE, 0) < 0 ? -errno : 0;
	if (!err) {
		/* A kernel may lack Landlock, or a container's filter refuse it. */
		err = restrict_files(setup);
		landlock_absence = explain_landlock_error(-err);
	}
	if (!err || landlock_absence)
		err = filter_system_calls();
	return err < 0 ? log_error(err, "the worker cannot confine itself") : 0;
}

static bool has_no_capabilities(void)
{
	cap_t held = cap_get_proc(), none = cap_init();
	bool is_none = held && none && cap_compare(held, none) == 0;
	cap_free(held);
	cap_free(none);
	return is_none;
}

/* A call that is harmless, cannot fail, and is not on the list. */
static bool calls_are_filtered(void)
{
	return syscall(SYS_getpgid, 0) < 0;
}

/* Anyone may list the root. */
static bool files_are_restricted(void)
{
	CLEANUP(close) int fd = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 && errno == EACCES;
}

static json_t *state_json(bool holds, const char *reason)
{
	return json_pack("{sb ss}", "holds", holds, "reason", holds ? "" : reason ?: "ineffective");
}

json_t *sandbox_status(void)
{
	return json_pack("{so so so so}", "own-account", state_json(geteuid() != 0, "no-account"),
			 "no-capabilities", state_json(has_no_capabilities(), NULL), "seccomp",
			 state_json(calls_are_filtered(), NULL), "landlock",
			 state_json(!landlock_absence && files_are_restricted(), landlock_absence));
}
