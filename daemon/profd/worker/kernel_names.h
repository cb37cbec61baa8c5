/* Names the kernel's frames, and keeps its symbols up to date as modules and BPF programs come and
 * go. */
#pragma once

#include <linux/perf_event.h>

#include "profd/worker/errands.h"
#include "profd/worker/live.h"

struct kernel_names;

/* Starts reading the symbols. @on_progress gets the result of this call each time a reading ends.
 */
struct kernel_names *kernel_names_new(struct errands *errands,
				      void (*on_progress)(void *context, const void *names),
				      void *context);

/* Whether the frames can be named now, or should wait for a reading that this may have started. */
bool kernel_names_ready(struct kernel_names *names, const __u64 *frames, size_t n, int64_t now_ns);

/* The id of the frame for @address. */
int kernel_names_frame(struct kernel_names *names, struct live *live, uint64_t address);

void kernel_names_apply(struct kernel_names *names, const struct perf_event_header *ksymbol);

/* 0, or why the symbols could not be read: -EPERM if the kernel hides them. */
int kernel_names_error(const struct kernel_names *names);
