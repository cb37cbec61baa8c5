#include "fleet/pyroscope.h"

#include <jansson.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/pprof/write.h"
#include "format/protobuf.h"

#define NAME_LABEL "__name__"
#define SERVICE_LABEL "service_name"

/* The fields of push.v1. */
enum {
	REQUEST_SERIES = 1,
	SERIES_LABEL = 1,
	SERIES_SAMPLE = 2,
	PAIR_NAME = 1,
	PAIR_VALUE = 2,
	RAW_PROFILE = 1,
	RAW_ID = 2,
};

bool pyroscope_allows_key(struct sized_string key)
{
	return is_label_key(key, pyroscope_protocol.style.keys.marks);
}

static const char *profile_name(const struct series_part *part)
{
	return strcmp(part->event, EVENT_CPU) == 0 ? "process_cpu" : part->event;
}

static void put_pair(struct buffer *series, struct sized_string key, struct sized_string value)
{
	CLEANUP(buffer_release) struct buffer pair = { 0 };
	put_bytes(&pair, PAIR_NAME, key.text, key.length);
	put_string(&pair, PAIR_VALUE, value);
	put_message(series, SERIES_LABEL, &pair);
}

/* A gzip stream ends with it. */
static uint64_t unpacked_size(const void *gzip, size_t size)
{
	struct reader reader = reader_over(gzip, size);
	reader_seek(&reader, size - 4);
	return reader_uint(&reader, 4);
}

static int encode(struct series_part *part, const struct host_identity *identity)
{
	CLEANUP(profile_free) struct profile *profile = TAKE(part->profile);
	CLEANUP(free) void *pprof = NULL;
	size_t size;
	int err = pprof_encode(profile, NULL, &pprof, &size);
	if (err < 0)
		return err;

	CLEANUP(buffer_release) struct buffer series = { 0 };
	CLEANUP(buffer_release) struct buffer raw = { 0 };
	put_pair(&series, sized(NAME_LABEL), sized(profile_name(part)));
	put_pair(&series, sized(SERVICE_LABEL), sized(part->service));
	put_pair(&series, sized(HOST_LABEL), sized(identity->host));
	struct label_line label;
	for (const char *lines = identity->labels; next_label(&lines, &label);)
		put_pair(&series, label.key, label.value);
	part->size = unpacked_size(pprof, size) + series.bytes.n;
	series_part_set_id(part, pprof, size, XXH3_64bits(series.bytes.items, series.bytes.n));

	put_bytes(&raw, RAW_PROFILE, pprof, size);
	put_bytes(&raw, RAW_ID, part->id, strlen(part->id));
	put_message(&series, SERIES_SAMPLE, &raw);
	put_message(&part->encoding, REQUEST_SERIES, &series);
	return part->encoding.failed ? -ENOMEM : 0;
}

static int pack(struct batch *batch, UNUSED const struct host_identity *identity)
{
	for (const struct series_part *part = batch->parts; part < batch->parts + batch->n_parts;
	     part++) {
		put_raw(&batch->body, part->encoding.bytes.items, part->encoding.bytes.n);
		batch->body.failed |= ARRAY_PUSH(&batch->counts, part->n_samples) < 0;
	}
	return batch->body.failed ? -ENOMEM : 0;
}

static bool quotes_label(const char *message, const char *key, const char *value)
{
	CLEANUP(free) char *pair = NULL;
	return asprintf(&pair, "%s=\"%s\"", key, value) >= 0 && strstr(message, pair);
}

/*
 * The server tries every series, and reports only the first that failed: by its labels, or not at
 * all. So nothing confirms the others.
 */
static struct verdict judge_invalid(const struct batch *batch, const char *message)
{
	if (strstr(message, "batched profile payload size exceeds"))
		return (struct verdict){ .outcome = OUTCOME_TOO_LARGE };
	/* All have one time. */
	if (strstr(message, "is outside of ingestion window"))
		return batch_refused(batch, SIZE_MAX, SIZE_MAX);

	struct verdict verdict = batch_refused(batch, 1, SIZE_MAX);
	uint64_t n_all = verdict.n_refused + verdict.n_unconfirmed, n_named = UINT64_MAX;
	for (const struct series_part *part = batch->parts; part < batch->parts + batch->n_parts;
	     part++)
		if (quotes_label(message, SERVICE_LABEL, part->service) &&
		    quotes_label(message, NAME_LABEL, profile_name(part)))
			n_named = MIN(n_named, part->n_samples);
	if (n_named != UINT64_MAX) {
		verdict.n_refused = n_named;
		verdict.n_unconfirmed = n_all - n_named;
	}
	return verdict;
}

/*
 * Any other status is the server's trouble or a wrong setting, and no fault of the data. So is the
 * 400 that a TLS port gives to plain HTTP, which lacks the API's code.
 */
static struct verdict judge(const struct batch *batch, long status, struct reader reply)
{
	if (status == 200)
		return (struct verdict){ .outcome = read_numbers(reply, NULL, 0)
							    ? OUTCOME_SETTLED
							    : OUTCOME_SENSELESS };
	struct verdict verdict = { .outcome = status == 413 ? OUTCOME_TOO_LARGE : OUTCOME_FAILED };
	if (status == 400 && reply_has(reply, "\"invalid_argument\"")) {
		json_auto_t *json = json_loadb((const char *)reply.data, reply.size, 0, NULL);
		verdict = judge_invalid(batch,
					json_string_value(json_object_get(json, "message")) ?: "");
	}
	verdict.words = reply;
	return verdict;
}

const struct series_protocol pyroscope_protocol = {
	.server = "Pyroscope",
	.style = { .n_own_labels = 3,
		   .keys.marks = "_",
		   .name_service = service_name,
		   .encode = encode },
	.path = "/push.v1.PusherService/Push",
	.headers = { { "Content-Type", "application/proto" }, { "Connect-Protocol-Version", "1" } },
	.pack = pack,
	.judge = judge,
};
