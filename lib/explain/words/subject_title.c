#include "explain/words/subject_title.h"

#include <fnmatch.h>

/* kubelet puts a pod's limits on a cgroup that it names by the pod's UID. */
bool is_in_pod(const struct profile *profile, const struct profile_labels *labels,
	       struct subject subject)
{
	const char *cgroup = profile_string(profile, subject.cgroup);
	return labels->pod && fnmatch("*pod[0-9a-f]*", basename(cgroup), 0) == 0 &&
	       cgroup_matches(cgroup, profile_string(profile, labels->cgroup));
}

static const struct profile_labels *find_pod(const struct profile *profile, struct subject subject)
{
	ARRAY_FOR_EACH(labels, &profile->labels)
		if (is_in_pod(profile, labels, subject))
			return labels;
	return NULL;
}

struct subject_title subject_title(const struct profile *profile, struct subject subject)
{
	struct subject_title title = { .container_name = "" };
	const char *name = subject_name(profile, subject);
	struct short_name container;
	bool is_container =
		find_short_name(profile, subject.unit ? "unit" : "cgroup", name, &container);
	const struct profile_labels *labels = is_container
						      ? &profile->labels.items[container.labels]
						      : find_pod(profile, subject);
	title.pod = profile_string(profile, labels ? labels->pod : 0);
	title.namespace = profile_string(profile, labels ? labels->namespace : 0);
	if (is_container) {
		title.container_name = profile_string(profile, labels->container_name);
		memcpy(title.id, container.id, sizeof(title.id));
		snprintf(title.text, sizeof(title.text), "container %s", container.text);
	} else if (labels) {
		snprintf(title.text, sizeof(title.text), "pod %s/%s", title.namespace, title.pod);
	} else {
		snprintf(title.text, sizeof(title.text), "%s",
			 *name && strcmp(name, "/") != 0 ? name : "What runs in no unit");
	}
	return title;
}
