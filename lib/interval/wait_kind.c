#include "interval/wait_kind.h"

#include "base/clock.h"
#include "profile/string_list.h"

#define IDLE_AFTER_NS (2 * NS_PER_MINUTE)

enum {
	MAX_JUDGED_FRAMES = 96, /* the innermost */
};

#define FUTEX "futex_*|do_futex|*_sys_futex"
#define POLL "do_sys_poll|do_poll*|do_select*|core_sys_select|*_sys_poll|*_sys_ppoll|do_pselect*"
#define EPOLL "ep_poll*|do_epoll_*|*_sys_epoll_wait|*_sys_epoll_pwait|*_sys_io_uring_enter"

/*
 * The first rule of which every part holds decides. A list has names between bars, and one must be
 * on the stack. A star at either end stands for anything. In "A>B", B is the next function of the
 * program that A has called, and in "A>" there is none.
 */
static const struct wait_rule {
	enum wait_kind kind;
	unsigned flag;	     /* enum wait_flag */
	const char *kernel;  /* functions */
	const char *user;    /* functions */
	const char *runtime; /* its files, on a whole stack that has none of the program's code */
} rules[] = {
	{ WAIT_FOR_QUOTA, .flag = WAIT_THROTTLED },
	{ WAIT_FOR_CPU, .flag = WAIT_RUNNABLE },
	{ WAIT_FOR_DISK, .flag = WAIT_IN_IO },
	{ WAIT_FOR_DISK, .kernel =
				 "*_sys_fsync|*_sys_fdatasync|*_sys_sync|*_sys_syncfs|*_sys_msync|"
				 "jbd2_*|xlog_*|balance_dirty_pages*|folio_wait_*|nfs_*|"
				 "request_wait_answer" },

	/* PostgreSQL does nearly all its waiting in one call of epoll. */
	{ WAIT_FOR_LOCK, .user = "ProcSleep|ProcWaitForSignal|LWLockAcquire*|LWLockWaitForVar" },
	{ WAIT_FOR_TIME, .user = "pg_sleep" },
	{ WAIT_FOR_SOCKET, .user = "secure_write|SyncRepWaitForLSN" },
	{ WAIT_FOR_OTHER, .kernel = EPOLL, .user = "standard_ExecutorRun" },

	/* Parked workers. */
	{ WAIT_FOR_WORK, .kernel = FUTEX,
	  .user = "java.util.concurrent.ForkJoinPool.awaitWork|"
		  "*.ThreadPoolExecutor.getTask|*.QueuedThreadPool$Runner.idleJobPoll|"
		  "java.lang.ref.Reference.waitForReferencePendingList|"
		  "java.lang.ref.Reference.tryHandlePending|java.lang.ref.ReferenceQueue.remove*|"
		  "java.util.TimerThread.mainLoop>java.lang.Object.wait*|"
		  "Queue.get|_PySimpleQueue.get|_queue_SimpleQueue_get*|_worker>" },
	{ WAIT_FOR_WORK, .user = "runtime.stopm|runtime.stoplockedm|runtime.sysmon|"
				 "runtime.templateThread|os/signal.signal_recv" },
	{ WAIT_FOR_WORK, .kernel = FUTEX,
	  .runtime = "libjvm.so|libjli.so|libnode.so*|node|nodejs" },
	{ WAIT_FOR_WORK, .kernel = "*_sys_accept|*_sys_accept4|inet_csk_accept|unix_accept|"
				   "*_sys_pause|*_sys_rt_sigtimedwait|do_sigtimedwait*|sigsuspend*|"
				   "*_sys_rt_sigsuspend|signalfd_*|inotify_read|fanotify_read|"
				   "n_tty_read|fuse_dev_do_read*" },

	/* An event loop waits for many descriptors, and a call with a time-out for its own. */
	{ WAIT_FOR_PIPE, .kernel = POLL, .user = "Popen._communicate" },
	{ WAIT_FOR_WORK, .kernel = POLL,
	  .user = "socket.accept|*Impl.accept|*Impl.socketAccept|*Selector.select|"
		  "g_main_context_iterate*|g_main_context_iteration" },
	{ WAIT_FOR_TIME, .flag = WAIT_POLLS_NOTHING },
	{ WAIT_FOR_SOCKET, .flag = WAIT_POLLS_ONE },
	{ WAIT_FOR_SOCKET, .kernel = POLL, .user = "curl_easy_perform" },
	{ WAIT_FOR_WORK, .kernel = POLL "|" EPOLL },

	/* These are made of futexes too. */
	{ WAIT_FOR_TIME, .kernel = FUTEX, .user = "java.lang.Thread.sleep*|JVM_Sleep*" },
	{ WAIT_FOR_CHILD, .kernel = FUTEX,
	  .user = "*pthread_join|*pthread_clockjoin_ex|Thread.join|_shutdown>|java.lang.Thread.join|"
		  "java.lang.ProcessImpl.waitFor" },
	{ WAIT_FOR_LOCK, .kernel = FUTEX, .user = "take_gil|PyEval_RestoreThread" },
	{ WAIT_FOR_CONDITION, .kernel = FUTEX,
	  .user = "Condition.wait|java.lang.Object.wait*|*$ConditionObject.await*" },
	/* The JVM makes its locks of condition variables. */
	{ WAIT_FOR_LOCK, .kernel = FUTEX, .user = "java.*|jdk.*|JavaCalls::*|ObjectMonitor::*" },
	{ WAIT_FOR_CONDITION, .kernel = FUTEX,
	  .user = "pthread_cond_*|__pthread_cond_*|___pthread_cond_*" },
	{ WAIT_FOR_LOCK, .kernel =
				 FUTEX "|*_sys_flock|fcntl_setlk*|locks_lock_inode_wait|"
				       "*_sys_semop|*_sys_semtimedop|do_semtimedop|rwsem_down_*" },

	{ WAIT_FOR_SOCKET, .kernel =
				   "sock_read_iter|sock_write_iter|sock_recvmsg|sock_sendmsg|"
				   "*_sys_recvfrom|*_sys_recvmsg|*_sys_recvmmsg|*_sys_sendto|"
				   "*_sys_sendmsg|*_sys_sendmmsg|*_sys_connect|sk_stream_wait_*" },
	{ WAIT_FOR_PIPE, .kernel = "*pipe_read|*pipe_write|pipe_wait_*|fifo_open" },
	{ WAIT_FOR_CHILD, .kernel = "do_wait|kernel_wait4|kernel_waitid|*_sys_vfork|kernel_clone" },
	{ WAIT_FOR_TIME, .kernel = "*_nanosleep|hrtimer_nanosleep*|common_nsleep*|timerfd_read*" },
};

