/*
 * The runtimes that keep more in their own memory than a sample can carry. A reader is asked about
 * each place in their code when a sample first needs it, and the answers outlive the process.
 */
#pragma once

#include "runtime/readers/read_walk.h"
#include "runtime/runtime.h"

/* The state of the compiler of readers_runtime. */
struct readers;

/* A walk has shown @process in a binary with @runtimes. */
void readers_see_binary(struct readers *readers, struct process *process,
			const struct binary_runtimes *runtimes);

/*
 * @walk has its snapshot, code map and time. If it then has a target, its guide must take part.
 * @process may be NULL.
 */
void readers_begin_walk(struct readers *readers, struct process *process, bool may_wait,
			struct read_walk *walk);

/* Returns what to wait for first, or NULL. @is_cut_short if the walk stopped for a file or a
 * listing. */
struct wait_list *readers_end_walk(struct readers *readers, struct process *process,
				   struct read_walk *walk, bool is_cut_short);

/* Writes the ids for a frame's @place, innermost first. Returns how many, which is at least 1. */
int readers_name(const struct read_walk *walk, uint32_t place, uint32_t *ret_ids);

/* Why a frame that the guide has marked as unread is so. */
enum frame_gap readers_gap(const struct read_walk *walk);
