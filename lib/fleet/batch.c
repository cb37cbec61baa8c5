#include "fleet/batch.h"

static void batch_release_cleanup(struct batch *batch)
{
	buffer_release_cleanup(&batch->body);
	ARRAY_RELEASE(&batch->counts);
}

bool reply_has(struct reader reply, const char *text)
{
	return reply.size && memmem(reply.data, reply.size, text, strlen(text));
}

struct verdict batch_refused(const struct batch *batch, size_t least, size_t most)
{
	const sample_counts *counts = &batch->counts;
	struct verdict verdict = { .outcome = OUTCOME_SETTLED, .is_complaint = true };
	uint64_t heaviest = 0;
	for (size_t i = 0; i < counts->n; i++) {
		size_t rank = 0;
		for (size_t j = 0; j < counts->n; j++)
			rank += (COMPARE(counts->items[j], counts->items[i]) ?: COMPARE(j, i)) < 0;
		verdict.n_refused += rank < least ? counts->items[i] : 0;
		heaviest += counts->n - rank <= most ? counts->items[i] : 0;
	}
	verdict.n_unconfirmed = heaviest - verdict.n_refused;
	return verdict;
}

static int exchange(const struct series_protocol *protocol, struct http *http, const char *tenant,
		    const struct batch *batch, struct verdict *ret, struct error *error)
{
	const struct http_field headers[] = {
		protocol->headers[0], protocol->headers[1], { "X-Scope-OrgID", tenant }, { 0 }
	};
	const struct http_request post = { .path = protocol->path,
					   .headers = headers,
					   .body = batch->body.bytes.items,
					   .body_size = batch->body.bytes.n };
	CLEANUP(buffer_release) struct buffer reply = { 0 };
	int err = http_post(http, &post, &reply, error);
	if (err < 0 && err != -EREMOTE)
		return err;

	long status = err ? error->http_status : 200;
	int64_t retry_after_ns = err ? error->retry_after_ns : 0;
	*ret = protocol->judge(batch, status, buffer_reader(&reply));
	if (ret->outcome == OUTCOME_SENSELESS)
		return error_set(error, -EPROTO, "the reply makes no sense; is that %s?",
				 protocol->server);
	http_quote(http, status, ret->words, error);
	error->retry_after_ns = retry_after_ns;
	ret->words = (struct reader){ 0 };
	if (ret->outcome == OUTCOME_FAILED)
		return -EREMOTE;
	return ret->outcome == OUTCOME_TOO_LARGE ? -EMSGSIZE : 0;
}

int batch_send(const struct series_protocol *protocol, struct http *http,
	       const struct host_identity *identity, const char *tenant,
	       const struct series_part *parts, size_t n, struct verdict *ret, struct error *error)
{
	CLEANUP(batch_release) struct batch batch = { .parts = parts, .n_parts = n };
	int err;
	if (parts->size > MAX_PART_BYTES)
		err = error_set(error, -EMSGSIZE, "one stack alone is larger than 1 MiB");
	else if (protocol->pack(&batch, identity) < 0)
		err = error_no_memory(error);
	else
		err = exchange(protocol, http, tenant, &batch, ret, error);
	if (err != -EMSGSIZE || n > 1)
		return err;
	*ret = (struct verdict){ .outcome = OUTCOME_SETTLED,
				 .n_refused = parts->n_samples,
				 .is_complaint = true };
	return 0;
}
