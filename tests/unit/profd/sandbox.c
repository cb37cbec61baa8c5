/* What a confined worker can still do. Each attempt is a child's, on this test's own files. */
#include "profd/worker/sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cmocka.h>

static char directory[] = "/tmp/profd-test.XXXXXX";
static struct worker_setup setup = { .settings.state_directory = "state" };
static int passed_fd; /* as one that the monitor sends */

static int wait_for_errno(pid_t pid)
{
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

/* The errno of @call in a confined child, or 0. It ends past a sanitizer's hooks, which may be
 * refused. */
#define CONFINED(call)                                                            \
	({                                                                        \
		pid_t child = fork();                                             \
		if (child == 0)                                                   \
			syscall(SYS_exit_group, sandbox_enter(&setup) < 0 ? 255   \
						: (call) < 0		  ? errno \
									  : 0);                \
		wait_for_errno(child);                                            \
	})

static void makes_no_socket(UNUSED void **state)
{
	assert_int_equal(CONFINED(socket(AF_INET, SOCK_STREAM, 0)), ENOSYS);
	assert_int_equal(CONFINED(socket(AF_UNIX, SOCK_DGRAM, 0)), ENOSYS);
	assert_int_equal(CONFINED(connect(-1, &(struct sockaddr){ 0 }, 0)), ENOSYS);
	assert_int_equal(CONFINED(syscall(SYS_io_uring_setup, 0, NULL)), ENOSYS);
}

static void starts_nothing(UNUSED void **state)
{
	assert_int_equal(CONFINED(execl("missing", "missing", NULL)), ENOSYS);
	assert_int_equal(CONFINED(syscall(SYS_fork)), ENOSYS);
	assert_int_equal(CONFINED(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)), ENOSYS);
	assert_int_equal(CONFINED(syscall(SYS_clone3, NULL, 0)), ENOSYS);
	assert_int_equal(CONFINED(unshare(0)), ENOSYS);
}

static void reaches_no_other_process(UNUSED void **state)
{
	pid_t test = getpid();
	assert_int_equal(CONFINED(kill(test, 0)), ENOSYS);
	assert_int_equal(CONFINED(tgkill(test, test, 0)), ENOSYS);
	assert_int_equal(CONFINED(tgkill(getpid(), gettid(), 0)), 0);
	assert_int_equal(CONFINED(fcntl(passed_fd, F_SETOWN, test)), ENOSYS);
	assert_int_equal(CONFINED(syscall(SYS_process_vm_readv, test, NULL, 0, NULL, 0, 0)),
			 ENOSYS);
	assert_int_equal(CONFINED(syscall(SYS_ptrace, -1, test, 0, 0)), ENOSYS);
	struct rlimit limit;
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_int_equal(CONFINED(prlimit(test, RLIMIT_NOFILE, &limit, NULL)), ENOSYS);
}

static void samples_nothing_new(UNUSED void **state)
{
	assert_int_equal(CONFINED(syscall(SYS_bpf, -1, NULL, 0)), ENOSYS);
	assert_int_equal(CONFINED(syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0)), ENOSYS);
	assert_int_equal(CONFINED(ioctl(passed_fd, FIONREAD, &(int){ 0 })), ENOSYS);
}

static void cannot_alter_a_file_that_it_was_given(UNUSED void **state)
{
	assert_int_equal(CONFINED(read(passed_fd, &(char){ 0 }, 1)), 0);
	assert_int_equal(CONFINED(fchmod(passed_fd, 0700)), ENOSYS);
	assert_int_equal(CONFINED(fchown(passed_fd, -1, -1)), ENOSYS);
	assert_int_equal(CONFINED(fcntl(passed_fd, F_SETLEASE, F_RDLCK)), ENOSYS);
	assert_int_equal(CONFINED(open("private", O_RDONLY | O_TRUNC)), ENOSYS);
}

static void opens_only_its_history(UNUSED void **state)
{
	assert_int_equal(CONFINED(open("state/new", O_RDWR | O_CREAT, 0600)), 0);
	assert_int_equal(CONFINED(rename("state/new", "state/old")), 0);
	assert_int_equal(CONFINED(unlink("state/old")), 0);
	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0)
		skip();

	assert_int_equal(CONFINED(open("private", O_RDONLY)), EACCES);
	assert_int_equal(CONFINED(open("state/../private", O_WRONLY)), EACCES);
	assert_int_equal(CONFINED(open("new", O_WRONLY | O_CREAT, 0600)), EACCES);
	assert_int_equal(CONFINED(unlink("private")), EACCES);
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", passed_fd);
	assert_int_equal(CONFINED(open(path, O_RDWR)), EACCES);
	snprintf(path, sizeof(path), "/proc/%d/mem", getpid());
	assert_int_equal(CONFINED(open(path, O_RDONLY)), EACCES);
}

/* 0 if the status gives that reason for @name, which is "" if it holds. */
static int check_reason(const char *name, const char *expected)
{
	json_auto_t *status = sandbox_status();
	const char *reason;
	int holds;
	errno = EBADMSG;
	if (json_unpack(status, "{s{sb ss}}", name, "holds", &holds, "reason", &reason) < 0)
		return -1;
	return holds == !*expected && strcmp(reason, expected) == 0 ? 0 : -1;
}

static void status_tells_what_holds_by_trying_it(UNUSED void **state)
{
	assert_int_equal(check_reason("seccomp", "ineffective"), 0);
	assert_int_equal(check_reason("landlock", "ineffective"), 0);
	assert_int_equal(check_reason("no-capabilities", geteuid() ? "" : "ineffective"), 0);
	assert_int_equal(CONFINED(check_reason("seccomp", "")), 0);
	assert_int_equal(CONFINED(check_reason("no-capabilities", "")), 0);
	assert_int_equal(CONFINED(check_reason("own-account", geteuid() ? "" : "no-account")), 0);
	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0)
		skip();
	assert_int_equal(CONFINED(check_reason("landlock", "")), 0);
}

/* As a service manager's filter does, or a kernel that has no Landlock. */
static int reason_when_refused(int error, const char *expected)
{
	pid_t child = fork();
	if (child)
		return wait_for_errno(child);
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int err = seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), SYS_landlock_create_ruleset, 0) ?:
		  seccomp_load(filter) ?: sandbox_enter(&setup) ?:
		  check_reason("landlock", expected) ?: check_reason("seccomp", "");
	return (int)syscall(SYS_exit_group, err != 0);
}

static void status_tells_why_landlock_is_off(UNUSED void **state)
{
	assert_int_equal(reason_when_refused(EPERM, "denied"), 0);
	assert_int_equal(reason_when_refused(ENOSYS, "not-built"), 0);
	assert_int_equal(reason_when_refused(EOPNOTSUPP, "not-enabled"), 0);
}

static int set_up(UNUSED void **state)
{
	if (!mkdtemp(directory) || chdir(directory) < 0 || mkdir("state", 0700) < 0)
		return -1;
	passed_fd = open("private", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	return passed_fd < 0;
}

static int tear_down(UNUSED void **state)
{
	return unlink("private") || rmdir("state") || rmdir(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(makes_no_socket),
		cmocka_unit_test(starts_nothing),
		cmocka_unit_test(reaches_no_other_process),
		cmocka_unit_test(samples_nothing_new),
		cmocka_unit_test(cannot_alter_a_file_that_it_was_given),
		cmocka_unit_test(opens_only_its_history),
		cmocka_unit_test(status_tells_what_holds_by_trying_it),
		cmocka_unit_test(status_tells_why_landlock_is_off),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
