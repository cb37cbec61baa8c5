#include "profctl/debug/child.h"

#include <sys/socket.h>

#include "../object/workshop.h"
#include "base/clock.h"

static void expect(debug_task *task, int64_t limit_ns, int error, const char *reply)
{
	CLEANUP(seccomp_release) scmp_filter_ctx filter = debug_child_filter();
	CLEANUP(close) int inherited = open("readable", O_RDONLY | O_CREAT, 0600);
	struct debug_child child;
	debug_child_start(&child, filter, limit_ns, task, &inherited);
	while (child.pid)
		debug_children_wait(&child, 1);
	assert_int_equal(child.error, error);
	assert_int_equal(ARRAY_PUSH(&child.reply, '\0'), 0);
	assert_string_equal(child.reply.items, reply);
	ARRAY_RELEASE(&child.reply);
}

static void list_powers(const void *inherited, FILE *reply)
{
	fputs(lseek(*(const int *)inherited, 0, SEEK_SET) == 0 ? "inherit " : "", reply);
	fputs(open("readable", O_RDONLY) >= 0 ? "read " : "", reply);
	fputs(open("readable", O_WRONLY) >= 0 ? "write " : "", reply);
	fputs(open("new", O_RDONLY | O_CREAT, 0600) >= 0 ? "create " : "", reply);
	fputs(unlink("readable") == 0 ? "delete " : "", reply);
	fputs(socket(AF_UNIX, SOCK_STREAM, 0) >= 0 ? "socket " : "", reply);
}

static void can_only_read(void **state UNUSED)
{
	expect(list_powers, NS_PER_MINUTE, 0, "read ");
}

static void crash(const void *context UNUSED, FILE *reply)
{
	fputs("before", reply);
	fflush(reply);
	__asm__ volatile("int3");
	fputs(" and after", reply);
}

static void a_crash_cuts_the_reply_short(void **state UNUSED)
{
	expect(crash, NS_PER_MINUTE, 0, "before");
}

static void stall(const void *context UNUSED, FILE *reply)
{
	fprintf(reply, "%d", open("fifo", O_RDONLY));
}

static void a_stalled_child_is_given_up(void **state UNUSED)
{
	shell("mkfifo fifo");
	expect(stall, 50 * NS_PER_MS, -ETIME, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(can_only_read),
		cmocka_unit_test(a_crash_cuts_the_reply_short),
		cmocka_unit_test(a_stalled_child_is_given_up),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
