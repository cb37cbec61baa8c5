/* What the tools that list profiles by service and type call a sample's. */
#pragma once

#include "profile/profile.h"
#include "profile/string_list.h"

/* The name is borrowed from @profile, is raw, and is never empty. */
typedef struct sized_string service_namer(const struct profile *profile,
					  const struct profile_sample *sample);

/* Its systemd service, "kernel" for any kernel thread, and otherwise its process's name. */
service_namer service_name;

/* Never for history of 0.1.0, which does not say that a process has no parent. */
bool is_of_kernel_thread(const struct profile *profile, const struct profile_sample *sample);

struct type_name {
	char text[256];
};

/* Pyroscope refuses a '-' in a sample type, and a ':' would break the name of the profile's type.
 */
struct type_name type_name_of(const char *event);
