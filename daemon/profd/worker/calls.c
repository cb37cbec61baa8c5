#include "profd/worker/calls.h"

#include <poll.h>
#include <stdarg.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "profile/codec.h"
#include "rpc/protocol.h"

#define MAX_CALL_BYTES (256 * KIB)
#define CALL_LIMIT_NS (5 * NS_PER_S) /* to send a whole call */
#define QUERY_LIMIT_NS (30 * NS_PER_S)
#define REPLY_LIMIT_NS (30 * NS_PER_S)

enum {
	MAX_NESTING = 8
};

void service_init(struct service *service, struct mailbox *mailbox, struct history *history)
{
	*service = (struct service){ .mailbox = mailbox, .history = history };
	sem_init(&service->query_turns[false], 0, 1);
	sem_init(&service->query_turns[true], 0, 2);
}

static bool wait_until_ready(int fd, short events, int64_t deadline_ns)
{
	int64_t left_ms = (deadline_ns - clock_ns(CLOCK_MONOTONIC)) / NS_PER_MS;
	return left_ms > 0 &&
	       poll(&(struct pollfd){ .fd = fd, .events = events }, 1, (int)left_ms) != 0;
}

static bool send_all(int fd, const void *bytes, size_t size)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + REPLY_LIMIT_NS;
	for (size_t sent = 0; sent < size;) {
		ssize_t n = send(fd, (const char *)bytes + sent, size - sent,
				 MSG_DONTWAIT | MSG_NOSIGNAL);
		if (n < 0 && (errno != EAGAIN || !wait_until_ready(fd, POLLOUT, deadline_ns))) {
			shutdown(fd, SHUT_RDWR);
			return false;
		}
		sent += MAX(n, 0);
	}
	return true;
}

PRINTF(2) static bool send_message(int fd, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text;
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return false;
	bool was_sent = send_all(fd, text, length + 1);
	free(text);
	return was_sent;
}

void calls_refuse(int fd, const char *error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEANUP(json_decref) json_t *message = json_vsprintf(format, arguments);
	va_end(arguments);
	CLEANUP(free) char *text = message ? json_dumps(message, JSON_ENCODE_ANY) : NULL;
	send_message(fd, "{\"error\":\"%s\",\"parameters\":{\"message\":%s}}", error,
		     text ?: "\"\"");
}

static void refuse_query(int fd, int err)
{
	if (err == -ETIME || err == -ETIMEDOUT)
		calls_refuse(fd, RPC_ERROR_LIMIT,
			     "the query took over %lld s; ask about a shorter range",
			     QUERY_LIMIT_NS / NS_PER_S);
	else if (err == -E2BIG)
		calls_refuse(
			fd, RPC_ERROR_LIMIT,
			"the answer is larger than max-memory; ask about a shorter range or fewer processes");
	else if (err == -EBADMSG)
		calls_refuse(
			fd, RPC_ERROR_FAILED,
			"the history is damaged and is being set aside; ask again in ten seconds");
	else
		calls_refuse(fd, RPC_ERROR_FAILED, "cannot read the history: %s",
			     strerrordesc_np(-err));
}

static int run_query(struct service *service, const struct caller *caller,
		     const struct selector *selector, void **ret, size_t *ret_size)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + QUERY_LIMIT_NS;
	sem_t *turn = &service->query_turns[caller->sees_everything];
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };
	if (TEMP_FAILURE_RETRY(sem_clockwait(turn, CLOCK_MONOTONIC, &deadline)) < 0)
		return -errno;
	free(mailbox_ask(service->mailbox));
	CLEANUP(profile_free) struct profile *profile = NULL;
	int err = history_query(service->history, selector, deadline_ns, &profile)
			  ?: profile_encode(profile, ret, ret_size);
	sem_post(turn);
	return err;
}

