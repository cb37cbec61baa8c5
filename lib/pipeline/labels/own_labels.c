#include "pipeline/labels/own_labels.h"

#include "profile/free_labels.h"

/* A program's processes come and go, and its labels stay the same. */
static uint64_t owner_of(const struct profile *profile, const struct profile_labels *labels)
{
	const char *program = profile_string(profile, labels->program);
	const char *unit = profile_string(profile, labels->unit);
	return hash_u64(hash_record(program, strlen(program)) + labels->uid) ^
	       hash_record(unit, strlen(unit));
}

static bool is_id(struct own_labels *own, uint64_t owner, const struct thread_label *label,
		  int64_t now_ns)
{
	return strcmp(label->key, TRACE_ID_KEY) == 0 || strcmp(label->key, SPAN_ID_KEY) == 0 ||
	       !few_values_admit(&own->few, owner, label->key, label->value, now_ns);
}

static size_t table_bytes(const struct profile *profile)
{
	return profile->strings.text.n + profile->labels.n * sizeof(struct profile_labels);
}

int own_labels_add(struct own_labels *own, struct live_table *live, uint32_t id,
		   const struct label_set *set, int64_t now_ns)
{
	if (own->generation != live->generation) {
		own->generation = live->generation;
		own->bytes = 0;
	}
	if (!set->n || own->bytes > 2 * MAX_OWN_LABEL_BYTES) {
		own->n_unlabelled += set->n > 0;
		return (int)id;
	}
	struct profile *profile = live->profile;
	struct profile_labels labels = profile->labels.items[id];
	uint64_t owner = owner_of(profile, &labels);
	char ids[MAX_SET_LABELS * LABEL_KEY_BYTES + 1], *ids_end = ids;
	char text[sizeof(set->items) + sizeof(IDS_KEY) + 1 + sizeof(ids)], *end = text;
	for (const struct thread_label *label = set->items; label < set->items + set->n; label++) {
		const char *value = label->value;
		if (is_id(own, owner, label, now_ns)) {
			ids_end = stpcpy(stpcpy(ids_end, ids_end > ids ? " " : ""), label->key);
			value = own->bytes > MAX_OWN_LABEL_BYTES ? OTHER_NAME : value;
		}
		end = stpcpy(stpcpy(end, end > text ? "\n" : ""), label->key);
		end = stpcpy(stpcpy(end, "="), value);
	}
	if (ids_end > ids)
		stpcpy(stpcpy(end, "\n" IDS_KEY "="), ids);

	size_t before = table_bytes(profile);
	int new_id = profile_add_labels_with(profile, labels, text);
	own->bytes += table_bytes(profile) - before;
	return new_id;
}
