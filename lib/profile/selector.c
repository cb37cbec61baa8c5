#include "profile/selector.h"

#include <fnmatch.h>

#include "profile/free_labels.h"
#include "profile/measures.h"
#include "profile/string_list.h"

void selector_strings_release(selector_strings *strings)
{
	ARRAY_FOR_EACH(string, strings)
		free(*string);
	ARRAY_RELEASE(strings);
}

void selector_release(struct selector *selector)
{
	ARRAY_RELEASE(&selector->pids);
	ARRAY_RELEASE(&selector->cpus);
	selector_strings_release(&selector->comms);
	selector_strings_release(&selector->units);
	selector_strings_release(&selector->cgroups);
	selector_strings_release(&selector->containers);
	selector_strings_release(&selector->labels);
	selector_strings_release(&selector->keys);
	free(TAKE(selector->event));
}

bool same_key(const char *text, const char *other)
{
	size_t length = strcspn(text, "=");
	return length == strcspn(other, "=") && memcmp(text, other, length) == 0;
}

static const char *number_label(bool known, uint32_t number, char scratch[LABEL_VALUE_SIZE])
{
	if (!known)
		return "";
	snprintf(scratch, LABEL_VALUE_SIZE, "%u", number);
	return scratch;
}

#define AT(member) offsetof(struct profile_labels, member)

const struct label_field label_fields[] = {
	{ "comm", false, AT(comm) },
	{ "pid", true, AT(pid) },
	{ "thread", false, AT(thread) },
	{ "tid", true, AT(tid) },
	{ "uid", true, AT(uid) },
	{ "unit", false, AT(unit) },
	{ "cgroup", false, AT(cgroup) },
	{ "container", false, AT(container) },
	{ "container_name", false, AT(container_name) },
	{ "pod", false, AT(pod) },
	{ "namespace", false, AT(namespace) },
	{ "program", false, AT(program) },
	{ "parent", false, AT(parent) },
	{ 0 },
};

const struct label_field *find_label_field(const struct label_field *fields, const char *key)
{
	for (; fields->name; fields++)
		if (*key == *fields->name && same_key(key, fields->name))
			return fields;
	return NULL;
}

static const char *label_value(const struct profile *profile, struct profile_labels *labels,
			       const char *key, char scratch[LABEL_VALUE_SIZE])
{
	const struct label_field *field = find_label_field(label_fields, key);
	/* An older store may have a free-form label by what is now the name of a field. */
	if (field && (field->is_number || *label_field_of(labels, field))) {
		uint32_t value = *label_field_of(labels, field);
		bool is_gone = (field->offset == AT(pid) &&
				labels->flags & (LABELS_POOLED | LABELS_MEASURE)) ||
			       (field->offset == AT(tid) && !value);
		return field->is_number ? number_label(!is_gone, value, scratch)
					: profile_string(profile, value);
	}
	struct label_line label;
	for (const char *list = profile_string(profile, labels->extra); next_label(&list, &label);)
		if (is_string(label.key, key, strcspn(key, "="))) {
			int length = (int)MIN(label.value.length, LABEL_VALUE_SIZE);
			snprintf(scratch, LABEL_VALUE_SIZE, "%.*s", length, label.value.text);
			return scratch;
		}
	return "";
}

const char *profile_label(const struct profile *profile, const struct profile_sample *sample,
			  const char *key, char scratch[LABEL_VALUE_SIZE])
{
	if (same_key(key, "cpu"))
		return number_label(sample->cpu != CPU_UNKNOWN, sample->cpu, scratch);
	return label_value(profile, &profile->labels.items[sample->labels], key, scratch);
}

static bool passes_number(const selector_numbers *wanted, uint32_t number)
{
	ARRAY_FOR_EACH(entry, wanted)
		if (*entry == number)
			return true;
	return !wanted->n;
}

static bool passes_string(const selector_strings *wanted, const char *value,
			  bool (*matches)(const char *wanted, const char *value))
{
	ARRAY_FOR_EACH(entry, wanted)
		if (matches(*entry, value))
			return true;
	return !wanted->n;
}

