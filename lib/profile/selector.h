/*
 * Which samples a question is about, and how much detail its answer needs. A sample must pass
 * every field that is set, and any one entry of a list. Patterns over stacks (--focus, --ignore)
 * are not here: they apply once inlined frames have been added.
 */
#pragma once

#include "profile/profile.h"

typedef ARRAY(char *) selector_strings;
typedef ARRAY(uint32_t) selector_numbers;

enum selector_detail {
	DETAIL_ADDRESSES = 1 << 0,    /* wanted: for inlined frames and source lines */
	DETAIL_THREADS = 1 << 1,      /* needed: tid, thread name and CPU; wanted: ids */
	DETAIL_LABEL_VALUES = 1 << 2, /* needed: even the rare values of free-form labels */
	DETAIL_CGROUPS = 1 << 3,      /* needed: a measure for each cgroup, and not the machine's */
	DETAIL_ARGUMENTS = 1 << 4,    /* needed: the label of that name */
};

#define MAX_COMM_LENGTH 15 /* what the kernel keeps of a name */

/* No event has this name, so only the spans come. */
#define NO_EVENT "-"

/* The step_ns that keeps each sample's own time. */
#define STEP_EXACT 1

struct selector {
	int64_t since_ns; /* [since_ns, until_ns) since the Unix epoch */
	int64_t until_ns;
	selector_numbers pids;
	selector_numbers cpus;
	selector_strings comms;
	selector_strings units;	  /* "nginx" stands for "nginx.service"; globs as in journalctl */
	selector_strings cgroups; /* the cgroup and all below it */
	selector_strings containers; /* a prefix of the id, or a glob of the name: see below */
	/* "key=value" for any key of profile_label(); all keys must pass */
	selector_strings labels;
	char *event; /* NULL for every event */

	/* Alike samples within one step, counted from since_ns, are summed. 0: one step. */
	int64_t step_ns;
	uint32_t detail;  /* enum selector_detail; an answer leaves out what is not asked for */
	bool no_stacks;	  /* only totals are needed, so stacks may be left empty */
	bool no_measures; /* only the events that are sampled */
	selector_strings keys; /* if there are any, DETAIL_LABEL_VALUES is about these alone */
	bool is_for_store;     /* the result is to be stored; it never travels in JSON */

	/*
	 * Access control: passes only samples of @uid without LABELS_PRIVILEGED. The daemon sets it
	 * from the peer's credentials, and it never travels in JSON.
	 */
	bool restrict_to_uid;
	uint32_t uid;
};

/* Passes everything. */
#define SELECTOR_ALL ((struct selector){ .since_ns = 0, .until_ns = INT64_MAX })

/* The same, to make stored data of other stored data. */
#define SELECTOR_STORED     \
	((struct selector){ \
		.until_ns = INT64_MAX, .detail = DETAIL_ARGUMENTS, .is_for_store = true })

/* Passes everything, and keeps every detail. */
#define SELECTOR_EXACT                             \
	((struct selector){ .until_ns = INT64_MAX, \
			    .step_ns = STEP_EXACT, \
			    .detail = DETAIL_ADDRESSES | DETAIL_THREADS | DETAIL_ARGUMENTS })

/* Frees the lists and their strings. */
void selector_release(struct selector *selector);
void selector_strings_release(selector_strings *strings);

/* A label that has a field of its own in struct profile_labels. */
struct label_field {
	const char *name;
	bool is_number; /* or else a string */
	size_t offset;
};

/* Ends with a NULL name. */
extern const struct label_field label_fields[];

/* Whether @text, which is "key" or "key=value", has the key of @other. */
bool same_key(const char *text, const char *other);

/* NULL if @key, which "=value" may follow, is none of @fields. */
const struct label_field *find_label_field(const struct label_field *fields, const char *key);

static inline uint32_t *label_field_of(struct profile_labels *labels,
				       const struct label_field *field)
{
	return (uint32_t *)((char *)labels + field->offset);
}

/* Whether every sample has @key, as opposed to a free-form one. "=value" may follow it. */
bool is_standard_key(const char *key);
#define TASK_KEYS "comm, pid, thread, tid, uid, cpu, unit, cgroup, program, parent"
#define CONTAINER_KEYS "container, container_name, pod, namespace"
#define STANDARD_KEYS TASK_KEYS ", " CONTAINER_KEYS
#define KEYS_HELP TASK_KEYS ".\nOf containers: " CONTAINER_KEYS

/*
 * The value of @key for @sample: one of STANDARD_KEYS, or a
 * free-form key. "" if it has none. Borrowed from @profile or @scratch.
 */
enum {
	LABEL_VALUE_SIZE = 256
};
const char *profile_label(const struct profile *profile, const struct profile_sample *sample,
			  const char *key, char scratch[LABEL_VALUE_SIZE]);

/* What the asker may see of @labels, if they pass. */
struct profile_labels selector_visible_labels(const struct selector *selector,
					      struct profile_labels labels);

/* Whether @wanted, an entry of a selector's units, stands for @unit. */
bool unit_matches(const char *wanted, const char *unit);

/*
 * An entry of a selector's containers is held against the name, or with a '/' against this:
 * "namespace/pod/name" in Kubernetes, and the name elsewhere.
 */
void join_short_name(const char *namespace, const char *pod, const char *name, char *text,
		     size_t size);

/* Such as "db", which is not meant as the start of an id if that container has a name. */
bool is_short_word(const char *wanted);

/* Whether @cgroup is @wanted or lies below it. */
bool cgroup_matches(const char *wanted, const char *cgroup);

/* A sample passes if its time does, and these three. */
bool selector_passes_labels(const struct selector *selector, const struct profile *profile,
			    uint32_t id);
bool selector_passes_event(const struct selector *selector, const struct profile *profile,
			   uint32_t event);
bool selector_passes_cpu(const struct selector *selector, uint16_t cpu);

/* Whether the labels @id might pass and count under another value, had they not lost an id. */
bool selector_misses_id(const struct selector *selector, const struct profile *profile,
			uint32_t id);

/* Whether it selects or reports by the free-form @key, which "=value" may follow. */
bool selector_needs_key(const struct selector *selector, const char *key);

/* Whether it selects or reports by thread or CPU. */
bool selector_needs_threads(const struct selector *selector);
bool selector_needs_label_values(const struct selector *selector);
bool selector_names_arguments(const struct selector *selector);
bool selector_names_pids(const struct selector *selector);
bool selector_names_event(const struct selector *selector, const char *name);
bool selector_names_level(const struct selector *selector);

/* Whether it may pass a measure at all. */
bool selector_takes_measures(const struct selector *selector);

/*
 * Whether the measure that it names is the machine's, because nothing in it narrows or splits it.
 * Otherwise it is that of each cgroup. One that names no event gets both, as a copy must.
 */
bool selector_means_machine(const struct selector *selector);
