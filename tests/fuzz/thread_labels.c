/* A program's labels, in each form. Whatever they hold, they pass for no label of profd's own. */
#include <assert.h>

#include "pipeline/labels/otel_context.h"
#include "pipeline/labels/own_labels.h"
#include "profile/free_labels.h"
#include "profile/selector.h"

static void check(const struct label_set *set)
{
	static struct live_table live;
	static struct own_labels own;
	CLEANUP(profile_free) struct profile *profile = live.profile = profile_new();
	live.generation++;
	int id = own_labels_add(&own, &live, 0, set, 0);
	assert(id >= 0);
	const char *lines = profile_string(profile, profile->labels.items[id].extra);
	struct label_line label;
	for (size_t i = 0; i < set->n; i++) {
		const char *key = set->items[i].key;
		assert(next_label(&lines, &label) && is_string(label.key, key, strlen(key)));
		assert(label.value.length && (!i || strcmp(set->items[i - 1].key, key) < 0));
		assert(!is_standard_key(key) && !same_key(key, "host") && !same_key(key, IDS_KEY));
	}
	assert(!next_label(&lines, &label) || (same_key(label.key.text, IDS_KEY) && !*lines));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader bytes = reader_over(data, size);
	struct label_set set = { 0 };
	label_set_put_array(&set, bytes, true);
	label_set_put_array(&set, bytes, false);
	label_set_put_pairs(&set, bytes);
	check(&set);

	/* As a reader's reply; then as its keys, and as a thread's attributes. */
	struct otel_context context = { 0 };
	set.n = 0;
	if (otel_context_learn(&context, bytes) == 0)
		otel_put_resource(&context, &set);
	ARRAY_RELEASE(&context.rest);
	context = (struct otel_context){ .head.n_keys = MIN(size / LABEL_KEY_BYTES, MAX_OTEL_KEYS),
					 .rest.items = (uint8_t *)data };
	otel_put_thread(&context, bytes, &set);
	check(&set);
	return 0;
}
