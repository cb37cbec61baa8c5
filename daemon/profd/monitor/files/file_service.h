/*
 * The opener: a process that answers one worker's requests, with a thread for each channel so that
 * one stall holds up no other. It is no thread of the monitor's because a FUSE server can keep a
 * thread from ever ending, and with it the whole process.
 */
#pragma once

#include "profd/monitor/files/process_files.h"

/* Returns its pid, and the worker's ends of the channels. It ends when they are all closed. */
pid_t file_service_start(struct process_scope scope, int ret_channel_fds[N_CHANNELS]);
