#include "profile/levels.h"

int levels_note(struct levels *levels, const struct profile_labels *labels, int64_t step_ns,
		int64_t time_ns)
{
	struct level_key key = { step_ns, labels->pid, labels->flags >> LABELS_PROGRAM_SHIFT };
	int id = ARRAY_RESERVE(&levels->latest_ns, 1) ?: INTERN(&levels->keys, &key);
	if (id < 0)
		return id;
	if ((size_t)id == levels->latest_ns.n)
		levels->latest_ns.items[levels->latest_ns.n++] = time_ns;
	int64_t *latest_ns = &levels->latest_ns.items[id];
	*latest_ns = MAX(*latest_ns, time_ns);
	return *latest_ns == time_ns;
}

void levels_release_cleanup(struct levels *levels)
{
	INTERNED_RELEASE(&levels->keys);
	ARRAY_RELEASE(&levels->latest_ns);
}