static void answer_query(struct service *service, const struct caller *caller, json_t *parameters)
{
	struct selector selector;
	const char *bad_field = "";
	int err = selector_from_json(parameters, &selector, &bad_field);
	if (err < 0) {
		calls_refuse(caller->fd, RPC_ERROR_PARAMETER,
			     "the parameter '%s' is unknown or has a bad value", bad_field);
		return;
	}
	selector.restrict_to_uid = !caller->sees_everything;
	selector.uid = caller->uid;
	CLEANUP(free) void *bytes = NULL;
	size_t size = 0;
	err = run_query(service, caller, &selector, &bytes, &size);
	selector_release(&selector);
	if (err < 0)
		refuse_query(caller->fd, err);
	else if (send_message(caller->fd, "{\"parameters\":{\"bytes\":%zu%s}}", size,
			      caller->sees_everything ? "" : ",\"own_only\":true"))
		send_all(caller->fd, bytes, size);
}

static void answer_status(struct service *service, const struct caller *caller)
{
	CLEANUP(free) char *status = mailbox_ask(service->mailbox);
	if (status)
		send_message(caller->fd, "{\"parameters\":%s}", status);
	else
		calls_refuse(caller->fd, RPC_ERROR_FAILED, "the daemon is out of memory");
}

static bool is_too_deep(const char *json)
{
	bool in_string = false;
	int depth = 0;
	for (const char *c = json; *c && depth <= MAX_NESTING; c++) {
		if (in_string && c[0] == '\\' && c[1])
			c++;
		else if (*c == '"')
			in_string = !in_string;
		else if (!in_string)
			depth += (*c == '[' || *c == '{') - (*c == ']' || *c == '}');
	}
	return depth > MAX_NESTING;
}

static void answer(struct service *service, const struct caller *caller, const char *text)
{
	if (is_too_deep(text)) {
		calls_refuse(caller->fd, RPC_ERROR_LIMIT, "a call may nest at most %d deep",
			     MAX_NESTING);
		return;
	}
	json_error_t error;
	CLEANUP(json_decref) json_t *call = json_loads(text, JSON_REJECT_DUPLICATES, &error);
	const char *method = json_string_value(json_object_get(call, "method"));
	if (!call)
		calls_refuse(caller->fd, RPC_ERROR_PARAMETER, "the call is not JSON, at byte %d",
			     error.position);
	else if (method && strcmp(method, RPC_STATUS) == 0)
		answer_status(service, caller);
	else if (method && strcmp(method, RPC_QUERY) == 0)
		answer_query(service, caller, json_object_get(call, "parameters"));
	else
		calls_refuse(caller->fd, RPC_ERROR_METHOD,
			     "the methods are " RPC_STATUS " and " RPC_QUERY);
}

/* Reads until @buffer holds a NUL. */
static bool receive_call(int fd, char *buffer, size_t *size)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + CALL_LIMIT_NS;
	for (size_t searched = 0; !memchr(buffer + searched, '\0', *size - searched);) {
		searched = *size;
		if (*size == MAX_CALL_BYTES) {
			calls_refuse(fd, RPC_ERROR_LIMIT, "a call may have at most %llu bytes",
				     MAX_CALL_BYTES);
			return false;
		}
		if (!wait_until_ready(fd, POLLIN, deadline_ns)) {
			calls_refuse(fd, RPC_ERROR_LIMIT,
				     "a call must arrive within %lld s, and end with a NUL",
				     CALL_LIMIT_NS / NS_PER_S);
			return false;
		}
		ssize_t n = recv(fd, buffer + *size, MAX_CALL_BYTES - *size, MSG_DONTWAIT);
		if (n == 0 || (n < 0 && errno != EAGAIN))
			return false;
		*size += MAX(n, 0);
	}
	return true;
}

void calls_serve(struct service *service, const struct caller *caller)
{
	CLEANUP(free) char *buffer = malloc(MAX_CALL_BYTES);
	for (size_t size = 0; buffer && receive_call(caller->fd, buffer, &size);) {
		answer(service, caller, buffer);
		size_t used = strlen(buffer) + 1;
		size -= used;
		memmove(buffer, buffer + used, size);
	}
}
