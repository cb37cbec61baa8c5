#include "profctl/debug/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"

#define MAX_CHILD_BYTES (4 * GIB)

enum {
	MAX_REPLY_BYTES = 512 * MIB,
	READ_SIZE = 64 * KIB,
	REPLY_FD = STDOUT_FILENO,
};

scmp_filter_ctx debug_child_filter(void)
{
	static const int allowed[] = {
		SCMP_SYS(read),	       SCMP_SYS(pread64),    SCMP_SYS(write),	   SCMP_SYS(close),
		SCMP_SYS(fstat),       SCMP_SYS(newfstatat), SCMP_SYS(stat),	   SCMP_SYS(lstat),
		SCMP_SYS(readlink),    SCMP_SYS(readlinkat), SCMP_SYS(mmap),	   SCMP_SYS(munmap),
		SCMP_SYS(mremap),      SCMP_SYS(mprotect),   SCMP_SYS(madvise),	   SCMP_SYS(brk),
		SCMP_SYS(futex),       SCMP_SYS(lseek),	     SCMP_SYS(exit_group), SCMP_SYS(gettid),
		SCMP_SYS(sigaltstack), SCMP_SYS(statx),
	};
	CLEANUP(seccomp_release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	if (!filter)
		return NULL;
	int err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
				   SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, 0));
	for (size_t i = 0; !err && i < ARRAY_SIZE(allowed); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	return err ? NULL : TAKE(filter);
}

static int confine(scmp_filter_ctx filter)
{
	close(STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
#ifndef __SANITIZE_ADDRESS__ /* which reports on stderr, and whose shadow is over any limit */
	close(STDERR_FILENO);
	/* This fails only if the limit is lower already. */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_CHILD_BYTES, MAX_CHILD_BYTES });
#endif
	return seccomp_load(filter);
}

static _Noreturn void run_task(int fd, scmp_filter_ctx filter, debug_task *task,
			       const void *context)
{
	FILE *reply = dup2(fd, REPLY_FD) < 0 ? NULL : fdopen(REPLY_FD, "w");
	if (!reply || confine(filter) < 0)
		_exit(EXIT_FAILURE);
	task(context, reply);
	_exit(fflush(reply) ? EXIT_FAILURE : EXIT_SUCCESS);
}

void debug_child_start(struct debug_child *child, scmp_filter_ctx filter, int64_t limit_ns,
		       debug_task *task, const void *context)
{
	int ends[2] = { -1, -1 };
	pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	if (pid == 0)
		run_task(ends[1], filter, task, context);
	if (pid < 0)
		*child = (struct debug_child){ .error = -errno };
	else
		*child = (struct debug_child){
			.pid = pid,
			.fd = TAKE_FD(ends[0]),
			.deadline_ns = clock_ns(CLOCK_MONOTONIC) + limit_ns,
		};
	close_cleanup(&ends[0]);
	close_cleanup(&ends[1]);
}

static void finish(struct debug_child *child, int error)
{
	kill(child->pid, SIGKILL);
	close(child->fd);
	/* A child that a stalled file system holds does not die even now. */
	TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, error ? WNOHANG : 0));
	child->pid = 0;
	child->error = error;
}

static void receive(struct debug_child *child)
{
	if (child->reply.n > MAX_REPLY_BYTES || ARRAY_RESERVE(&child->reply, READ_SIZE) < 0) {
		finish(child, -ENOMEM);
		return;
	}
	ssize_t n =
		TEMP_FAILURE_RETRY(read(child->fd, child->reply.items + child->reply.n, READ_SIZE));
	if (n > 0)
		child->reply.n += n;
	else
		finish(child, n < 0 ? -errno : 0);
}

/* Seconds are counted and not measured, since both processes may have been suspended. */
static bool has_stalled(struct debug_child *child, int64_t now_ns)
{
	clockid_t clock;
	if (now_ns - child->checked_ns < NS_PER_S || clock_getcpuclockid(child->pid, &clock))
		return false;
	int64_t cpu_ns = clock_ns(clock);
	child->n_idle_seconds = cpu_ns == child->cpu_ns ? child->n_idle_seconds + 1 : 0;
	child->cpu_ns = cpu_ns;
	child->checked_ns = now_ns;
	return child->n_idle_seconds >= STALL_SECONDS;
}

void debug_children_wait(struct debug_child *children, size_t n)
{
	struct pollfd pipes[MAX_CHILDREN];
	int64_t deadline_ns = INT64_MAX;
	for (size_t i = 0; i < n; i++) {
		pipes[i] = (struct pollfd){ children[i].pid ? children[i].fd : -1, POLLIN, 0 };
		if (children[i].pid)
			deadline_ns = MIN(deadline_ns, children[i].deadline_ns);
	}
	if (deadline_ns == INT64_MAX)
		return;
	int64_t wait_ms = (deadline_ns - clock_ns(CLOCK_MONOTONIC)) / NS_PER_MS + 1;
	poll(pipes, n, (int)MIN(MAX(wait_ms, 0), NS_PER_S / NS_PER_MS));

	for (size_t i = 0; i < n; i++) {
		if (pipes[i].revents)
			receive(&children[i]);
		else if (children[i].pid && clock_ns(CLOCK_MONOTONIC) >= children[i].deadline_ns)
			finish(&children[i], -ETIME);
		else if (children[i].pid && has_stalled(&children[i], clock_ns(CLOCK_MONOTONIC)))
			finish(&children[i], -ETIMEDOUT);
	}
}
