#include "profctl/record/command.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>

#include "base/companion.h"
#include "profctl/cli/message.h"

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128,
	MAX_EXEC_MS = 2000,
};

/* @ours goes before an allocator that is preloaded too, and takes the place of a copy. */
static char *list_libraries(const char *ours, const char *others)
{
	CLEANUP(free) char *copy = strdup(others);
	char *list = copy ? malloc(strlen(ours) + strlen(others) + 2) : NULL;
	if (!list)
		return NULL;
	char *end = stpcpy(list, ours);
	for (char *rest = copy, *other; (other = strtok_r(rest, " :", &rest));)
		if (strcmp(basename(other), HEAP_LIBRARY) != 0)
			end = stpcpy(stpcpy(end, ":"), other);
	return list;
}

int preload_heap_library(const struct event_spec *heap)
{
	char path[PATH_MAX], period[32];
	if (companion_find(HEAP_LIBRARY, HEAP_LIBRARY_DIRECTORY, path) < 0)
		return FAIL("the heap needs " HEAP_LIBRARY
			    ", which is neither beside profctl nor in " HEAP_LIBRARY_DIRECTORY);
	if (strpbrk(path, " :"))
		return FAIL(
			"LD_PRELOAD cannot name %s; install profd where no space or colon is in the path",
			path);

	CLEANUP(free) char *libraries = list_libraries(path, getenv("LD_PRELOAD") ?: "");
	snprintf(period, sizeof(period), "%" PRIu64, heap->period);
	if (!libraries || setenv("LD_PRELOAD", libraries, true) < 0 ||
	    (heap->period && setenv("PROFD_HEAP_PERIOD", period, true) < 0))
		return FAIL_NO_MEMORY();
	return 0;
}

static int exec_command(const struct command *command, const struct private_cgroup *cgroup)
{
	if (command->output_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	int err = cgroup->path ? private_cgroup_enter(cgroup) : 0;
	if (err < 0)
		return FAIL("cannot move the command into %s: %s", cgroup->path, strerror(-err));

	sigprocmask(SIG_SETMASK, &command->signal_mask, NULL);
	execvp(command->argv[0], command->argv);
	int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	print_note("cannot run %s: %s", command->argv[0], strerror(errno));
	return status;
}

int command_start(struct command *command, const struct private_cgroup *cgroup)
{
	/* The child writes to this pipe only if it fails: an exec closes it. */
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return FAIL("cannot run %s: %s", command->argv[0], strerror(errno));
	CLEANUP(close) int failure_fd = ends[0];

	uint8_t status;
	pid_t pid = fork();
	if (pid == 0) {
		status = exec_command(command, cgroup);
		signal(SIGPIPE, SIG_IGN);
		dprintf(ends[1], "%c", status);
		_exit(status);
	}
	close(ends[1]);
	if (pid < 0)
		return FAIL("cannot run %s: %s", command->argv[0], strerror(errno));
	/* Its file system may stall. A failure after this shows in its exit status. */
	if (poll(&(struct pollfd){ .fd = failure_fd, .events = POLLIN }, 1, MAX_EXEC_MS) > 0 &&
	    read(failure_fd, &status, sizeof(status)) == sizeof(status)) {
		waitpid(pid, NULL, 0);
		return status;
	}
	command->pid = pid;
	return 0;
}

bool command_is_running(struct command *command)
{
	if (command->pid && waitpid(command->pid, &command->wait_status, WNOHANG) != 0)
		command->pid = 0;
	return command->pid;
}

int command_exit_status(const struct command *command)
{
	return WIFSIGNALED(command->wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(command->wait_status)
						 : WEXITSTATUS(command->wait_status);
}