/* People type a program's whole name, of which the kernel keeps only the start. */
static bool comm_matches(const char *wanted, const char *comm)
{
	if (strlen(comm) == MAX_COMM_LENGTH)
		return strncmp(wanted, comm, MAX_COMM_LENGTH) == 0;
	return strcmp(wanted, comm) == 0;
}

bool unit_matches(const char *wanted, const char *unit)
{
	size_t length = strlen(wanted);
	if (strncmp(wanted, unit, length) == 0 && strcmp(unit + length, ".service") == 0)
		return true;
	/* Backslashes are part of unit names. */
	return *unit && fnmatch(wanted, unit, FNM_NOESCAPE) == 0;
}

bool cgroup_matches(const char *wanted, const char *cgroup)
{
	wanted += strspn(wanted, "/");
	cgroup += strspn(cgroup, "/");
	size_t length = strlen(wanted);
	while (length && wanted[length - 1] == '/')
		length--;
	return !length ||
	       (strncmp(wanted, cgroup, length) == 0 && (!cgroup[length] || cgroup[length] == '/'));
}

void join_short_name(const char *namespace, const char *pod, const char *name, char *text,
		     size_t size)
{
	if (*pod)
		snprintf(text, size, "%s/%s/%s", namespace, pod, name);
	else
		snprintf(text, size, "%s", name);
}

bool is_short_word(const char *wanted)
{
	return *wanted && strlen(wanted) < 4 && !strpbrk(wanted, "0123456789");
}

static bool container_matches(const char *wanted, const struct profile *profile,
			      const struct profile_labels *labels)
{
	const char *id = profile_string(profile, labels->container);
	const char *name = profile_string(profile, labels->container_name);
	if (*id && strncasecmp(wanted, id, strlen(wanted)) == 0 &&
	    !(*name && is_short_word(wanted)))
		return true;
	if (!*name)
		return false;
	char whole[3 * LABEL_VALUE_SIZE];
	join_short_name(profile_string(profile, labels->namespace),
			strchr(wanted, '/') ? profile_string(profile, labels->pod) : "", name,
			whole, sizeof(whole));
	return fnmatch(wanted, whole, FNM_NOESCAPE) == 0;
}

static bool passes_container(const selector_strings *wanted, const struct profile *profile,
			     const struct profile_labels *labels)
{
	ARRAY_FOR_EACH(entry, wanted)
		if (container_matches(*entry, profile, labels))
			return true;
	return !wanted->n;
}

static bool names_key(const struct selector *selector, const char *key)
{
	ARRAY_FOR_EACH(pair, &selector->labels)
		if (same_key(*pair, key))
			return true;
	return false;
}

static bool names_value(const struct selector *selector, const char *key, const char *value)
{
	ARRAY_FOR_EACH(pair, &selector->labels) {
		const char *equals = strchr(*pair, '=');
		if (equals && same_key(*pair, key) && strcmp(equals + 1, value) == 0)
			return true;
	}
	return false;
}

struct profile_labels selector_visible_labels(const struct selector *selector,
					      struct profile_labels labels)
{
	if (selector->restrict_to_uid && labels.flags & LABELS_FOREIGN_PARENT)
		labels.parent = 0;
	return labels;
}

bool selector_takes_measures(const struct selector *selector)
{
	return !selector->no_measures && (!selector->event || measure_find(selector->event));
}

bool selector_means_machine(const struct selector *selector)
{
	return !(selector->detail & DETAIL_CGROUPS) && !selector->restrict_to_uid &&
	       !selector->units.n && !selector->cgroups.n && !selector->containers.n &&
	       !selector->labels.n && !selector->pids.n && !selector->comms.n && !selector->cpus.n;
}

static bool passes_measure(const struct selector *selector, uint32_t flags)
{
	if (!selector_takes_measures(selector) || selector_names_pids(selector))
		return false;
	bool means_machine = selector_means_machine(selector);
	return flags & LABELS_MACHINE ? means_machine : !means_machine || !selector->event;
}

