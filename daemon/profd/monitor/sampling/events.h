/* The events beside the timer: which programs they need, and their attachment. */
#pragma once

#include "profd/heap_files.h"
#include "profd/monitor/files/process_files.h"
#include "profd/monitor/sampling/attachments.h"
#include "profd/settings.h"

struct sampler_bpf;

/* Before loading: leaves out the programs and maps of the events that are off. */
void events_choose_programs(struct sampler_bpf *bpf, const struct settings *settings);

/* Attaches all but the counters, which belong to a CPU. It logs why it fails. */
int events_attach(struct sampler_bpf *bpf, const struct settings *settings,
		  struct process_scope scope, attachments *list, struct heap_files *heap_files);

/* Starts what needs a thread, which gets the capabilities that the caller has now. */
int events_start(const struct sampler_bpf *bpf);
