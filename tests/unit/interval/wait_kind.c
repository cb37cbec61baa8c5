/* What a wait is taken to be for. */
#include "interval/wait_kind.h"

#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"

#include <cmocka.h>

#define FUTEX ";k:__x64_sys_futex;k:do_futex;k:futex_wait"
#define EPOLL ";epoll_wait;k:__x64_sys_epoll_wait;k:do_epoll_wait"
#define POLL ";poll;k:__x64_sys_poll;k:do_sys_poll"
#define RECEIVE ";recv;k:__x64_sys_recvfrom;k:sock_recvmsg"
#define PARK ";j:jdk.internal.misc.Unsafe.park;libjvm.so:Parker::park;pthread_cond_wait" FUTEX

/* Root first. A frame is of the kernel, compiled, interpreted, the cut, or in a file. */
static enum wait_kind kind_of(const char *frames, unsigned flags)
{
	CLEANUP(profile_free) struct profile *profile = profile_new();
	CLEANUP(free) char *copy = strdup(frames);
	int stack = 0;
	for (char *rest = copy, *name; (name = strsep(&rest, ";"));) {
		const char *prefix = strchr(name, ':') ? strsep(&name, ":") : "";
		struct profile_frame frame = { .name = profile_add_string(profile, name) };
		frame.kind = strcmp(prefix, "k") == 0	  ? FRAME_KERNEL
			     : strcmp(prefix, "j") == 0	  ? FRAME_JIT
			     : strcmp(prefix, "py") == 0  ? FRAME_INTERPRETED
			     : strcmp(prefix, "cut") == 0 ? FRAME_TRUNCATED
							  : FRAME_NATIVE;
		frame.file = profile_add_file(profile, prefix, "");
		stack = profile_add_node(profile, stack, profile_add_frame(profile, &frame));
	}
	return wait_kind_of(profile, stack, flags);
}

static void each_wait_has_its_kind_when_young_and_when_old(UNUSED void **state)
{
	static const struct {
		const char *young, *old, *frames;
		unsigned flags;
	} cases[] = {
		{ "cpu", "cpu", "main" EPOLL, WAIT_RUNNABLE },
		{ "throttled", "throttled", "main", WAIT_RUNNABLE | WAIT_THROTTLED },
		{ "disk", "disk", "main;read;k:filemap_read", WAIT_IN_IO },
		{ "disk", "disk", "main;k:__x64_sys_fdatasync;k:jbd2_log_wait_commit", 0 },
		{ "lock", "lock", "main;pthread_mutex_lock" FUTEX, 0 },
		{ "lock", "idle", "main;pthread_cond_wait" FUTEX, 0 },
		{ "lock", "lock", "main;k:__x64_sys_fcntl;k:fcntl_setlk", 0 },
		{ "child", "idle", "main;__pthread_clockjoin_ex" FUTEX, 0 },
		{ "socket", "idle", "main" RECEIVE, 0 },
		{ "socket", "idle", "py:SocketIO.readinto" POLL, WAIT_POLLS_ONE },
		{ "pipe", "idle", "main;k:vfs_read;k:anon_pipe_read", 0 },
		{ "sleep", "idle", "main" POLL, WAIT_POLLS_NOTHING },
		{ "other", "idle", "main;k:do_signal_stop", 0 },
		{ "other", "idle", "main;futex_wait", 0 },
		{ "idle", "idle", "main" POLL, 0 },
		{ "idle", "idle", "py:socket.accept" POLL, WAIT_POLLS_ONE },
		{ "idle", "idle", "ngx_epoll_process_events" EPOLL, 0 },
		{ "idle", "idle", "PostgresMain;secure_read;WaitEventSetWait" EPOLL, 0 },
		{ "lock", "lock", "standard_ExecutorRun;ProcSleep;WaitLatch" EPOLL, 0 },
		{ "sleep", "idle", "standard_ExecutorRun;pg_sleep;WaitLatch" EPOLL, 0 },
		{ "idle", "idle", "runtime.findRunnable;runtime.stopm;runtime.futex" FUTEX, 0 },
		{ "idle", "idle", "py:_worker;PyThread_acquire_lock_timed" FUTEX, 0 },
		{ "lock", "lock", "py:_worker;py:job;PyThread_acquire_lock_timed" FUTEX, 0 },
		{ "socket", "idle", "py:Queue.get" RECEIVE, 0 },
		{ "idle", "idle", "j:java.util.concurrent.ThreadPoolExecutor.getTask" PARK, 0 },
		{ "lock", "lock", "j:java.util.concurrent.locks.ReentrantLock.lock" PARK, 0 },
		{ "idle", "idle", "j:java.util.TimerThread.mainLoop;j:java.lang.Object.wait" FUTEX,
		  0 },
		{ "lock", "idle",
		  "j:java.util.TimerThread.mainLoop;j:Job.run;j:java.lang.Object.wait" FUTEX, 0 },
		{ "idle", "idle", "start_thread;libjvm.so:VMThread::run" FUTEX, 0 },
		/* The program's frames may be among those that are missing. */
		{ "lock", "lock", "cut:[truncated];libjvm.so:ObjectMonitor::enter" FUTEX, 0 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		enum wait_kind kind = kind_of(cases[i].frames, cases[i].flags);
		const char *young = wait_kind_name(wait_kind_at_age(kind, NS_PER_MINUTE));
		const char *old = wait_kind_name(wait_kind_at_age(kind, NS_PER_HOUR));
		if (strcmp(young, cases[i].young) != 0 || strcmp(old, cases[i].old) != 0)
			fail_msg("%s is %s, and later %s", cases[i].frames, young, old);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_wait_has_its_kind_when_young_and_when_old),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
