#include "runtime/readers/exchange.h"

#include <poll.h>
#include <sys/socket.h>

#define REPLY_NS (2 * NS_PER_S)
#define ROUND_NS (250 * NS_PER_MS) /* after which the other questions are left for the next */
#define MAX_ANSWERS_BYTES (1 * MIB)

void exchange_close(struct exchange *exchange)
{
	close_cleanup(&exchange->fd);
	exchange->fd = -1;
}

static int ask(struct exchange *exchange, size_t first)
{
	size_t n = MIN(exchange->questions.n - first, MAX_QUESTIONS);
	struct iovec parts[] = { { &exchange->head, sizeof(exchange->head) },
				 { n ? exchange->questions.items + first : NULL,
				   n * sizeof(struct question) } };
	if (sendmsg(exchange->fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
		    MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return -errno;
	if (poll(&(struct pollfd){ .fd = exchange->fd, .events = POLLIN }, 1,
		 REPLY_NS / NS_PER_MS) <= 0)
		return -ETIMEDOUT;

	uint8_t reply[MAX_REPLY_BYTES];
	ssize_t size = recv(exchange->fd, reply, sizeof(reply), MSG_DONTWAIT) -
		       (ssize_t)sizeof(exchange->last);
	if (size < 0)
		return -ECONNRESET;
	memcpy(&exchange->last, reply, sizeof(exchange->last));
	size_t n_answers = exchange->last.n_answers;
	if (n_answers > n || (n && !n_answers && exchange->last.status == READING_READY))
		return -EBADMSG;
	if (ARRAY_RESERVE(&exchange->answers, size + 1) < 0)
		return -ENOMEM;
	memcpy(exchange->answers.items + exchange->answers.n, reply + sizeof(exchange->last), size);
	exchange->answers.n += size;
	exchange->last.n_answers += first;
	return 0;
}

void exchange_run(struct exchange *exchange)
{
	struct host *host = exchange->host;
	int64_t start_ns = host->now_ns(host, CLOCK_MONOTONIC);
	if (exchange->fd < 0)
		exchange->fd = host->open(host, &(struct request){ .kind = REQUEST_READER,
								   .lineage = exchange->lineage });
	exchange->last = (struct answers_head){ 0 };
	exchange->err = MIN(exchange->fd, 0);
	exchange->duration_ns = 0;
	for (bool is_done = false; !exchange->err && !is_done;) {
		exchange->err = ask(exchange, exchange->last.n_answers);
		exchange->duration_ns = host->now_ns(host, CLOCK_MONOTONIC) - start_ns;
		is_done = exchange->last.status != READING_READY ||
			  exchange->last.n_answers == exchange->questions.n ||
			  exchange->answers.n > MAX_ANSWERS_BYTES ||
			  exchange->duration_ns > ROUND_NS;
	}
	if (exchange->err)
		exchange_close(exchange);
}
