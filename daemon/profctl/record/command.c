#include "profctl/record/command.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>

#include "profctl/cli/message.h"

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128,
	MAX_EXEC_MS = 2000,
};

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
	CLEANUP(close) int report = ends[0];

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
	if (poll(&(struct pollfd){ .fd = report, .events = POLLIN }, 1, MAX_EXEC_MS) > 0 &&
	    read(report, &status, sizeof(status)) == sizeof(status)) {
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
