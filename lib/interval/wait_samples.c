#include "interval/wait_samples.h"

#include "profile/free_labels.h"
#include "profile/waiting.h"

#define RUNNABLE_NAME "[waiting for CPU]"

_Static_assert((int)N_WAIT_KINDS <= (int)N_WAIT_FLAG_SETS, "either is a memo's variant");

/* The one place for @id in @variant. */
static struct wait_memo *find_memo(struct wait_memo *memos, uint32_t id, unsigned variant,
				   uint64_t *ret_key)
{
	*ret_key = (uint64_t)id * N_WAIT_FLAG_SETS + variant;
	return &memos[(*ret_key * 0x9e3779b97f4a7c15 >> 32) % N_WAIT_MEMOS];
}

enum wait_kind wait_samples_kind(struct wait_samples *samples, uint32_t stack, unsigned flags,
				 int64_t age_ns)
{
	uint64_t key;
	flags %= N_WAIT_FLAG_SETS;
	struct wait_memo *memo = find_memo(samples->kinds, stack, flags, &key);
	int kind = memo->key == key ? live_recall(samples->live, 0, memo->value) : -1;
	if (kind < 0) {
		kind = wait_kind_of(samples->live->profile, stack, flags);
		*memo = (struct wait_memo){ key, live_memo(samples->live, 0, kind) };
	}
	return wait_kind_at_age(kind, age_ns);
}

static int add_wait_label(struct profile *profile, uint32_t id, enum wait_kind kind)
{
	char line[32];
	snprintf(line, sizeof(line), WAIT_KEY "=%s", wait_kind_name(kind));
	return profile_add_labels_with(profile, profile->labels.items[id], line);
}

static int find_labels(struct wait_samples *samples, uint32_t id, enum wait_kind kind)
{
	uint64_t key;
	struct wait_memo *memo = find_memo(samples->labels, id, kind, &key);
	int labels = memo->key == key ? live_recall(samples->live, 0, memo->value) : -1;
	if (labels < 0 && (labels = add_wait_label(samples->live->profile, id, kind)) >= 0)
		*memo = (struct wait_memo){ key, live_memo(samples->live, 0, labels) };
	return labels;
}

static int runnable_stack(struct profile *profile, uint32_t stack)
{
	int name = profile_add_string(profile, RUNNABLE_NAME);
	int frame = name < 0 ? name
			     : profile_add_frame(profile, &(struct profile_frame){ .name = name });
	return frame < 0 ? frame : profile_add_node(profile, stack, frame);
}

int wait_samples_add(struct wait_samples *samples, const struct wait_slice *slice)
{
	struct profile *profile = samples->live->profile;
	enum wait_kind kind =
		wait_samples_kind(samples, slice->where.stack, slice->flags, slice->age_ns);
	int labels = find_labels(samples, slice->where.labels, kind);
	int stack = slice->flags & WAIT_RUNNABLE ? runnable_stack(profile, slice->where.stack)
						 : (int)slice->where.stack;
	if (labels < 0 || stack < 0)
		return -ENOMEM;
	return live_add_sample(
		samples->live,
		profile_add_event(profile, EVENT_OFF_CPU, UNIT_WAIT_NS, slice->period_ns),
		(struct profile_sample){ .time_ns = slice->time_ns,
					 .weight = slice->weight_ns,
					 .count = slice->count,
					 .stack = stack,
					 .labels = labels,
					 .cpu = slice->cpu });
}
