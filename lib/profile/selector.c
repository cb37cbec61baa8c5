#include "profile/selector.h"

#include <fnmatch.h>

enum {
	KERNEL_COMM_LENGTH = 15
};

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
	free(TAKE(selector->event));
}

/* Whether @text, which is "key" or "key=value", has the key of @other. */
static bool same_key(const char *text, const char *other)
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

static const char *free_form_label(const char *lines, const char *key,
				   char scratch[LABEL_VALUE_SIZE])
{
	size_t key_length = strcspn(key, "=");
	while (*lines) {
		size_t length = strcspn(lines, "\n");
		if (length > key_length && same_key(lines, key)) {
			int value_length = (int)MIN(length - key_length - 1, LABEL_VALUE_SIZE);
			snprintf(scratch, LABEL_VALUE_SIZE, "%.*s", value_length,
				 lines + key_length + 1);
			return scratch;
		}
		lines += length + (lines[length] == '\n');
	}
	return "";
}

static const char *label_value(const struct profile *profile, uint32_t id, const char *key,
			       char scratch[LABEL_VALUE_SIZE])
{
	const struct profile_labels *labels = &profile->labels.items[id];
	if (same_key(key, "pid"))
		return number_label(!(labels->flags & LABELS_POOLED), labels->pid, scratch);
	if (same_key(key, "tid"))
		return number_label(labels->tid, labels->tid, scratch);
	if (same_key(key, "uid"))
		return number_label(true, labels->uid, scratch);
	if (same_key(key, "comm"))
		return profile_string(profile, labels->comm);
	if (same_key(key, "thread"))
		return profile_string(profile, labels->thread);
	if (same_key(key, "cgroup"))
		return profile_string(profile, labels->cgroup);
	if (same_key(key, "unit"))
		return profile_string(profile, labels->unit);
	if (same_key(key, "container"))
		return profile_string(profile, labels->container);
	return free_form_label(profile_string(profile, labels->extra), key, scratch);
}

const char *profile_label(const struct profile *profile, const struct profile_sample *sample,
			  const char *key, char scratch[LABEL_VALUE_SIZE])
{
	if (same_key(key, "cpu"))
		return number_label(sample->cpu != CPU_UNKNOWN, sample->cpu, scratch);
	return label_value(profile, sample->labels, key, scratch);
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
	if (strlen(comm) == KERNEL_COMM_LENGTH)
		return strncmp(wanted, comm, KERNEL_COMM_LENGTH) == 0;
	return strcmp(wanted, comm) == 0;
}

static bool unit_matches(const char *wanted, const char *unit)
{
	size_t length = strlen(wanted);
	if (strncmp(wanted, unit, length) == 0 && strcmp(unit + length, ".service") == 0)
		return true;
	/* Backslashes are part of unit names. */
	return *unit && fnmatch(wanted, unit, FNM_NOESCAPE) == 0;
}

static bool cgroup_matches(const char *wanted, const char *cgroup)
{
	wanted += strspn(wanted, "/");
	cgroup += strspn(cgroup, "/");
	size_t length = strlen(wanted);
	while (length && wanted[length - 1] == '/')
		length--;
	return !length ||
	       (strncmp(wanted, cgroup, length) == 0 && (!cgroup[length] || cgroup[length] == '/'));
}

static bool container_matches(const char *wanted, const char *container)
{
	return *container && strncasecmp(wanted, container, strlen(wanted)) == 0;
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

bool selector_passes_labels(const struct selector *selector, const struct profile *profile,
			    uint32_t id)
{
	const struct profile_labels *labels = &profile->labels.items[id];
	if (selector->restrict_to_uid &&
	    (labels->uid != selector->uid || labels->flags & LABELS_PRIVILEGED))
		return false;
	if (!passes_number(&selector->pids, labels->pid) ||
	    !passes_string(&selector->comms, profile_string(profile, labels->comm), comm_matches) ||
	    !passes_string(&selector->units, profile_string(profile, labels->unit), unit_matches) ||
	    !passes_string(&selector->cgroups, profile_string(profile, labels->cgroup),
			   cgroup_matches) ||
	    !passes_string(&selector->containers, profile_string(profile, labels->container),
			   container_matches))
		return false;

	char scratch[LABEL_VALUE_SIZE];
	ARRAY_FOR_EACH(pair, &selector->labels)
		if (!same_key(*pair, "cpu") &&
		    !names_value(selector, *pair, label_value(profile, id, *pair, scratch)))
			return false;
	return true;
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
	static const char *const standard[] = { "pid",	  "tid",    "uid",  "cpu",	"comm",
						"thread", "cgroup", "unit", "container" };
	for (size_t i = 0; i < ARRAY_SIZE(standard); i++)
		if (same_key(key, standard[i]))
			return true;
	return false;
}

bool selector_needs_label_values(const struct selector *selector)
{
	ARRAY_FOR_EACH(pair, &selector->labels)
		if (!is_standard_key(*pair))
			return true;
	return selector->detail & DETAIL_LABEL_VALUES;
}

bool selector_names_pids(const struct selector *selector)
{
	return selector->pids.n || names_key(selector, "pid");
}
