#include "pipeline/labels/few_values.h"

#include "base/clock.h"
#include "base/intern.h"

/* The values of former days make way, and so do those of a program that has filled the table. */
#define LIFETIME_NS (24 * 60 * NS_PER_MINUTE)
#define FULL_LIFETIME_NS (10 * NS_PER_MINUTE)

enum {
	N_SLOTS = 1 << 16,
	MAX_KNOWN = N_SLOTS / 4 * 3,
	RECURRENCE_S = 10, /* longer than most requests */
	VALUES_PER_RECURRENCE = 4,
};

/* An owner, whose members are keys; a key, whose members are values; or a value. */
struct known_value {
	uint64_t hash;	  /* 0 in a free slot */
	uint32_t recur_s; /* from when it counts as recurring, or 0 once it has */
	uint16_t n_members, n_recurring;
};

void few_values_release(struct few_values *values)
{
	free(values->slots);
	*values = (struct few_values){ 0 };
}

static bool has_room(const struct known_value *group)
{
	return group->n_members <
	       MIN(FIRST_FEW_VALUES + VALUES_PER_RECURRENCE * group->n_recurring, MAX_FEW_VALUES);
}

/* NULL if it is new and there is no room, or if @group is NULL. */
static struct known_value *admit(struct few_values *values, struct known_value *group,
				 const char *name, uint32_t now_s)
{
	if (!group)
		return NULL;
	uint64_t hash = hash_u64(hash_u64(group->hash) ^ hash_record(name, strlen(name))) ?: 1;
	size_t index = hash % N_SLOTS;
	while (values->slots[index].hash && values->slots[index].hash != hash)
		index = (index + 1) % N_SLOTS;
	struct known_value *member = &values->slots[index];
	if (!member->hash) {
		if (values->n == MAX_KNOWN || !has_room(group))
			return NULL;
		*member = (struct known_value){ hash, .recur_s = now_s + RECURRENCE_S };
		values->n++;
		group->n_members++;
	} else if (member->recur_s && now_s >= member->recur_s) {
		member->recur_s = 0;
		group->n_recurring++;
	}
	return member;
}

bool few_values_admit(struct few_values *values, uint64_t owner, const char *key, const char *value,
		      int64_t now_ns)
{
	if (now_ns - values->emptied_ns > (values->n == MAX_KNOWN ? FULL_LIFETIME_NS : LIFETIME_NS))
		few_values_release(values);
	if (!values->slots) {
		values->slots = calloc(N_SLOTS, sizeof(*values->slots));
		values->emptied_ns = now_ns;
	}
	uint32_t now_s = now_ns / NS_PER_S;
	struct known_value root = { .hash = owner };
	struct known_value *keys = values->slots ? admit(values, &root, "", now_s) : NULL;
	return admit(values, admit(values, keys, key, now_s), value, now_s);
}
