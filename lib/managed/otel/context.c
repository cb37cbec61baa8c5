/*
 * Decodes OpenTelemetry's process context. Of the resource, only what tells of the service leaves
 * the reader: the rest is what profd knows better, or may be secret, as a command line is.
 */
#include "base/wire.h"
#include "managed/decoder.h"
#include "managed/otel/protocol.h"
#include "managed/otel/thread_local.h"

#define MAX_PAYLOAD_BYTES (256 * KIB)

/* The numbers of the fields, by message. */
enum {
	CONTEXT_RESOURCE = 1,
	CONTEXT_ATTRIBUTE = 2,
	RESOURCE_ATTRIBUTE = 1,
	ATTRIBUTE_KEY = 1,
	ATTRIBUTE_VALUE = 2,
	VALUE_STRING = 1,
	VALUE_ARRAY = 5,
	ARRAY_VALUE = 1,
};

enum {
	N_TRIES = 3
};

struct context {
	const struct reading_source *source;
	struct otel_head head;
	struct thread_label labels[MAX_RESOURCE_LABELS];
	struct otel_key keys[MAX_OTEL_KEYS];
	uint8_t payload[MAX_PAYLOAD_BYTES];
};

static bool read_header(struct memory *memory, uint64_t address, struct otel_header *ret)
{
	return memory_read_through(memory, address, ret, sizeof(*ret)) &&
	       ret->signature == OTEL_SIGNATURE && ret->version == OTEL_VERSION;
}

static uint64_t find(void *state, const struct reading_source *source, struct memory *memory)
{
	((struct context *)state)->source = source;
	uint64_t found = 0;
	struct otel_header header;
	for (uint64_t address; (address = source->next_otel_context(source->context));)
		found = found ?: read_header(memory, address, &header) ? address : 0;
	return found;
}

/* Empty if it has none. */
static struct reader field_of(struct reader message, unsigned number)
{
	struct reader body = reader_over(message.data, 0);
	for (struct field field; next_field(&message, &field);)
		body = field.number == number ? field.body : body;
	return body;
}

static bool begins_with(struct reader text, const char *start)
{
	return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool is_text(struct reader text, const char *wanted)
{
	return text.size == strlen(wanted) && begins_with(text, wanted);
}

static void copy_text(char *place, size_t room, struct reader text)
{
	memset(place, 0, room);
	memcpy(place, text.data, MIN(text.size, room - 1));
}

static void take_resource(struct context *context, struct reader resource)
{
	for (struct field field;
	     context->head.n_labels < MAX_RESOURCE_LABELS && next_field(&resource, &field);) {
		struct reader key = field_of(field.body, ATTRIBUTE_KEY);
		struct reader value = field_of(field_of(field.body, ATTRIBUTE_VALUE), VALUE_STRING);
		if (field.number != RESOURCE_ATTRIBUTE || key.size >= LABEL_KEY_BYTES ||
		    !value.size ||
		    !(begins_with(key, "service.") || begins_with(key, "deployment.")))
			continue;
		struct thread_label *label = &context->labels[context->head.n_labels++];
		copy_text(label->key, sizeof(label->key), key);
		copy_text(label->value, sizeof(label->value), value);
	}
}

static void take_keys(struct context *context, struct reader array)
{
	context->head.n_keys = 0;
	for (struct field field;
	     context->head.n_keys < MAX_OTEL_KEYS && next_field(&array, &field);) {
		struct reader key = field_of(field.body, VALUE_STRING);
		key.size = key.size < LABEL_KEY_BYTES ? key.size : 0;
		if (field.number == ARRAY_VALUE)
			copy_text(context->keys[context->head.n_keys++].text, LABEL_KEY_BYTES, key);
	}
}

static void take_attribute(struct context *context, struct reader attribute)
{
	struct reader key = field_of(attribute, ATTRIBUTE_KEY);
	struct reader value = field_of(attribute, ATTRIBUTE_VALUE);
	struct reader text = field_of(value, VALUE_STRING);
	if (is_text(key, "threadlocal.schema_version"))
		context->head.has_thread_part =
			is_text(text, "tls_v1") || is_text(text, "tlsdesc_v1_dev");
	else if (is_text(key, "threadlocal.attribute_key_map"))
		take_keys(context, field_of(value, VALUE_ARRAY));
}

/* The publisher may be changing it, which its time then shows. */
static enum reading_status copy_payload(struct context *context, const struct library *mapping,
					struct reader *ret)
{
	for (int i = 0; i < N_TRIES; i++) {
		struct otel_header before, after;
		if (!read_header(mapping->memory, mapping->header, &before))
			return READING_GONE;
		bool is_copied = before.payload_size <= sizeof(context->payload) &&
				 (!before.payload_size ||
				  memory_read_through(mapping->memory, before.payload,
						      context->payload, before.payload_size));
		if (!before.published_ns ||
		    !read_header(mapping->memory, mapping->header, &after) ||
		    memcmp(&before, &after, sizeof(before)) != 0)
			continue;
		context->head = (struct otel_head){ .published_ns = before.published_ns };
		*ret = reader_over(context->payload, before.payload_size);
		return is_copied ? READING_READY : READING_UNKNOWN_VERSION;
	}
	return READING_TOO_EARLY;
}

static enum reading_status prepare(void *state, const struct library *mapping,
				   UNUSED const struct questions_head *head,
				   struct runtime_layout *ret)
{
	struct context *context = state;
	struct reader payload;
	enum reading_status status = copy_payload(context, mapping, &payload);
	if (status != READING_READY)
		return status;
	for (struct field field; next_field(&payload, &field);)
		if (field.number == CONTEXT_RESOURCE)
			take_resource(context, field.body);
		else if (field.number == CONTEXT_ATTRIBUTE)
			take_attribute(context, field.body);
	if (payload.failed)
		return READING_UNKNOWN_VERSION;

	ret->words[OTEL_HEADER] = mapping->header;
	if (context->head.has_thread_part) {
		struct thread_local_place place =
			thread_local_find(context->source, mapping->memory, "otel_thread_ctx_v1");
		ret->words[OTEL_STORAGE] = place.storage;
		ret->words[OTEL_OFFSET] = place.offset;
		ret->words[OTEL_MODULE] = place.module;
	}
	return READING_READY;
}

static uint8_t *survey(void *state, UNUSED const struct questions_head *asked, uint8_t *out)
{
	const struct context *context = state;
	out = mempcpy(out, &context->head, sizeof(context->head));
	out = mempcpy(out, context->labels, context->head.n_labels * sizeof(*context->labels));
	return mempcpy(out, context->keys, context->head.n_keys * sizeof(*context->keys));
}

const struct decoder otel_decoder = {
	.runtime = RUNTIME_OTEL,
	.find = find,
	.state_bytes = sizeof(struct context),
	.prepare = prepare,
	.survey = survey,
};
