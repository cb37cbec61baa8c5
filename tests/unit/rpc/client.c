/* The client, against a peer that gives one canned reply. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "rpc/client.h"

#include <cmocka.h>

struct peer {
	int listener;
	const char *reply;
	size_t size;
};

static void *serve(void *context)
{
	const struct peer *peer = context;
	CLEANUP(close) int fd = accept(peer->listener, NULL, NULL);
	for (char byte = 1; byte && read(fd, &byte, 1) == 1;)
		continue;
	send(fd, peer->reply, peer->size, MSG_NOSIGNAL);
	return NULL;
}

static int query(const char *reply, size_t size, struct rpc_error *error)
{
	char directory[] = "/tmp/profd-rpc.XXXXXX";
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	assert_non_null(mkdtemp(directory));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", directory);
	CLEANUP(close) int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(listener, 1), 0);

	struct peer peer = { listener, reply, size };
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, serve, &peer), 0);
	CLEANUP(profile_free) struct profile *profile = NULL;
	int err = rpc_query(address.sun_path, &SELECTOR_ALL, &profile, &(bool){ false }, error);
	pthread_join(thread, NULL);
	unlink(address.sun_path);
	rmdir(directory);
	return err;
}
#define QUERY(literal, error) query(literal, sizeof(literal) - 1, error)

static void a_refusal_keeps_its_name_and_message(UNUSED void **state)
{
	struct rpc_error error;
	assert_int_equal(QUERY("{\"error\": \"" RPC_ERROR_LIMIT
			       "\", \"parameters\": {\"message\": \"too slow\"}}\0",
			       &error),
			 -EREMOTE);
	assert_string_equal(error.name, RPC_ERROR_LIMIT);
	assert_string_equal(error.message, "too slow");
}

static void a_broken_reply_is_an_error(UNUSED void **state)
{
	struct rpc_error error;
	assert_int_equal(QUERY("", &error), -ECONNRESET);
	assert_int_equal(QUERY("{\"parameters\": {\"bytes\": 9}}\0cut", &error), -ECONNRESET);
	assert_int_equal(QUERY("HTTP/1.1 400\0", &error), -EPROTO);
	assert_int_equal(QUERY("{\"parameters\": {\"bytes\": -1}}\0", &error), -EPROTO);
	assert_int_equal(QUERY("{\"parameters\": {\"bytes\": 999999999999}}\0", &error), -EPROTO);

	CLEANUP(free) char *endless = malloc(2 * MIB);
	memset(endless, ' ', 2 * MIB);
	assert_int_equal(query(endless, 2 * MIB, &error), -EPROTO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refusal_keeps_its_name_and_message),
		cmocka_unit_test(a_broken_reply_is_an_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
