#include "pipeline/labels/label_set.h"

#include "profile/free_labels.h"
#include "profile/selector.h"
#include "profile/waiting.h"

static bool is_key_letter(char letter)
{
	return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
	       (letter >= '0' && letter <= '9') || letter == '_' || letter == '.' || letter == '-';
}

/* A process may not pass for another. */
static bool is_own_key(const char *key)
{
	static const char *const others[] = { "cpu", "host", WAIT_KEY, ARGUMENTS_KEY };
	for (const struct label_field *field = label_fields; field->name; field++)
		if (strcasecmp(key, field->name) == 0)
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (strcasecmp(key, others[i]) == 0)
			return true;
	return false;
}

static void copy_value(char *out, struct sized_string value)
{
	size_t length = strnlen(value.text, MIN(value.length, LABEL_VALUE_BYTES - 1));
	for (size_t i = 0; i < length; i++)
		out[i] = (char)(value.text[i] == '\n' ? ' ' : value.text[i]);
	out[length] = '\0';
}

void label_set_put(struct label_set *set, struct sized_string key, struct sized_string value)
{
	if (!key.length || key.length >= LABEL_KEY_BYTES)
		return;
	struct thread_label label = { 0 };
	for (size_t i = 0; i < key.length; i++)
		label.key[i] = (char)(is_key_letter(key.text[i]) ? key.text[i] : '_');
	if (is_own_key(label.key))
		return;
	copy_value(label.value, value);

	struct thread_label *place = set->items, *end = set->items + set->n;
	while (place < end && strcmp(place->key, label.key) < 0)
		place++;
	struct thread_label *rest = place + (place < end && strcmp(place->key, label.key) == 0);
	size_t n_added = label.value[0] != '\0', n = set->n - (rest - place) + n_added;
	if (n > MAX_SET_LABELS)
		return;
	memmove(place + n_added, rest, (end - rest) * sizeof(*rest));
	if (n_added)
		*place = label;
	set->n = n;
}

static bool is_plain(struct sized_string key)
{
	for (size_t i = 0; i < key.length; i++)
		if (!is_key_letter(key.text[i]))
			return false;
	return true;
}

void label_set_put_array(struct label_set *set, struct reader labels, bool is_strict)
{
	for (const struct thread_label *label; (label = reader_bytes(&labels, sizeof(*label)));) {
		struct sized_string key = { label->key,
					    strnlen(label->key, sizeof(label->key) - 1) };
		/* A free slot may still have the key of a label that is now in another. */
		if (label->value[0] && (!is_strict || is_plain(key)))
			label_set_put(set, key,
				      (struct sized_string){ label->value, sizeof(label->value) });
	}
}

void label_set_put_pairs(struct label_set *set, struct reader pairs)
{
	for (const char *key, *value;
	     (key = reader_string(&pairs)) && (value = reader_string(&pairs));)
		label_set_put(set, sized(key), sized(value));
}
