#include "profctl/debug_jobs.h"

#include <fcntl.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "profctl/message.h"

#define MAX_CHILD_BYTES (4 * GIB)

enum {
	MAX_CHILDREN = 8,
	MAX_SECONDS = 60,
	MAX_REPLY_BYTES = 512 * MIB,
	READ_SIZE = 64 * KIB,
	REPLY_FD = STDOUT_FILENO,
};

/* A source map follows, unless there is an error. */
struct reply_header {
	int32_t error;
	char missing[BUILD_ID_TEXT_SIZE];
};

struct child {
	struct debug_job *job; /* NULL if the slot is free */
	pid_t pid;
	int fd;
	int64_t deadline_ns;
	ARRAY(char) reply;
};

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

static scmp_filter_ctx make_filter(void)
{
	static const int allowed[] = {
		SCMP_SYS(read),	    SCMP_SYS(pread64),	  SCMP_SYS(write),	SCMP_SYS(close),
		SCMP_SYS(fstat),    SCMP_SYS(newfstatat), SCMP_SYS(stat),	SCMP_SYS(lstat),
		SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(mmap),	SCMP_SYS(munmap),
		SCMP_SYS(mremap),   SCMP_SYS(mprotect),	  SCMP_SYS(madvise),	SCMP_SYS(brk),
		SCMP_SYS(futex),    SCMP_SYS(lseek),	  SCMP_SYS(exit_group),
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
	close(STDERR_FILENO);
	closefrom(STDERR_FILENO + 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
#ifndef __SANITIZE_ADDRESS__ /* whose shadow memory is over any limit */
	/* This fails only if the limit is lower already. */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_CHILD_BYTES, MAX_CHILD_BYTES });
#endif
	return seccomp_load(filter);
}

static _Noreturn void answer(const struct debug_request *request, int fd, scmp_filter_ctx filter)
{
	FILE *out = dup2(fd, REPLY_FD) < 0 ? NULL : fdopen(REPLY_FD, "w");
	if (!out)
		_exit(EXIT_FAILURE);
	struct reply_header header;
	memset(&header, 0, sizeof(header));
	struct source_map map = { 0 };
	header.error = confine(filter) ?: read_debug_files(request, &map, header.missing);
	fwrite(&header, sizeof(header), 1, out);
	_exit((header.error ? fflush(out) : source_map_write(&map, out)) != 0);
}

static void fail(struct debug_job *job, int error)
{
	char reason[128];
	if (error == -ETIME)
		snprintf(reason, sizeof(reason), "it took over %d s; --no-inline skips it",
			 MAX_SECONDS);
	else
		snprintf(reason, sizeof(reason), "%s",
			 error == -EBADMSG ? "it is damaged, or of an unknown kind"
					   : strerror(-error));
	print_message("cannot read the debug information of %s: %s", job->request.path, reason);
	job->state = JOB_FAILED;
}

static void start(struct child *child, struct debug_job *job, scmp_filter_ctx filter)
{
	int ends[2] = { -1, -1 };
	pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	if (pid == 0)
		answer(&job->request, ends[1], filter);
	if (pid < 0)
		fail(job, -errno);
	else
		*child = (struct child){
			.job = job,
			.pid = pid,
			.fd = TAKE_FD(ends[0]),
			.deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_SECONDS * NS_PER_S,
		};
	close_cleanup(&ends[0]);
	close_cleanup(&ends[1]);
}

static int take_reply(struct debug_job *job, const char *bytes, size_t size)
{
	struct reply_header header;
	if (size < sizeof(header))
		return -EBADMSG;
	memcpy(&header, bytes, sizeof(header));
	if (header.error == -ENOENT) {
		memcpy(job->missing, header.missing, sizeof(job->missing) - 1);
		job->state = JOB_MISSING;
		return 0;
	}
	if (header.error)
		return header.error < 0 && header.error > INT16_MIN ? header.error : -EBADMSG;
	job->state = JOB_ANSWERED;
	return source_map_read(&job->map, bytes + sizeof(header), size - sizeof(header),
			       job->request.addresses.n);
}

static void finish(struct child *child, int error)
{
	kill(child->pid, SIGKILL);
	close(child->fd);
	/* A child that a stalled file system holds does not die even now. */
	TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, error == -ETIME ? WNOHANG : 0));
	if (!error)
		error = take_reply(child->job, child->reply.items, child->reply.n);
	if (error)
		fail(child->job, error);
	ARRAY_RELEASE(&child->reply);
	child->job = NULL;
}

static void receive(struct child *child)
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

/* Waits until a child has something to say or is out of time. False if there is no child. */
static bool serve(struct child children[MAX_CHILDREN])
{
	struct pollfd pipes[MAX_CHILDREN];
	int64_t deadline_ns = INT64_MAX;
	for (size_t i = 0; i < MAX_CHILDREN; i++) {
		pipes[i] = (struct pollfd){ children[i].job ? children[i].fd : -1, POLLIN, 0 };
		if (children[i].job)
			deadline_ns = MIN(deadline_ns, children[i].deadline_ns);
	}
	if (deadline_ns == INT64_MAX)
		return false;
	int64_t wait_ms = (deadline_ns - clock_ns(CLOCK_MONOTONIC)) / NS_PER_MS + 1;
	poll(pipes, MAX_CHILDREN, (int)MAX(wait_ms, 0));

	for (size_t i = 0; i < MAX_CHILDREN; i++) {
		if (pipes[i].revents)
			receive(&children[i]);
		else if (children[i].job && clock_ns(CLOCK_MONOTONIC) >= children[i].deadline_ns)
			finish(&children[i], -ETIME);
	}
	return true;
}

int debug_jobs_run(struct debug_job *jobs, size_t n)
{
	CLEANUP(seccomp_release) scmp_filter_ctx filter = make_filter();
	if (!filter)
		return -ENOMEM;
	struct child children[MAX_CHILDREN] = { 0 };
	long n_slots = MIN(sysconf(_SC_NPROCESSORS_ONLN) + 1, MAX_CHILDREN);
	size_t next = 0;
	do {
		for (long slot = 0; slot < MAX(n_slots, 1); slot++)
			for (; !children[slot].job && next < n; next++)
				if (jobs[next].state == JOB_PENDING)
					start(&children[slot], &jobs[next], filter);
	} while (serve(children));
	return 0;
}

void debug_job_release(struct debug_job *job)
{
	for (size_t i = 0; i < MAX_DOWNLOADS; i++)
		free(job->request.downloads[i]);
	source_map_release(&job->map);
}
