#include "profd/worker/server/methods.h"

#include <poll.h>
#include <stdarg.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "profd/worker/usage.h"
#include "profile/codec/codec.h"
#include "rpc/protocol.h"

#define MAX_CALL_BYTES (256 * KIB)

enum {
	MAX_NESTING = 8,
	/* As parts of max-memory: what is left for the worker to grow, and what a query gets. */
	SPARE_DIVISOR = 16,
	LEAST_QUERY_DIVISOR = 48, /* so that the three that may run at once fit in what is spare */
	RESTRICTED_QUERY_DIVISOR = 4,
};

struct conversation {
	struct service *service;
	const struct caller *caller;
	int64_t reply_limit_ns;
	bool has_ended; /* so that calls which were sent ahead are not worked on for nobody */
};

void service_init(struct service *service, struct catch_up *catch_up, struct history *history)
{
	*service = (struct service){ .catch_up = catch_up,
				     .history = history,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .call_limit_ns = 5 * NS_PER_S,
				     .query_limit_ns = 30 * NS_PER_S,
				     .reply_limit_ns = 30 * NS_PER_S };
	sem_init(&service->query_turns[false], 0, 1);
	sem_init(&service->query_turns[true], 0, 2);
}

static bool wait_until_ready(int fd, short events, int64_t deadline_ns)
{
	int64_t left_ms = (deadline_ns - clock_ns(CLOCK_MONOTONIC)) / NS_PER_MS;
	return left_ms > 0 &&
	       poll(&(struct pollfd){ .fd = fd, .events = events }, 1, (int)left_ms) != 0;
}

static void send_all(struct conversation *talk, const void *bytes, size_t size)
{
	int fd = talk->caller->fd;
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + talk->reply_limit_ns;
	for (size_t sent = 0; sent < size && !talk->has_ended;) {
		ssize_t n = send(fd, (const char *)bytes + sent, size - sent,
				 MSG_DONTWAIT | MSG_NOSIGNAL);
		if (n < 0 && (errno != EAGAIN || !wait_until_ready(fd, POLLOUT, deadline_ns)))
			talk->has_ended = true;
		sent += MAX(n, 0);
	}
}

PRINTF(2) static void send_message(struct conversation *talk, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text;
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		talk->has_ended = true;
		return;
	}
	send_all(talk, text, length + 1);
	free(text);
}

PRINTF(3) static void refuse(struct conversation *talk, const char *error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEANUP(json_decref) json_t *message = json_vsprintf(format, arguments);
	va_end(arguments);
	CLEANUP(free) char *text = message ? json_dumps(message, JSON_ENCODE_ANY) : NULL;
	send_message(talk, "{\"error\":\"%s\",\"parameters\":{\"message\":%s}}", error,
		     text ?: "\"the daemon is out of memory\"");
}

void methods_turn_away(int fd, const char *message)
{
	refuse(&(struct conversation){ .caller = &(struct caller){ .fd = fd } }, RPC_ERROR_LIMIT,
	       "%s", message);
}

static void refuse_query(struct conversation *talk, int err)
{
	long long limit_s = talk->service->query_limit_ns / NS_PER_S;
	if (err == -ETIME)
		refuse(talk, RPC_ERROR_LIMIT,
		       "the query took over %lld s; ask about a shorter range", limit_s);
	else if (err == -ETIMEDOUT)
		refuse(talk, RPC_ERROR_LIMIT,
		       "other queries kept the daemon busy for %lld s; ask again later", limit_s);
	else if (err == -E2BIG)
		refuse(talk, RPC_ERROR_LIMIT,
		       "not even the totals fit within max-memory; ask about a shorter range");
	else if (err == -EBADMSG)
		refuse(talk, RPC_ERROR_FAILED,
		       "the history is damaged, and could not be salvaged; see 'profctl status'");
	else if (err == -ENOMEM)
		refuse(talk, RPC_ERROR_FAILED, "the daemon is out of memory");
	else
		refuse(talk, RPC_ERROR_FAILED, "cannot read the history: %s",
		       strerrordesc_np(-err));
}

/*
 * A query gets most of what max-memory has left beside all that the worker holds, which includes
 * the replies that are still being read. The rest is for a query that comes meanwhile.
 */
static uint64_t promise_memory(struct service *service, const struct caller *caller)
{
	uint64_t limit = history_max_query_bytes(service->history);
	pthread_mutex_lock(&service->lock);
	uint64_t taken = process_resident_bytes(getpid()).all + service->copy_bytes +
			 service->promised_bytes + limit / SPARE_DIVISOR;
	uint64_t bytes = MAX((limit - MIN(taken, limit)) / 4 * 3, limit / LEAST_QUERY_DIVISOR);
	if (!caller->sees_everything)
		bytes = MIN(bytes, limit / RESTRICTED_QUERY_DIVISOR);
	service->promised_bytes += bytes;
	pthread_mutex_unlock(&service->lock);
	return bytes;
}

static void return_memory(struct service *service, uint64_t bytes)
{
	pthread_mutex_lock(&service->lock);
	service->promised_bytes -= bytes;
	pthread_mutex_unlock(&service->lock);
}

