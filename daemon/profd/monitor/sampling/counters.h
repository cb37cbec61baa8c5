/* Software and hardware counters. */
#pragma once

#include "profd/monitor/sampling/attachments.h"
#include "profd/settings.h"

/* Opens each counter of @settings on @cpu. Logs why it fails. */
int counters_open(attachments *list, const struct settings *settings, int cpu,
		  const struct bpf_program *program);
