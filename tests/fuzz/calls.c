/*
 * All that a client may send, against a real history. Every reply is well formed, and nothing of
 * another user's or of a setuid process reaches a caller who may see only its own.
 */
#include "profd/worker/server/methods.h"

#include <assert.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/reader.h"
#include "profile/codec/codec.h"
#include "rpc/protocol.h"

#define START_NS (1700000000 * NS_PER_S)
#define SECRET "secret"

enum {
	CALLER_UID = 1000,
	BUFFER_BYTES = 128 * KIB,
};

static struct service service;
static struct catch_up catch_up;

static void add_process(struct profile *live, const char *name, uint32_t uid, uint32_t flags)
{
	uint32_t string = profile_add_string(live, name), pid = live->labels.n;
	int frame = profile_add_frame(
		live, &(struct profile_frame){ .address = 64,
					       .name = string,
					       .file = profile_add_file(live, name, "") });
	struct profile_labels labels = { .pid = pid,
					 .tid = pid,
					 .uid = uid,
					 .flags = flags,
					 .comm = string,
					 .thread = string,
					 .cgroup = string,
					 .unit = string };
	struct profile_sample sample = { .time_ns = START_NS + pid * NS_PER_S,
					 .weight = NS_PER_MS,
					 .count = 1,
					 .stack = profile_add_node(live, 0, frame),
					 .labels = profile_add_labels(live, &labels),
					 .event = profile_add_event(live, EVENT_CPU, UNIT_CPU_NS,
								    NS_PER_MS) };
	int err = ARRAY_PUSH(&live->samples, sample);
	assert(err == 0);
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	static char directory[PATH_MAX];
	snprintf(directory, sizeof(directory), "%s/calls.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	CLEANUP(profile_free) struct profile *live = profile_new();
	add_process(live, "own", CALLER_UID, 0);
	add_process(live, SECRET "-other", CALLER_UID + 1, 0);
	add_process(live, SECRET "-setuid", CALLER_UID, LABELS_PRIVILEGED);
	struct profile_span span = { START_NS, START_NS + NS_PER_MINUTE, .kept = 3, .n_cpus = 1 };
	struct history *history;
	if (!mkdtemp(directory) || ARRAY_PUSH(&live->spans, span) < 0 ||
	    history_open(directory, &(struct history_limits){ .keep_everything = true }, &history) <
		    0 ||
	    history_take(history, live, true) < 0 || history_sync(history, span.end_ns) < 0)
		abort();

	catch_up_init(&catch_up, -1);
	catch_up_answer(&catch_up, INT64_MAX, strdup("{}"));
	service_init(&service, &catch_up, history);
	/* Nobody reads the replies until the end. */
	service.reply_limit_ns = 0;
	return 0;
}

static void check_profile(const void *bytes, size_t size)
{
	CLEANUP(profile_free) struct profile *profile = NULL;
	int err = profile_decode(bytes, size, &profile);
	assert(err == 0);
	for (uint32_t id = 0; id < profile->strings.offsets.n; id++)
		assert(!strstr(profile_string(profile, id), SECRET));
	ARRAY_FOR_EACH(sample, &profile->samples)
		assert(profile->labels.items[sample->labels].uid == CALLER_UID);
}

static void check_replies(struct reader replies)
{
	for (const char *text; (text = reader_string(&replies));) {
		CLEANUP(json_decref) json_t *reply = json_loads(text, 0, NULL);
		json_t *parameters = json_object_get(reply, "parameters");
		assert(json_is_object(parameters));
		if (json_object_get(reply, "error"))
			assert(json_string_length(json_object_get(parameters, "message")));
		size_t size = json_integer_value(json_object_get(parameters, "bytes"));
		const void *bytes = reader_bytes(&replies, size);
		if (size && bytes) {
			assert(json_is_true(json_object_get(parameters, "own_only")));
			check_profile(bytes, size);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char replies[BUFFER_BYTES];
	int fds[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0 ||
	    write(fds[0], data, MIN(size, BUFFER_BYTES)) < 0 || shutdown(fds[0], SHUT_WR) < 0)
		abort();
	methods_serve(&service, &(struct caller){ .fd = fds[1], .uid = CALLER_UID });
	ssize_t n = recv(fds[0], replies, sizeof(replies), MSG_DONTWAIT);
	assert(n > 0 || !size);
	check_replies(reader_over(replies, MAX(n, 0)));
	close(fds[0]);
	close(fds[1]);
	return 0;
}
