/* The command that a recording runs. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "profctl/record/cgroup.h"
#include "profile/event_spec.h"

struct command {
	char **argv;
	sigset_t signal_mask;  /* the one that profctl was started with */
	bool output_to_stderr; /* because the recording goes to stdout */
	pid_t pid;	       /* 0 unless it is running */
	int wait_status;
};

/* Changes our own environment, for the command to inherit. A failure prints, and gives a status. */
int preload_heap_library(const struct event_spec *heap);

/* Runs it in @cgroup, if that exists. A failure prints, and gives a shell's exit status. */
int command_start(struct command *command, const struct private_cgroup *cgroup);

/* Collects it if it has exited. */
bool command_is_running(struct command *command);

/* As a shell reports it: 128 and the signal's number if one killed it. */
int command_exit_status(const struct command *command);
