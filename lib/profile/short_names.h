/* What people call a container: "web", or in Kubernetes "namespace/pod/name". */
#pragma once

#include "profile/selector.h"

enum {
	SHORT_ID_LENGTH = 12, /* as the engines show it */
};

struct short_name {
	char text[3 * LABEL_VALUE_SIZE];
	char id[SHORT_ID_LENGTH + 1];
	uint32_t labels; /* some that have its names */
};

/*
 * Whether @value, as the label @key, is only a long way to name one container that samples of
 * @profile have a name for. Its id is, and so is a unit or a cgroup that ends with the id.
 */
bool find_short_name(const struct profile *profile, const char *key, const char *value,
		     struct short_name *ret);
