#include "fleet/otlp.h"

#include <assert.h>

#include "format/gzip.h"
#include "format/protobuf.h"

static void add_part(struct otlp_request *request, const struct series_part *part,
		     const struct host_identity *identity)
{
	const struct otlp_origin origin = { identity->host, identity->labels, part->service };
	otlp_request_add(request, part->profile, &origin);
}

/* The parts of a request share a dictionary. But Pyroscope gives each its own, and counts that. */
static int encode(struct series_part *part, const struct host_identity *identity)
{
	CLEANUP(otlp_request_release) struct otlp_request alone = { 0 };
	add_part(&alone, part, identity);
	int err = otlp_request_finish(&alone);
	part->size = alone.body.bytes.n;
	series_part_set_id(part, alone.body.bytes.items, part->size, 0);
	return err;
}

static int pack(struct batch *batch, const struct host_identity *identity)
{
	CLEANUP(otlp_request_release) struct otlp_request request = { 0 };
	for (size_t i = 0; i < batch->n_parts; i++)
		add_part(&request, &batch->parts[i], identity);
	CLEANUP(free) void *gzip = NULL;
	size_t size = 0;
	int err = otlp_request_finish(&request)
			  ?: gzip_compress(request.body.bytes.items, request.body.bytes.n, &gzip,
					   &size);
	if (err < 0)
		return err;
	put_raw(&batch->body, gzip, size);
	batch->counts = request.counts;
	request.counts = (sample_counts){ 0 };
	return batch->body.failed ? -ENOMEM : 0;
}

/* Both a Status and a partial success are a number and then a message. */
struct notice {
	uint64_t number;
	struct reader message;
};

static bool read_notice(struct reader reader, struct notice *notice)
{
	static_assert((int)OTLP_STATUS_CODE == OTLP_PARTIAL_REJECTED &&
			      (int)OTLP_STATUS_MESSAGE == OTLP_PARTIAL_MESSAGE,
		      "one reader serves both");
	for (struct field field; next_field(&reader, &field);)
		if (field.number == OTLP_STATUS_CODE)
			notice->number = field.value;
		else if (field.number == OTLP_STATUS_MESSAGE)
			notice->message = field.body;
	return !reader.failed;
}

static struct verdict judge_success(const struct batch *batch, struct reader reply)
{
	struct notice partial = { 0 };
	for (struct field field; next_field(&reply, &field);)
		if (field.number == OTLP_RESPONSE_PARTIAL_SUCCESS &&
		    !read_notice(field.body, &partial))
			reader_fail(&reply);
	if (reply.failed)
		return (struct verdict){ .outcome = OUTCOME_SENSELESS };
	struct verdict verdict = { .outcome = OUTCOME_SETTLED,
				   .is_complaint = partial.message.size };
	if (partial.number)
		verdict = batch_refused(batch, partial.number, partial.number);
	verdict.words = partial.message;
	return verdict;
}

/* Pyroscope lists the profiles that it refused, and has taken the rest. Others take none. */
static struct verdict judge_invalid(const struct batch *batch, struct reader words)
{
	struct verdict verdict = { .outcome = OUTCOME_SETTLED, .is_complaint = true };
	for (size_t i = 0; i < batch->counts.n; i++) {
		char mention[64];
		snprintf(mention, sizeof(mention), "push series with index %zu and", i);
		verdict.n_refused += reply_has(words, mention) ? batch->counts.items[i] : 0;
	}
	return verdict.n_refused ? verdict : batch_refused(batch, SIZE_MAX, SIZE_MAX);
}

/*
 * OTLP would have a client drop its data on most failures. But history can wait for a wrong setting
 * to be mended, so only what is the data's fault settles it: a 400, unless a TLS port gives that to
 * plain HTTP, and the 500 with a Status by which the collector says that a failure is permanent.
 */
static struct verdict judge(const struct batch *batch, long status, struct reader reply)
{
	if (status == 200)
		return judge_success(batch, reply);
	struct notice notice = { 0 };
	bool has_status = read_notice(reply, &notice) && notice.number;
	struct reader words = has_status ? notice.message : reply;
	struct verdict verdict = { .outcome = OUTCOME_FAILED };
	if (status == 413 || (status == 400 && reply_has(words, "request body too large")))
		verdict.outcome = OUTCOME_TOO_LARGE;
	else if (status == 400 && (has_status || !reply_has(words, "HTTPS")))
		verdict = judge_invalid(batch, words);
	else if (status == 500 && has_status)
		verdict = batch_refused(batch, SIZE_MAX, SIZE_MAX);
	verdict.words = words;
	return verdict;
}

const struct series_protocol otlp_protocol = {
	.server = "the HTTP port of an OTLP server",
	/* Pyroscope adds four to service.name and host.name. */
	.style = { .n_own_labels = 6,
		   .keys = { .marks = "_.", .service_key = "service.name" },
		   .name_service = otlp_service_name,
		   .encode = encode },
	.path = "/v1development/profiles",
	.headers = { { "Content-Type", "application/x-protobuf" }, { "Content-Encoding", "gzip" } },
	.pack = pack,
	.judge = judge,
};
