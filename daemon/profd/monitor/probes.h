/* Tracepoints, uprobes and USDT probes, those of the heap library among them. */
#pragma once

#include "profd/monitor/attachments.h"
#include "profd/settings.h"

struct probe_programs {
	const struct bpf_program *tracepoint, *uprobe, *allocate, *release;
};

/* Attaches those of @settings. It logs why it fails. No other thread may exist yet. */
int probes_attach(attachments *list, const struct settings *settings,
		  const struct probe_programs *programs);
