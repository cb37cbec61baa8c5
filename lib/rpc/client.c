#include "rpc/client.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "profile/codec/codec.h"

#define MAX_MESSAGE_BYTES MIB
#define MAX_PROFILE_BYTES (4 * GIB)

enum {
	STATUS_TIMEOUT_S = 15,
	QUERY_TIMEOUT_S = 120, /* beyond the daemon's own deadline, whose refusal says more */
};

static int socket_error(void)
{
	return errno == EAGAIN ? -ETIMEDOUT : -errno;
}

static int connect_to(const char *path, int timeout_s, FILE **ret)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	if (!*path)
		return -ENOENT;
	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));

	struct timeval timeout = { .tv_sec = timeout_s };
	CLEANUP(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return socket_error();
	*ret = fdopen(fd, "r");
	if (!*ret)
		return -ENOMEM;
	TAKE_FD(fd);
	return 0;
}

static int send_message(FILE *stream, const json_t *message)
{
	CLEANUP(free) char *text = json_dumps(message, JSON_COMPACT);
	if (!text)
		return -ENOMEM;
	size_t size = strlen(text) + 1;
	for (size_t done = 0; done < size;) {
		ssize_t sent = send(fileno(stream), text + done, size - done, MSG_NOSIGNAL);
		/* A daemon that hangs up at once may have left its reason to be read. */
		if (sent < 0 && errno == EPIPE)
			break;
		if (sent < 0 && errno != EINTR)
			return socket_error();
		done += MAX(sent, 0);
	}
	return 0;
}

/* A read with a timeout is interrupted by a mere stop and continue. */
static int receive_bytes(FILE *stream, char *bytes, size_t size)
{
	for (size_t done = 0; (done += fread(bytes + done, 1, size - done, stream)) < size;) {
		if (!ferror(stream))
			return -ECONNRESET;
		if (errno != EINTR)
			return socket_error();
		clearerr(stream);
	}
	return 0;
}

static int receive_message(FILE *stream, json_t **ret)
{
	CLEANUP(free) char *text = malloc(MAX_MESSAGE_BYTES);
	if (!text)
		return -ENOMEM;
	for (size_t length = 0; length < MAX_MESSAGE_BYTES; length++) {
		int err = receive_bytes(stream, text + length, 1);
		if (err < 0)
			return err;
		if (text[length] == '\0') {
			*ret = json_loadb(text, length, 0, NULL);
			return *ret ? 0 : -EPROTO;
		}
	}
	return -EPROTO;
}

/* Sends @request, and gives the reply's parameters. The caller closes *@stream in any case. */
static int call(const char *socket_path, int timeout_s, const json_t *request, FILE **stream,
		json_t **ret, struct rpc_error *error)
{
	json_auto_t *reply = NULL;
	int err = request ? connect_to(socket_path, timeout_s, stream) : -ENOMEM;
	err = err ?: send_message(*stream, request);
	err = err ?: receive_message(*stream, &reply);
	if (err < 0)
		return err;

	json_t *parameters = json_object_get(reply, "parameters");
	const char *name = json_string_value(json_object_get(reply, "error"));
	if (name) {
		const char *message = json_string_value(json_object_get(parameters, "message"));
		snprintf(error->name, sizeof(error->name), "%s", name);
		snprintf(error->message, sizeof(error->message), "%s", message ? message : name);
		return -EREMOTE;
	}
	if (!json_is_object(parameters))
		return -EPROTO;
	*ret = json_incref(parameters);
	return 0;
}

int rpc_status(const char *socket_path, json_t **ret, struct rpc_error *error)
{
	CLEANUP(fclose) FILE *stream = NULL;
	json_auto_t *request = json_pack("{ss}", "method", RPC_STATUS);
	return call(socket_path, STATUS_TIMEOUT_S, request, &stream, ret, error);
}

int rpc_query(const char *socket_path, const struct selector *selector, struct profile **ret,
	      bool *ret_own_only, struct rpc_error *error)
{
	json_auto_t *request =
		json_pack("{ssso}", "method", RPC_QUERY, "parameters", selector_to_json(selector));
	CLEANUP(fclose) FILE *stream = NULL;
	json_auto_t *reply = NULL;
	int err = call(socket_path, QUERY_TIMEOUT_S, request, &stream, &reply, error);
	if (err < 0)
		return err;

	json_int_t size = json_integer_value(json_object_get(reply, "bytes"));
	if (size <= 0 || (uint64_t)size > MAX_PROFILE_BYTES)
		return -EPROTO;
	CLEANUP(free) char *bytes = malloc(size);
	if (!bytes)
		return -ENOMEM;
	err = receive_bytes(stream, bytes, size);
	err = err ?: profile_decode(bytes, size, ret);
	if (err == 0)
		*ret_own_only = json_is_true(json_object_get(reply, "own_only"));
	return err == -EBADMSG ? -EPROTO : err;
}
