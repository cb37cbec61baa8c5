/*
 * Writes the table through which BPF knows a process's runtimes. An entry that has to make way for
 * another is written again at its process's next sample.
 */
#pragma once

#include "abi/record.h"
#include "proc/process_table.h"
#include "runtime/runtime.h"

/* @process was sampled at @time_ns. */
void process_configs_set(struct sampler_control *control, const struct process *process,
			 int64_t time_ns, const struct runtime_config *config);

/* A sample from @time_ns has shown @process in a binary with @runtimes, at @bias. */
void process_configs_attach(struct sampler_control *control, const struct process *process,
			    int64_t time_ns, const struct binary_runtimes *runtimes, uint64_t bias);

/* The same sample has @program_key. Later runs of that program are configured from the start. */
void process_configs_remember(struct sampler_control *control, uint64_t program_key,
			      int64_t time_ns, const struct binary_runtimes *runtimes);

void process_configs_fork(struct sampler_control *control, const struct process *parent,
			  uint32_t child_pid, int64_t time_ns);

/* At an exec or an exit. */
void process_configs_remove(struct sampler_control *control, uint32_t pid);
