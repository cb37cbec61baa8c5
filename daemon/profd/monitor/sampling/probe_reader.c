#include "profd/monitor/sampling/probe_reader.h"

#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "profd/monitor/capabilities.h"
#include "symbol/demangle.h"

enum {
	TIME_LIMIT_S = 60
};

struct reply {
	int err;
	struct probe_sites sites;
};

/* A C++ function goes by the name that reports show, or by that without its parameters. */
static bool is_demangled_as(const char *symbol, const char *name)
{
	char scratch[MAX_NAME_SIZE];
	const char *shown = demangle(symbol, scratch);
	size_t length = strlen(name);
	return strncmp(shown, name, length) == 0 && (!shown[length] || shown[length] == '(');
}

static int confine(void)
{
	static const int calls[] = { SYS_pread64, SYS_read,	  SYS_write,   SYS_lseek,
				     SYS_fstat,	  SYS_newfstatat, SYS_brk,     SYS_mmap,
				     SYS_munmap,  SYS_mremap,	  SYS_madvise, SYS_mprotect,
				     SYS_futex,	  SYS_exit_group };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int err = filter ? capabilities_drop_all() : -ENOMEM;
	for (size_t i = 0; !err && i < ARRAY_SIZE(calls); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	/* libelf asks how the file was opened. */
	return err ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_fcntl, 1,
				       SCMP_A1(SCMP_CMP_EQ, F_GETFD, 0))
			      ?: seccomp_load(filter);
}

static _Noreturn void run_child(int fd, int reply_fd, const struct probe_target *target)
{
	struct reply reply = { 0 };
	alarm(TIME_LIMIT_S);
	/* Either may be 0 or 1 itself, if profd was started with those closed. */
	fd = fcntl(fd, F_DUPFD, STDERR_FILENO);
	reply_fd = fcntl(reply_fd, F_DUPFD, STDERR_FILENO);
	if (dup2(fd, STDIN_FILENO) < 0 || dup2(reply_fd, STDOUT_FILENO) < 0)
		_exit(EXIT_FAILURE);
	closefrom(STDERR_FILENO);
	reply.err = confine() ?: probe_sites_find(STDIN_FILENO, target, &reply.sites);
	_exit(write(STDOUT_FILENO, &reply, sizeof(reply)) < 0);
}

int probe_reader_find(int fd, const char *provider, const char *name, struct probe_sites *ret)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	pid_t pid = fork();
	if (pid == 0)
		run_child(fd, ends[1], &(struct probe_target){ provider, name, is_demangled_as });
	int err = pid < 0 ? -errno : 0;
	close(ends[1]);
	CLEANUP(fclose) FILE *replies = fdopen(ends[0], "r");
	if (err < 0)
		return err;

	struct reply reply;
	bool is_whole = replies && fread(&reply, sizeof(reply), 1, replies) == 1;
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	if (!is_whole || reply.err > 0 || reply.sites.n > MAX_PROBE_SITES)
		return -EBADMSG;
	if (!reply.err)
		*ret = reply.sites;
	return reply.err;
}
