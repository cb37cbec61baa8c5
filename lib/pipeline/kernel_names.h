/* Names the kernel's frames, and keeps its symbols true as modules and BPF programs come and go. */
#pragma once

#include "proc/host.h"
#include "profile/live_table.h"
#include "ring/record.h"
#include "ring/side_band.h"

/* Starts reading the symbols. */
struct kernel_names *kernel_names_new(struct host *host);

/* NULL if @stack can be named now; or else the list of a reading, which this may have started. */
struct wait_list *kernel_names_awaited(struct kernel_names *names, struct kernel_stack stack,
				       int64_t now_ns);

/* The id of the frame for what @address held at @time_ns. */
int kernel_names_frame(struct kernel_names *names, struct live_table *live, uint64_t address,
		       int64_t time_ns);

/* Takes the coming or the going of some code, or a loss of such events. */
void kernel_names_apply(struct kernel_names *names, const struct side_event *event);

/* 0, or why the symbols could not be read: -EPERM if the kernel hides them. */
int kernel_names_error(const struct kernel_names *names);
