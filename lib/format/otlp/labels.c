#include "format/otlp/labels.h"

#include "format/protobuf.h"
#include "profile/selector.h"

#define SERVICE_KEY "service.name"
#define TRACE_KEY "trace_id"
#define SPAN_KEY "span_id"
#define HEX_DIGITS "0123456789abcdef"

/* What OpenTelemetry's conventions call profd's labels. The others keep their names. */
static const struct convention {
	const char *label;
	const char *key;
	bool is_of_resource;
} conventions[] = {
	{ "comm", "process.executable.name", false },
	{ "pid", "process.pid", false },
	{ "thread", "thread.name", false },
	{ "tid", "thread.id", false },
	{ "uid", "process.user.id", false },
	{ "cgroup", "process.linux.cgroup", false },
	{ "container", "container.id", true },
	{ "container_name", "container.name", true },
	{ "pod", "k8s.pod.name", true },
	{ "namespace", "k8s.namespace.name", true },
};

static struct convention convention_for(const char *label)
{
	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
		if (strcmp(conventions[i].label, label) == 0)
			return conventions[i];
	return (struct convention){ label, label, false };
}

static const char *free_labels(const struct profile *profile, const struct profile_sample *sample)
{
	return profile_string(profile, profile->labels.items[sample->labels].extra);
}

static bool is_key(struct sized_string key, const char *wanted)
{
	return is_string(key, wanted, strlen(wanted));
}

static struct sized_string find_value(const char *lines, const char *key)
{
	for (struct label_line label; next_label(&lines, &label);)
		if (is_key(label.key, key))
			return label.value;
	return sized("");
}

struct sized_string otlp_service_name(const struct profile *profile,
				      const struct profile_sample *sample)
{
	struct sized_string own = find_value(free_labels(profile, sample), SERVICE_KEY);
	return own.length ? own : service_name(profile, sample);
}

static void put_pair(struct buffer *resource, struct sized_string key, struct sized_string text)
{
	if (!text.length)
		return;
	CLEANUP(buffer_release) struct buffer pair = { 0 };
	CLEANUP(buffer_release) struct buffer value = { 0 };
	put_string(&pair, OTLP_PAIR_KEY, key);
	put_string(&value, OTLP_VALUE_TEXT, text);
	put_message(&pair, OTLP_PAIR_VALUE, &value);
	put_message(resource, OTLP_RESOURCE_ATTRIBUTE, &pair);
}

void otlp_put_resource(struct buffer *resource, const struct profile *profile,
		       const struct profile_sample *sample, const struct otlp_origin *origin)
{
	put_pair(resource, sized(SERVICE_KEY),
		 origin->service ? sized(origin->service) : otlp_service_name(profile, sample));
	put_pair(resource, sized("host.name"), sized(origin->host ?: ""));
	struct label_line label;
	for (const char *lines = origin->labels ?: ""; next_label(&lines, &label);)
		put_pair(resource, label.key, label.value);
	char scratch[LABEL_VALUE_SIZE];
	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
		if (conventions[i].is_of_resource)
			put_pair(resource, sized(conventions[i].key),
				 sized(profile_label(profile, sample, conventions[i].label,
						     scratch)));
}

bool is_link_key(struct sized_string key)
{
	return is_key(key, TRACE_KEY) || is_key(key, SPAN_KEY);
}

/* An id of all zeros is no id. */
static bool read_id(struct sized_string text, uint8_t *id, size_t size)
{
	if (text.length != 2 * size || strspn(text.text, HEX_DIGITS) < text.length)
		return false;
	for (size_t i = 0; i < size; i++)
		id[i] = strtoul((char[]){ text.text[2 * i], text.text[2 * i + 1], '\0' }, NULL, 16);
	return strspn(text.text, "0") < text.length;
}

static uint32_t add_link(struct otlp_dictionary *dictionary, const char *lines)
{
	uint8_t trace_id[TRACE_ID_SIZE], span_id[SPAN_ID_SIZE];
	return read_id(find_value(lines, TRACE_KEY), trace_id, sizeof(trace_id)) &&
			       read_id(find_value(lines, SPAN_KEY), span_id, sizeof(span_id))
		       ? dictionary_add_link(dictionary, trace_id, span_id)
		       : 0;
}

struct attribute_list {
	struct otlp_dictionary *dictionary;
	struct buffer *indices;
	INTERNED(uint32_t) keys;
};

/* A key may stand only once, and the first has it. */
static void add_attribute(struct attribute_list *list, struct sized_string key,
			  struct sized_string text, bool is_number)
{
	if (!key.length || !text.length)
		return;
	uint32_t key_index = dictionary_add_text(list->dictionary, key);
	int n_before = (int)list->keys.n, id = INTERN(&list->keys, &key_index);
	list->indices->failed |= id < 0;
	if (id < n_before)
		return;
	CLEANUP(buffer_release) struct buffer value = { 0 };
	if (is_number)
		put_number_even_zero(&value, OTLP_VALUE_NUMBER, strtoull(text.text, NULL, 10));
	else
		put_string(&value, OTLP_VALUE_TEXT, text);
	put_varint(list->indices, dictionary_add_attribute(list->dictionary, key_index, &value));
}

uint32_t otlp_put_attributes(struct buffer *attributes, const struct profile *profile,
			     const struct profile_sample *sample,
			     struct otlp_dictionary *dictionary)
{
	struct attribute_list list = { .dictionary = dictionary, .indices = attributes };
	char scratch[LABEL_VALUE_SIZE];
	for (const struct label_field *field = label_fields; sample->labels && field->name;
	     field++) {
		struct convention convention = convention_for(field->name);
		if (!convention.is_of_resource)
			add_attribute(&list, sized(convention.key),
				      sized(profile_label(profile, sample, field->name, scratch)),
				      field->is_number);
	}

	const char *lines = free_labels(profile, sample);
	uint32_t link = add_link(dictionary, lines);
	for (struct label_line label; next_label(&lines, &label);)
		if (!is_key(label.key, SERVICE_KEY) && !(link && is_link_key(label.key)) &&
		    !find_label_field(label_fields, label.key.text))
			add_attribute(&list, label.key, label.value, false);
	INTERNED_RELEASE(&list.keys);
	return link;
}
