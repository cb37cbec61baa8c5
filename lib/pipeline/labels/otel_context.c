#include "pipeline/labels/otel_context.h"

static size_t resource_bytes(const struct otel_head *head)
{
	return head->n_labels * sizeof(struct thread_label);
}

int otel_context_learn(struct otel_context *context, struct reader reply)
{
	struct otel_head head;
	const void *bytes = reader_bytes(&reply, sizeof(head));
	if (!bytes)
		return -EBADMSG;
	memcpy(&head, bytes, sizeof(head));
	size_t size = reader_left(&reply);
	if (head.n_labels > MAX_RESOURCE_LABELS || head.n_keys > MAX_OTEL_KEYS ||
	    size != resource_bytes(&head) + head.n_keys * sizeof(struct otel_key))
		return -EBADMSG;
	if (ARRAY_RESERVE(&context->rest, size + 1) < 0)
		return -ENOMEM;
	memcpy(context->rest.items, reader_bytes(&reply, size), size);
	context->head = head;
	return 0;
}

void otel_put_resource(const struct otel_context *context, struct label_set *set)
{
	label_set_put_array(set, reader_over(context->rest.items, resource_bytes(&context->head)),
			    false);
}

/* One that is all zeros stands for none. */
static void put_id(struct label_set *set, const char *key, const uint8_t *bytes, size_t size)
{
	char text[LABEL_VALUE_BYTES];
	unsigned any = 0;
	for (size_t i = 0; i < size; i++) {
		text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
		text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
		any |= bytes[i];
	}
	if (any)
		label_set_put(set, sized(key), (struct sized_string){ text, 2 * size });
}

static void put_ids(struct label_set *set, const struct otel_record *record)
{
	put_id(set, TRACE_ID_KEY, record->trace_id, sizeof(record->trace_id));
	put_id(set, SPAN_ID_KEY, record->span_id, sizeof(record->span_id));
}

static void put_attributes(const struct otel_context *context, struct reader attributes,
			   struct label_set *set)
{
	while (reader_left(&attributes)) {
		size_t index = reader_uint(&attributes, 1), size = reader_uint(&attributes, 1);
		const char *value = reader_bytes(&attributes, size);
		if (attributes.failed || index >= context->head.n_keys)
			continue;
		const char *key = (const char *)context->rest.items +
				  resource_bytes(&context->head) + index * sizeof(struct otel_key);
		label_set_put(set, (struct sized_string){ key, strnlen(key, LABEL_KEY_BYTES) },
			      (struct sized_string){ value, size });
	}
}

void otel_put_thread(const struct otel_context *context, struct reader section,
		     struct label_set *set)
{
	const struct otel_sample *sample = reader_bytes(&section, sizeof(*sample));
	if (!sample || sample->record.valid != OTEL_VALID)
		return;
	/* Before the attributes can fill the set, and again in case one has their key. */
	put_ids(set, &sample->record);
	size_t size = sample->record.attributes_size;
	const void *attributes = reader_bytes(&section, size);
	if (!attributes || !size)
		return;
	put_attributes(context, reader_over(attributes, size), set);
	put_ids(set, &sample->record);
}
