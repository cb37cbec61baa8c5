/* Probes the installed heap library, and the copies of it that running processes have loaded. */
#pragma once

#include "profd/heap_files.h"
#include "profd/monitor/files/process_files.h"
#include "profd/monitor/sampling/probes.h"

/*
 * Does nothing unless @settings have the heap. *@ret starts zeroed. It
 * logs why it fails. No other thread may exist yet.
 */
int heap_probes_attach(attachments *list, const struct settings *settings,
		       struct process_scope scope, const struct probe_programs *programs,
		       struct heap_files *ret);
