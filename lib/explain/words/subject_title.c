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

/* The id of some labels that are in it, or 0. */
static uint32_t find_pod(const struct profile *profile, struct subject subject)
{
	for (uint32_t id = 1; id < profile->labels.n; id++)
		if (is_in_pod(profile, &profile->labels.items[id], subject))
			return id;
	return 0;
}

struct subject_title subject_title(const struct profile *profile, struct subject subject)
{
	const char *name = subject_name(profile, subject);
	struct short_name container = { 0 };
	bool is_container =
		find_short_name(profile, subject.unit ? "unit" : "cgroup", name, &container);
	struct profile_labels labels =
		profile->labels.items[is_container ? container.labels : find_pod(profile, subject)];
	struct subject_title title = {
		.container_name =
			is_container ? profile_string(profile, labels.container_name) : "",
		.pod = profile_string(profile, labels.pod),
		.namespace = profile_string(profile, labels.namespace),
	};
	memcpy(title.id, container.id, sizeof(title.id));
	if (is_container)
		snprintf(title.text, sizeof(title.text), "container %s", container.text);
	else if (labels.pod)
		snprintf(title.text, sizeof(title.text), "pod %s/%s", title.namespace, title.pod);
	else
		snprintf(title.text, sizeof(title.text), "%s",
			 *name && strcmp(name, "/") != 0 ? name : "What runs in no unit");
	return title;
}
