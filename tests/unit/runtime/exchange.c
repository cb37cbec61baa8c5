/* A round of questions to a reader whose replies are written beforehand. */
#include "runtime/readers/exchange.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/socket.h>

#include <cmocka.h>

static int ends[2];
static int64_t time_ns, tick_ns;
static struct exchange exchange;

static int64_t now_ns(UNUSED struct host *host, UNUSED clockid_t clock)
{
	return time_ns += tick_ns;
}

static int open_reader(UNUSED struct host *host, const struct request *request)
{
	assert_int_equal(request->kind, REQUEST_READER);
	return ends[0] < 0 ? -EAGAIN : TAKE_FD(ends[0]);
}

static int set_up(UNUSED void **state)
{
	static struct host host = { .now_ns = now_ns, .open = open_reader };
	exchange = (struct exchange){ &host, .fd = -1 };
	tick_ns = 0;
	for (uint64_t i = 0; i < MAX_QUESTIONS + 2; i++)
		assert_int_equal(ARRAY_PUSH(&exchange.questions, (struct question){ .address = i }),
				 0);
	return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

static int tear_down(UNUSED void **state)
{
	exchange_close(&exchange);
	close_cleanup(&ends[0]);
	close_cleanup(&ends[1]);
	ARRAY_RELEASE(&exchange.questions);
	ARRAY_RELEASE(&exchange.answers);
	return 0;
}

/* A letter stands for the answers, which a round does not look into. */
static void reply(enum reading_status status, uint32_t n_answers, char letter)
{
	struct {
		struct answers_head head;
		char letter;
	} message = { { status, .n_answers = n_answers }, letter };
	assert_true(send(ends[1], &message, sizeof(message.head) + 1, 0) > 0);
}

static void expect_questions(uint64_t first, size_t n)
{
	struct {
		struct questions_head head;
		struct question questions[MAX_QUESTIONS + 1];
	} message;
	assert_int_equal(recv(ends[1], &message, sizeof(message), MSG_DONTWAIT),
			 sizeof(message.head) + n * sizeof(*message.questions));
	assert_int_equal(message.questions[0].address, first);
}

static void expect_failure(int err)
{
	exchange_run(&exchange);
	assert_int_equal(exchange.err, err);
	assert_int_equal(exchange.fd, -1);
}

static void what_a_reply_leaves_unanswered_is_asked_again(UNUSED void **state)
{
	reply(READING_READY, 1, 'a');
	reply(READING_READY, MAX_QUESTIONS, 'b');
	reply(READING_READY, 1, 'c');
	exchange_run(&exchange);
	assert_int_equal(exchange.err, 0);
	assert_int_equal(exchange.last.n_answers, MAX_QUESTIONS + 2);
	assert_int_equal(exchange.answers.n, 3);
	assert_memory_equal(exchange.answers.items, "abc", 3);
	expect_questions(0, MAX_QUESTIONS);
	expect_questions(1, MAX_QUESTIONS);
	expect_questions(MAX_QUESTIONS + 1, 1);
}

static void but_not_once_the_round_has_taken_long(UNUSED void **state)
{
	tick_ns = NS_PER_S;
	reply(READING_READY, 1, 'a');
	reply(READING_READY, 1, 'b');
	exchange_run(&exchange);
	assert_int_equal(exchange.err, 0);
	assert_int_equal(exchange.last.n_answers, 1);
}

static void a_runtime_that_has_gone_ends_the_round(UNUSED void **state)
{
	reply(READING_READY, 1, 'a');
	reply(READING_GONE, 0, 'b');
	exchange_run(&exchange);
	assert_int_equal(exchange.err, 0);
	assert_int_equal(exchange.last.status, READING_GONE);
}

static void a_reader_that_cannot_be_started_fails(UNUSED void **state)
{
	close(TAKE_FD(ends[0]));
	expect_failure(-EAGAIN);
}

static void so_does_a_silent_one(UNUSED void **state)
{
	expect_failure(-ETIMEDOUT);
}

static void and_one_that_has_died(UNUSED void **state)
{
	close(TAKE_FD(ends[1]));
	expect_failure(-EPIPE);
}

static void and_one_that_dies_after_a_reply(UNUSED void **state)
{
	reply(READING_READY, 1, 'a');
	shutdown(ends[1], SHUT_WR);
	expect_failure(-ECONNRESET);
}

static void and_one_that_sends_half_a_head(UNUSED void **state)
{
	assert_int_equal(send(ends[1], "half", 4, 0), 4);
	expect_failure(-ECONNRESET);
}

static void and_one_that_answers_more_than_it_was_asked(UNUSED void **state)
{
	reply(READING_READY, MAX_QUESTIONS, 'a');
	reply(READING_READY, 3, 'b');
	expect_failure(-EBADMSG);
}

static void and_one_that_answers_nothing(UNUSED void **state)
{
	reply(READING_READY, 0, 'a');
	expect_failure(-EBADMSG);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(what_a_reply_leaves_unanswered_is_asked_again),
		TEST(but_not_once_the_round_has_taken_long),
		TEST(a_runtime_that_has_gone_ends_the_round),
		TEST(a_reader_that_cannot_be_started_fails),
		TEST(so_does_a_silent_one),
		TEST(and_one_that_has_died),
		TEST(and_one_that_dies_after_a_reply),
		TEST(and_one_that_sends_half_a_head),
		TEST(and_one_that_answers_more_than_it_was_asked),
		TEST(and_one_that_answers_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
