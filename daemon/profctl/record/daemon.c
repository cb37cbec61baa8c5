#include "profctl/record/daemon.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "profctl/cli/message.h"
#include "rpc/client.h"

#define TIMEOUT_NS (60 * NS_PER_S)

enum {
	POLL_US = 2000
};

/* Never from the PATH: the two programs must be of one version, and this one runs as root. */
static int find_profd(char path[PATH_MAX])
{
	CLEANUP(free) char *directory = realpath("/proc/self/exe", NULL);
	if (!directory)
		return FAIL("cannot find profd, for /proc/self/exe gives: %s", strerror(errno));
	*strrchr(directory, '/') = '\0';

	static const char *const places[] = { "profd", "../sbin/profd" };
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(path, PATH_MAX, "%s/%s", directory, places[i]);
		if (access(path, X_OK) == 0)
			return 0;
	}
	return FAIL("recording needs profd, which is neither in %s nor in %s/../sbin; install it",
		    directory, directory);
}

static int make_directory(struct private_daemon *daemon)
{
	const char *parent = getenv("TMPDIR");
	if (!parent || !*parent)
		parent = P_tmpdir;
	CLEANUP(free) char *directory = NULL;
	if (asprintf(&directory, "%s/profd.XXXXXX", parent) < 0)
		return FAIL("out of memory");
	if (!mkdtemp(directory))
		return FAIL("cannot make a directory in %s: %s; set TMPDIR to a writable one",
			    parent, strerror(errno));
	daemon->directory = TAKE(directory);

	size_t size = sizeof(daemon->socket_path);
	if ((size_t)snprintf(daemon->socket_path, size, "%s/socket", daemon->directory) >= size)
		return FAIL("%s is too long a path for a socket; set TMPDIR to a shorter one",
			    parent);
	return 0;
}

static void add_option(const char ***next, const char *name, const char *value)
{
	if (value) {
		*(*next)++ = name;
		*(*next)++ = value;
	}
}

static void exec_profd(const char *path, const struct private_daemon *daemon,
		       const struct sampling_options *options)
{
	char pids[options->pids.n + 1][16];
	const char *argv[20 + 2 * (options->events.n + options->pids.n)], **next = argv;
	*next++ = path;
	*next++ = "--recording";
	add_option(&next, "--socket", daemon->socket_path);
	add_option(&next, "--state-dir", daemon->directory);
	add_option(&next, "-F", options->frequency);
	add_option(&next, "--unwinder", options->unwinder);
	add_option(&next, "--cgroup", options->cgroup);
	for (size_t i = 0; i < options->pids.n; i++) {
		snprintf(pids[i], sizeof(pids[i]), "%u", options->pids.items[i]);
		add_option(&next, "--pid", pids[i]);
	}
	for (size_t i = 0; i < options->events.n; i++)
		add_option(&next, "-e", options->events.items[i]);
	if (options->isolated_cpus)
		*next++ = "--isolated-cpus";
	if (options->allow_unsafe_kernel)
		*next++ = "--allow-unsafe-kernel";
	*next = NULL;

	/* These belong to the service that runs profctl, if one does. */
	unsetenv("NOTIFY_SOCKET");
	unsetenv("WATCHDOG_USEC");
	unsetenv("LISTEN_FDS");

	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	execv(path, (char **)argv);
	print_note("cannot run %s: %s", path, strerror(errno));
}

bool private_daemon_has_exited(const struct private_daemon *daemon)
{
	siginfo_t info = { 0 };
	return waitid(P_PID, daemon->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

/* Gives its wait status. */
static int end(struct private_daemon *daemon)
{
	kill(daemon->pid, SIGTERM);
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + TIMEOUT_NS;
	while (!private_daemon_has_exited(daemon) && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		usleep(POLL_US);
	kill(daemon->pid, SIGKILL);

	int status = 0;
	waitpid(daemon->pid, &status, 0);
	daemon->pid = 0;
	return status;
}

static int wait_until_sampling(struct private_daemon *daemon)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + TIMEOUT_NS;
	for (; !private_daemon_has_exited(daemon); usleep(POLL_US)) {
		CLEANUP(json_decref) json_t *status = NULL;
		struct rpc_error error;
		if (rpc_status(daemon->socket_path, &status, &error) == 0)
			return 0;
		if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return FAIL("profd did not start within a minute");
	}

	int status = end(daemon);
	if (WIFSIGNALED(status))
		return FAIL("profd died as it started: %s", strsignal(WTERMSIG(status)));
	/* It has said why. */
	return WEXITSTATUS(status) == EXIT_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}

int private_daemon_start(struct private_daemon *daemon, const struct sampling_options *options)
{
	char path[PATH_MAX];
	int status = find_profd(path);
	status = status ?: make_directory(daemon);
	if (status)
		return status;

	pid_t parent = getpid(), pid = fork();
	if (pid < 0)
		return FAIL("cannot start profd: %s", strerror(errno));
	if (pid == 0) {
		/* Out of the reach of Ctrl-C and Ctrl-Z, yet it never outlives profctl. */
		setsid();
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		if (getppid() == parent)
			exec_profd(path, daemon, options);
		_exit(EXIT_FAILURE);
	}
	daemon->pid = pid;
	return wait_until_sampling(daemon);
}

/* What a recording does not keep. */
static void print_warnings(const struct private_daemon *daemon)
{
	CLEANUP(json_decref) json_t *status = NULL;
	struct rpc_error error;
	if (rpc_status(daemon->socket_path, &status, &error) < 0)
		return;

	size_t i;
	json_t *warning;
	json_array_foreach(json_object_get(status, "warnings"), i, warning)
		if (json_is_string(warning))
			print_note("warning: %s", json_string_value(warning));

	json_int_t compared, disagreed;
	if (json_unpack(status, "{s{sIsI}}", "unwind", "compared", &compared, "disagreed",
			&disagreed) == 0 &&
	    compared)
		print_note("the two unwinders disagreed on %lld of %lld samples", disagreed,
			   compared);
}

int private_daemon_stop(struct private_daemon *daemon)
{
	bool early = private_daemon_has_exited(daemon);
	if (!early)
		print_warnings(daemon);
	int status = end(daemon);
	if (WIFSIGNALED(status))
		return FAIL("profd died (%s), so the recording lacks its end",
			    strsignal(WTERMSIG(status)));
	if (early || status)
		return FAIL("profd %s, so the recording lacks its end",
			    status ? "failed" : "was stopped");
	return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int type,
			UNUSED struct FTW *position)
{
	return remove(path);
}

void private_daemon_release(struct private_daemon *daemon)
{
	if (daemon->pid)
		end(daemon);
	if (daemon->directory && nftw(daemon->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS) < 0)
		print_note("cannot remove %s: %s", daemon->directory, strerror(errno));
	free(TAKE(daemon->directory));
}
