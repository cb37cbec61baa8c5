/* What a person calls a subject. For a container or a pod, that is not its unit or its cgroup. */
#pragma once

#include "explain/survey.h"
#include "profile/short_names.h"

/* The strings are borrowed from the profile, and are empty where they do not apply. */
struct subject_title {
	char text[sizeof(struct short_name) + sizeof("container ")];
	char id[SHORT_ID_LENGTH + 1]; /* of the container */
	const char *container_name, *pod, *namespace;
};

struct subject_title subject_title(const struct profile *profile, struct subject subject);

/* Whether @subject is a pod, and @labels are those of one of its containers. */
bool is_in_pod(const struct profile *profile, const struct profile_labels *labels,
	       struct subject subject);