/* The innermost frames, leaf first. */
struct judged_stack {
	const struct profile *profile;
	const struct profile_frame *frames[MAX_JUDGED_FRAMES];
	size_t n_kernel, n;
	bool is_all_native; /* and whole */
};

static bool matches(struct sized_string pattern, const char *name)
{
	size_t length = strlen(name), fixed = pattern.length;
	bool has_any_start = fixed && pattern.text[0] == '*';
	bool has_any_end = fixed && pattern.text[fixed - 1] == '*';
	fixed -= has_any_start + has_any_end;
	const char *text = pattern.text + has_any_start;
	if (has_any_start && has_any_end)
		return memmem(name, length, text, fixed);
	if (length < fixed || (length > fixed && !has_any_start && !has_any_end))
		return false;
	return memcmp(has_any_start ? name + length - fixed : name, text, fixed) == 0;
}

static bool next_pattern(const char **list, struct sized_string *ret)
{
	*ret = (struct sized_string){ *list, strcspn(*list, "|") };
	*list += ret->length + !!ret->text[ret->length];
	return ret->length;
}

static bool is_of_program(const struct profile_frame *frame)
{
	return frame->kind == FRAME_JIT || frame->kind == FRAME_INTERPRETED;
}

static bool has_function(const struct judged_stack *stack, size_t first, size_t end,
			 const char *list)
{
	for (struct sized_string pattern; next_pattern(&list, &pattern);) {
		const char *arrow = memchr(pattern.text, '>', pattern.length), *callee = "";
		struct sized_string called = { 0 };
		if (arrow) {
			called = (struct sized_string){ arrow + 1,
							pattern.text + pattern.length - arrow - 1 };
			pattern.length -= called.length + 1;
		}
		for (size_t i = first; i < end; i++) {
			const char *name = profile_string(stack->profile, stack->frames[i]->name);
			if (matches(pattern, name) && (!arrow || matches(called, callee)))
				return true;
			if (is_of_program(stack->frames[i]))
				callee = name;
		}
	}
	return false;
}

static bool is_thread_of_runtime(const struct judged_stack *stack, const char *list)
{
	const struct profile *profile = stack->profile;
	for (struct sized_string pattern; stack->is_all_native && next_pattern(&list, &pattern);)
		for (size_t i = stack->n_kernel; i < stack->n; i++) {
			uint32_t path = profile->files.items[stack->frames[i]->file].path;
			if (matches(pattern, basename(profile_string(profile, path))))
				return true;
		}
	return false;
}

static bool holds(const struct wait_rule *rule, const struct judged_stack *stack, unsigned flags)
{
	return (flags & rule->flag) == rule->flag &&
	       (!rule->kernel || has_function(stack, 0, stack->n_kernel, rule->kernel)) &&
	       (!rule->user || has_function(stack, stack->n_kernel, stack->n, rule->user)) &&
	       (!rule->runtime || is_thread_of_runtime(stack, rule->runtime));
}

enum wait_kind wait_kind_of(const struct profile *profile, uint32_t stack, unsigned flags)
{
	struct judged_stack judged = { profile, .is_all_native = true };
	for (; stack && judged.n < MAX_JUDGED_FRAMES; stack = profile->nodes.items[stack].parent) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->nodes.items[stack].frame];
		judged.frames[judged.n++] = frame;
		if (frame->kind == FRAME_KERNEL)
			judged.n_kernel = judged.n;
		else
			judged.is_all_native &= frame->kind == FRAME_NATIVE;
	}
	judged.is_all_native &= !stack;
	for (const struct wait_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		if (holds(rule, &judged, flags))
			return rule->kind;
	return WAIT_FOR_OTHER;
}

static const struct {
	const char *name;
	bool is_never_idle;
} kinds[N_WAIT_KINDS] = {
	[WAIT_FOR_CPU] = { "cpu", true },	  [WAIT_FOR_QUOTA] = { "throttled", true },
	[WAIT_FOR_DISK] = { "disk", true },	  [WAIT_FOR_LOCK] = { "lock", true },
	[WAIT_FOR_CONDITION] = { "lock", false }, [WAIT_FOR_SOCKET] = { "socket", false },
	[WAIT_FOR_PIPE] = { "pipe", false },	  [WAIT_FOR_CHILD] = { "child", false },
	[WAIT_FOR_TIME] = { "sleep", false },	  [WAIT_FOR_WORK] = { "idle", false },
	[WAIT_FOR_OTHER] = { "other", false },
};

enum wait_kind wait_kind_at_age(enum wait_kind kind, int64_t age_ns)
{
	return age_ns < IDLE_AFTER_NS || kinds[kind].is_never_idle ? kind : WAIT_FOR_WORK;
}

const char *wait_kind_name(enum wait_kind kind)
{
	return kinds[kind].name;
}