static int run_query(struct service *service, const struct caller *caller,
		     const struct selector *selector, void **ret, size_t *ret_size)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + service->query_limit_ns;
	sem_t *turn = &service->query_turns[caller->sees_everything];
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };
	if (TEMP_FAILURE_RETRY(sem_clockwait(turn, CLOCK_MONOTONIC, &deadline)) < 0)
		return -errno;
	free(catch_up_ask(service->catch_up, selector_takes_measures(selector)));
	uint64_t max_bytes = promise_memory(service, caller);
	struct profile *profile = NULL;
	int err = history_answer(service->history, selector, deadline_ns, max_bytes, &profile)
			  ?: profile_encode(profile, ret, ret_size);
	profile_free(profile);
	return_memory(service, max_bytes);
	sem_post(turn);
	return err;
}

static void answer_query(struct conversation *talk, json_t *parameters)
{
	const struct caller *caller = talk->caller;
	struct selector selector;
	const char *bad_field = "";
	CLEANUP(free) void *bytes = NULL;
	size_t size = 0;
	int err = selector_from_json(parameters, &selector, &bad_field);
	if (err == -EINVAL) {
		refuse(talk, RPC_ERROR_PARAMETER,
		       "the parameter '%s' is unknown, has a bad value, or is past the limit of "
		       "%d entries or %d bytes",
		       bad_field, RPC_MAX_LIST, RPC_MAX_STRING);
		return;
	}
	if (!err) {
		selector.restrict_to_uid = !caller->sees_everything;
		selector.uid = caller->uid;
		err = run_query(talk->service, caller, &selector, &bytes, &size);
		selector_release(&selector);
	}
	if (err < 0) {
		refuse_query(talk, err);
		return;
	}
	send_message(talk, "{\"parameters\":{\"bytes\":%zu%s}}", size,
		     caller->sees_everything ? "" : ",\"own_only\":true");
	send_all(talk, bytes, size);
}

static void answer_status(struct conversation *talk)
{
	CLEANUP(free) char *status = catch_up_ask(talk->service->catch_up, false);
	if (status)
		send_message(talk, "{\"parameters\":%s}", status);
	else
		refuse(talk, RPC_ERROR_FAILED, "the daemon is out of memory");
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

static void answer(struct conversation *talk, const char *text)
{
	if (is_too_deep(text)) {
		refuse(talk, RPC_ERROR_LIMIT, "a call may nest at most %d deep", MAX_NESTING);
		return;
	}
	json_error_t error;
	CLEANUP(json_decref) json_t *call = json_loads(text, JSON_REJECT_DUPLICATES, &error);
	const char *method = json_string_value(json_object_get(call, "method"));
	if (!call)
		refuse(talk, RPC_ERROR_PARAMETER, "the call is not JSON, at byte %d",
		       error.position);
	else if (method && strcmp(method, RPC_STATUS) == 0)
		answer_status(talk);
	else if (method && strcmp(method, RPC_QUERY) == 0)
		answer_query(talk, json_object_get(call, "parameters"));
	else
		refuse(talk, RPC_ERROR_METHOD, "the methods are " RPC_STATUS " and " RPC_QUERY);
}

/* Reads until @buffer holds a NUL. */
static bool receive_call(struct conversation *talk, char *buffer, size_t *size)
{
	int fd = talk->caller->fd;
	int64_t limit_ns = talk->service->call_limit_ns;
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + limit_ns;
	for (size_t searched = 0; !memchr(buffer + searched, '\0', *size - searched);) {
		searched = *size;
		if (*size == MAX_CALL_BYTES) {
			refuse(talk, RPC_ERROR_LIMIT, "a call may have at most %llu bytes",
			       MAX_CALL_BYTES);
			return false;
		}
		if (!wait_until_ready(fd, POLLIN, deadline_ns)) {
			refuse(talk, RPC_ERROR_LIMIT,
			       "a call must arrive within %lld s, and end with a NUL",
			       (long long)(limit_ns / NS_PER_S));
			return false;
		}
		ssize_t n = recv(fd, buffer + *size, MAX_CALL_BYTES - *size, MSG_DONTWAIT);
		if (n == 0 && *size)
			refuse(talk, RPC_ERROR_PARAMETER, "a call must end with a NUL");
		if (n == 0 || (n < 0 && errno != EAGAIN))
			return false;
		*size += MAX(n, 0);
	}
	return true;
}

void methods_serve(struct service *service, const struct caller *caller)
{
	struct conversation talk = { service, caller, service->reply_limit_ns, false };
	CLEANUP(free) char *buffer = calloc(1, MAX_CALL_BYTES);
	if (!buffer)
		refuse(&talk, RPC_ERROR_FAILED, "the daemon is out of memory");
	for (size_t size = 0; buffer && !talk.has_ended && receive_call(&talk, buffer, &size);) {
		answer(&talk, buffer);
		size_t used = strlen(buffer) + 1;
		size -= used;
		memmove(buffer, buffer + used, size);
	}
}
