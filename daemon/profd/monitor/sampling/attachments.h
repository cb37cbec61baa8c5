/* Perf events with a BPF program on each. They fire for as long as the list holds them. */
#pragma once

#include <bpf/libbpf.h>
#include <linux/perf_event.h>

#include "base/array.h"

typedef ARRAY(struct bpf_link *) attachments;

/* As perf_event_open() takes them. */
struct perf_target {
	int pid;
	int cpu;
};

int attachments_add(attachments *list, struct perf_event_attr attributes, struct perf_target target,
		    const struct bpf_program *program, uint64_t cookie);

/* Takes @link, which is NULL, with errno set, if it could not be made. */
int attachments_take(attachments *list, struct bpf_link *link);

void attachments_release(attachments *list);

/* The number in the file at @path, which is relative to @directory_fd, or a negative errno. */
int read_number_at(int directory_fd, const char *path);

/* The type that perf_event_open() knows the event source @name by, or a negative errno. */
int perf_source_type(const char *name);
