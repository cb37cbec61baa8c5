/* The limits of time on a query and on its reply, shortened so that nobody waits 30 seconds. */
#include "profd/worker/server/methods.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "rpc/protocol.h"

#include <cmocka.h>

#define QUERY "{\"method\":\"" RPC_QUERY "\"}"

static char directory[] = "/tmp/profd-test.XXXXXX";
static struct history *history;
static struct catch_up catch_up;
static struct service service;

static const char *query(bool sees_everything)
{
	static char reply[4096];
	int fds[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	assert_int_equal(write(fds[0], QUERY, sizeof(QUERY)), sizeof(QUERY));
	shutdown(fds[0], SHUT_WR);
	methods_serve(&service, &(struct caller){ fds[1], 1000, sees_everything });
	assert_true(read(fds[0], reply, sizeof(reply) - 1) > 0);
	close(fds[0]);
	close(fds[1]);
	return reply;
}

static void the_limits_are_those_of_the_manual(UNUSED void **state)
{
	assert_int_equal(service.call_limit_ns, 5 * NS_PER_S);
	assert_int_equal(service.query_limit_ns, 30 * NS_PER_S);
	assert_int_equal(service.reply_limit_ns, 30 * NS_PER_S);
}

static void a_query_ends_at_its_limit_and_gives_up_its_turn(UNUSED void **state)
{
	service.query_limit_ns = 0;
	const char *reply = query(false);
	assert_true(strstr(reply, RPC_ERROR_LIMIT) && strstr(reply, "shorter range"));
	service.query_limit_ns = 30 * NS_PER_S;
	assert_non_null(strstr(query(false), "\"bytes\""));
}

static void a_users_long_query_does_not_hold_up_root(UNUSED void **state)
{
	sem_wait(&service.query_turns[false]);
	assert_non_null(strstr(query(true), "\"bytes\""));
	service.query_limit_ns = NS_PER_MS;
	const char *reply = query(false);
	assert_true(strstr(reply, RPC_ERROR_LIMIT) && strstr(reply, "busy"));
}

static void a_client_that_reads_nothing_is_dropped_with_its_other_calls(UNUSED void **state)
{
	static const char empty_calls[64 * KIB];
	service.reply_limit_ns = 10 * NS_PER_MS;
	int fds[2], n_unread;
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	assert_int_equal(write(fds[0], empty_calls, sizeof(empty_calls)), sizeof(empty_calls));
	assert_int_equal(write(fds[0], QUERY, sizeof(QUERY)), sizeof(QUERY));
	/* Either would crash the query. */
	service.history = NULL;
	service.catch_up = NULL;
	methods_serve(&service, &(struct caller){ .fd = fds[1] });
	assert_int_equal(ioctl(fds[0], FIONREAD, &n_unread), 0);
	assert_true(n_unread > 0);
	close(fds[0]);
	close(fds[1]);
}

static int reset(UNUSED void **state)
{
	service_init(&service, &catch_up, history);
	return 0;
}

static int set_up(UNUSED void **state)
{
	catch_up_init(&catch_up, -1);
	catch_up_answer(&catch_up, INT64_MAX, NULL);
	CLEANUP(profile_free) struct profile *live = profile_new();
	struct profile_span span = { NS_PER_DAY, NS_PER_DAY + NS_PER_S, .n_cpus = 1 };
	return !mkdtemp(directory) || chdir(directory) || ARRAY_PUSH(&live->spans, span) ||
	       history_open(directory, &(struct history_limits){ .keep_everything = true },
			    &history) ||
	       history_take(history, live, true) || history_sync(history, span.end_ns);
}

static int tear_down(UNUSED void **state)
{
	history_close(history);
	return unlink(HISTORY_FILE) || rmdir(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_limits_are_those_of_the_manual, reset),
		cmocka_unit_test_setup(a_query_ends_at_its_limit_and_gives_up_its_turn, reset),
		cmocka_unit_test_setup(a_users_long_query_does_not_hold_up_root, reset),
		cmocka_unit_test_setup(a_client_that_reads_nothing_is_dropped_with_its_other_calls,
				       reset),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