/* A label whose value is @wildcard, which may be NULL, passes for any. */
static bool passes_labels(const struct selector *selector, const struct profile *profile,
			  uint32_t id, const char *wildcard)
{
	const struct profile_labels *labels = &profile->labels.items[id];
	if (selector->restrict_to_uid &&
	    (labels->uid != selector->uid || labels->flags & LABELS_PRIVILEGED))
		return false;
	if (labels->flags & LABELS_MEASURE && !passes_measure(selector, labels->flags))
		return false;
	if (!passes_number(&selector->pids, labels->pid) ||
	    !passes_string(&selector->comms, profile_string(profile, labels->comm), comm_matches) ||
	    !passes_string(&selector->units, profile_string(profile, labels->unit), unit_matches) ||
	    !passes_string(&selector->cgroups, profile_string(profile, labels->cgroup),
			   cgroup_matches) ||
	    !passes_container(&selector->containers, profile, labels))
		return false;

	struct profile_labels visible = selector_visible_labels(selector, *labels);
	char scratch[LABEL_VALUE_SIZE];
	ARRAY_FOR_EACH(pair, &selector->labels) {
		const char *value = label_value(profile, &visible, *pair, scratch);
		if (!same_key(*pair, "cpu") && !names_value(selector, *pair, value) &&
		    !(wildcard && strcmp(value, wildcard) == 0))
			return false;
	}
	return true;
}

bool selector_passes_labels(const struct selector *selector, const struct profile *profile,
			    uint32_t id)
{
	return passes_labels(selector, profile, id, NULL);
}

bool selector_needs_key(const struct selector *selector, const char *key)
{
	return names_key(selector, key) || (selector->detail & DETAIL_LABEL_VALUES &&
					    passes_string(&selector->keys, key, same_key));
}

bool selector_misses_id(const struct selector *selector, const struct profile *profile, uint32_t id)
{
	if (!selector->labels.n && !(selector->detail & DETAIL_LABEL_VALUES))
		return false;
	const char *lines = profile_string(profile, profile->labels.items[id].extra);
	const char *ids = find_id_keys(lines);
	for (struct label_line label; ids && next_label(&lines, &label);)
		if (is_string(label.value, OTHER_NAME, strlen(OTHER_NAME)) &&
		    id_keys_have(ids, label.key) && selector_needs_key(selector, label.key.text))
			return passes_labels(selector, profile, id, OTHER_NAME);
	return false;
}

bool selector_passes_event(const struct selector *selector, const struct profile *profile,
			   uint32_t event)
{
	const char *name = profile_string(profile, profile->events.items[event].name);
	if (!selector->event || strcmp(selector->event, name) == 0)
		return true;
	return selector_names_event(selector, EVENT_WALL) &&
	       (strcmp(name, EVENT_CPU) == 0 || strcmp(name, EVENT_OFF_CPU) == 0);
}

bool selector_names_event(const struct selector *selector, const char *name)
{
	return selector->event && strcmp(selector->event, name) == 0;
}

bool selector_names_level(const struct selector *selector)
{
	const struct measure *measure = measure_find(selector->event);
	return measure ? measure->unit == UNIT_HELD_BYTES
		       : selector_names_event(selector, EVENT_HEAP_LIVE) ||
				 selector_names_event(selector, EVENT_RESIDENT);
}

bool selector_passes_cpu(const struct selector *selector, uint16_t cpu)
{
	char scratch[LABEL_VALUE_SIZE];
	return passes_number(&selector->cpus, cpu) &&
	       (!names_key(selector, "cpu") ||
		names_value(selector, "cpu", number_label(cpu != CPU_UNKNOWN, cpu, scratch)));
}

bool selector_needs_threads(const struct selector *selector)
{
	return selector->detail & DETAIL_THREADS || selector->cpus.n ||
	       names_key(selector, "cpu") || names_key(selector, "tid") ||
	       names_key(selector, "thread");
}

bool is_standard_key(const char *key)
{
	return same_key(key, "cpu") || find_label_field(label_fields, key);
}

bool selector_needs_label_values(const struct selector *selector)
{
	ARRAY_FOR_EACH(pair, &selector->labels)
		if (!is_standard_key(*pair))
			return true;
	return selector->detail & DETAIL_LABEL_VALUES;
}

bool selector_names_arguments(const struct selector *selector)
{
	return selector->detail & DETAIL_ARGUMENTS || names_key(selector, ARGUMENTS_KEY);
}

bool selector_names_pids(const struct selector *selector)
{
	return selector->pids.n || names_key(selector, "pid");
}
