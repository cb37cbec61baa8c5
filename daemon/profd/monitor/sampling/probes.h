/* Tracepoints, uprobes and USDT probes. */
#pragma once

#include "profd/monitor/sampling/attachments.h"
#include "profd/settings.h"

struct probe_programs {
	const struct bpf_program *tracepoint, *uprobe, *allocate, *release;
};

/* Attaches those of @settings. It logs why it fails. No other thread may exist yet. */
int probes_attach(attachments *list, const struct settings *settings,
		  const struct probe_programs *programs);

/* One uprobe or USDT probe, at each of its places. */
int probes_attach_file(attachments *list, const struct probe_name *probe,
		       const struct bpf_program *program, uint64_t cookie);
