/* Software and hardware counters. */
#pragma once

#include "profd/monitor/attachments.h"
#include "profd/settings.h"

/* Opens each counter of @settings on @cpu, within @cgroup_fd unless that is -1. Logs why it fails.
 */
int counters_open(attachments *list, const struct settings *settings, int cpu,
		  const struct bpf_program *program);
