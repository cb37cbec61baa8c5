#include "rpc/protocol.h"

enum field_type {
	FIELD_TIME,
	FIELD_NUMBERS,
	FIELD_STRINGS,
	FIELD_STRING,
	FIELD_DETAIL,
	FIELD_BOOL,
};

struct field {
	const char *name;
	size_t offset;
	enum field_type type;
	uint32_t detail;
};

#define FIELD(member, field_type)                                                                  \
	{                                                                                          \
		.name = #member, .offset = offsetof(struct selector, member), .type = (field_type) \
	}

static const struct field fields[] = {
	FIELD(since_ns, FIELD_TIME),
	FIELD(until_ns, FIELD_TIME),
	FIELD(step_ns, FIELD_TIME),
	FIELD(pids, FIELD_NUMBERS),
	FIELD(cpus, FIELD_NUMBERS),
	FIELD(comms, FIELD_STRINGS),
	FIELD(units, FIELD_STRINGS),
	FIELD(cgroups, FIELD_STRINGS),
	FIELD(containers, FIELD_STRINGS),
	FIELD(labels, FIELD_STRINGS),
	FIELD(keys, FIELD_STRINGS),
	FIELD(event, FIELD_STRING),
	FIELD(no_stacks, FIELD_BOOL),
	FIELD(no_measures, FIELD_BOOL),
	{ .name = "addresses", .type = FIELD_DETAIL, .detail = DETAIL_ADDRESSES },
	{ .name = "threads", .type = FIELD_DETAIL, .detail = DETAIL_THREADS },
	{ .name = "label_values", .type = FIELD_DETAIL, .detail = DETAIL_LABEL_VALUES },
	{ .name = "each_cgroup", .type = FIELD_DETAIL, .detail = DETAIL_CGROUPS },
	{ .name = "arguments", .type = FIELD_DETAIL, .detail = DETAIL_ARGUMENTS },
};

static json_t *append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

static json_t *string_to_json(const char *string)
{
	json_t *json = json_string(string);
	if (json)
		return json;
	json = json_array();
	for (; *string; string++)
		json = append(json, json_integer((uint8_t)*string));
	return json;
}

/* JSON's null for a field that is not set. */
static json_t *field_to_json(const struct field *field, const struct selector *selector)
{
	const void *member = (const char *)selector + field->offset;
	const selector_numbers *numbers = member;
	const selector_strings *strings = member;
	json_t *list;

	switch (field->type) {
	case FIELD_TIME:
		return json_integer(*(const int64_t *)member);
	case FIELD_NUMBERS:
		list = numbers->n ? json_array() : json_null();
		ARRAY_FOR_EACH(number, numbers)
			list = append(list, json_integer(*number));
		return list;
	case FIELD_STRINGS:
		list = strings->n ? json_array() : json_null();
		ARRAY_FOR_EACH(string, strings)
			list = append(list, string_to_json(*string));
		return list;
	case FIELD_STRING:
		return *(char *const *)member ? string_to_json(*(char *const *)member)
					      : json_null();
	case FIELD_DETAIL:
		return selector->detail & field->detail ? json_true() : json_null();
	case FIELD_BOOL:
		return *(const bool *)member ? json_true() : json_null();
	}
	return NULL;
}

json_t *selector_to_json(const struct selector *selector)
{
	json_auto_t *json = json_object();
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		json_t *value = field_to_json(&fields[i], selector);
		if (!json_is_null(value) && json_object_set_new(json, fields[i].name, value) < 0)
			return NULL;
	}
	return TAKE(json);
}

static bool is_integer_within(const json_t *json, json_int_t lowest, json_int_t highest)
{
	return json_is_integer(json) && json_integer_value(json) >= lowest &&
	       json_integer_value(json) <= highest;
}

static int string_from_json(const json_t *json, char **ret)
{
	if (!json_is_string(json) && !json_is_array(json))
		return -EINVAL;
	const char *text = json_string_value(json);
	size_t length = text ? json_string_length(json) : json_array_size(json);
	if (length > RPC_MAX_STRING || (text && strlen(text) != length))
		return -EINVAL;

	CLEANUP(free) char *string = text ? strdup(text) : calloc(length + 1, 1);
	if (!string)
		return -ENOMEM;
	for (size_t i = 0; i < json_array_size(json); i++) {
		const json_t *byte = json_array_get(json, i);
		if (!is_integer_within(byte, 1, UINT8_MAX))
			return -EINVAL;
		string[i] = (char)json_integer_value(byte);
	}
	*ret = TAKE(string);
	return 0;
}

static bool is_list(const json_t *json)
{
	return json_is_array(json) && json_array_size(json) <= RPC_MAX_LIST;
}

static int numbers_from_json(const json_t *json, selector_numbers *numbers)
{
	if (!is_list(json))
		return -EINVAL;
	for (size_t i = 0; i < json_array_size(json); i++) {
		const json_t *number = json_array_get(json, i);
		if (!is_integer_within(number, 0, UINT32_MAX))
			return -EINVAL;
		if (ARRAY_PUSH(numbers, json_integer_value(number)) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int strings_from_json(const json_t *json, selector_strings *strings)
{
	if (!is_list(json))
		return -EINVAL;
	if (ARRAY_RESERVE(strings, json_array_size(json)) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < json_array_size(json); i++) {
		int err = string_from_json(json_array_get(json, i), &strings->items[strings->n]);
		if (err < 0)
			return err;
		strings->n++;
	}
	return 0;
}

static int field_from_json(const char *name, const json_t *json, struct selector *selector)
{
	const struct field *field = fields;
	while (strcmp(field->name, name) != 0)
		if (++field == fields + ARRAY_SIZE(fields))
			return -EINVAL;
	if (json_is_null(json))
		return 0;

	void *member = (char *)selector + field->offset;
	switch (field->type) {
	case FIELD_TIME:
		*(int64_t *)member = json_integer_value(json);
		return is_integer_within(json, 0, INT64_MAX) ? 0 : -EINVAL;
	case FIELD_NUMBERS:
		return numbers_from_json(json, member);
	case FIELD_STRINGS:
		return strings_from_json(json, member);
	case FIELD_STRING:
		return string_from_json(json, member);
	case FIELD_DETAIL:
		selector->detail |= json_is_true(json) ? field->detail : 0;
		break;
	case FIELD_BOOL:
		*(bool *)member = json_is_true(json);
		break;
	}
	return json_is_boolean(json) ? 0 : -EINVAL;
}

static int fill_selector(json_t *json, struct selector *selector, const char **field)
{
	*field = "parameters";
	if (json && !json_is_null(json) && !json_is_object(json))
		return -EINVAL;

	const char *name;
	json_t *value;
	json_object_foreach(json, name, value) {
		*field = name;
		int err = field_from_json(name, value, selector);
		if (err < 0)
			return err;
	}

	*field = "labels";
	ARRAY_FOR_EACH(label, &selector->labels)
		if (**label == '=' || !strchr(*label, '='))
			return -EINVAL;
	*field = "until_ns";
	return selector->until_ns < selector->since_ns ? -EINVAL : 0;
}

int selector_from_json(json_t *json, struct selector *ret, const char **ret_bad_field)
{
	struct selector selector = SELECTOR_ALL;
	const char *field;
	int err = fill_selector(json, &selector, &field);
	if (err < 0) {
		selector_release(&selector);
		*ret_bad_field = field;
		return err;
	}
	*ret = selector;
	return 0;
}
