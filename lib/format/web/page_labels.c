#include "format/web/page_labels.h"

#include "base/text/escape.h"
#include "profile/short_names.h"
#include "profile/string_list.h"

/* Programs choose their own keys, and each costs a column. */
enum {
	MAX_PAGE_KEYS = 48
};

static int add_key(struct page_labels *labels, const char *key, size_t length)
{
	int id = labels->n_keys < MAX_PAGE_KEYS ? string_table_add(&labels->keys, key, length) : 0;
	labels->n_keys = labels->keys.offsets.n;
	return MIN(id, 0);
}

static int add_free_keys(struct page_labels *labels, const struct profile *profile)
{
	for (size_t id = 0; profile && id < profile->labels.n; id++) {
		const char *list = profile_string(profile, profile->labels.items[id].extra);
		for (struct label_line line; next_label(&list, &line);)
			if (add_key(labels, line.key.text, line.key.length) < 0)
				return -ENOMEM;
	}
	return 0;
}

int page_labels_choose_keys(struct page_labels *labels, const struct page_view *view)
{
	static const char *const usual[] = { "unit",   "program",	 "comm", "pid",
					     "thread", "container_name", "pod",	 "namespace" };
	int err = 0;
	labels->has_cpu = lists_key(view->keys, "cpu");
	for (size_t i = 0; !err && i < view->keys->n; i++)
		err = add_key(labels, view->keys->items[i], strlen(view->keys->items[i]));
	if (!view->has_all_labels)
		return err;
	for (size_t i = 0; !err && i < ARRAY_SIZE(usual); i++)
		err = add_key(labels, usual[i], strlen(usual[i]));
	return err ?: add_free_keys(labels, view->profile) ?: add_free_keys(labels, view->base);
}

int page_labels_add(struct page_labels *labels, const struct profile *profile, uint32_t side,
		    const struct profile_sample *sample)
{
	const struct page_labels_source source = { side, sample->labels,
						   labels->has_cpu ? sample->cpu : 0 };
	size_t n_rows = labels->rows.n;
	int row = INTERN(&labels->rows, &source);
	for (size_t key = 0; labels->rows.n > n_rows && key < labels->n_keys; key++) {
		char scratch[LABEL_VALUE_SIZE];
		const char *value = profile_label(profile, sample,
						  string_table_get(&labels->keys, key), scratch);
		int id = string_table_add(&labels->values, value, strlen(value));
		if (id < 0 || ARRAY_PUSH(&labels->cells, id) < 0)
			return -ENOMEM;
	}
	return row;
}

static json_t *line_json(const char *raw)
{
	CLEANUP(free) char *text = text_clean(raw, TEXT_LINE);
	return json_string(text);
}

/* The value, and what to show in its place if that is shorter. */
static json_t *value_json(const struct profile *profile, const char *value)
{
	struct short_name name;
	if (find_short_name(profile, "unit", value, &name) ||
	    find_short_name(profile, "container", value, &name))
		return json_pack("[o o]", line_json(value), line_json(name.text));
	return json_pack("[o]", line_json(value));
}

json_t *page_labels_json(const struct page_labels *labels, const struct profile *profile)
{
	json_auto_t *keys = json_array();
	json_auto_t *values = json_array();
	json_auto_t *cells = json_array();
	int err = 0;
	for (size_t id = 0; !err && id < labels->n_keys; id++)
		err = json_array_append_new(keys, line_json(string_table_get(&labels->keys, id)));
	for (size_t id = 0; !err && id < labels->values.offsets.n; id++)
		err = json_array_append_new(
			values, value_json(profile, string_table_get(&labels->values, id)));
	for (size_t i = 0; !err && i < labels->cells.n; i++)
		err = json_array_append_new(cells, json_integer(labels->cells.items[i]));
	return err ? NULL
		   : json_pack("{sO sO sO sI}", "keys", keys, "values", values, "cells", cells,
			       "nRows", (json_int_t)labels->rows.n);
}

void page_labels_release_cleanup(struct page_labels *labels)
{
	string_table_release(&labels->keys);
	string_table_release(&labels->values);
	INTERNED_RELEASE(&labels->rows);
	ARRAY_RELEASE(&labels->cells);
}
