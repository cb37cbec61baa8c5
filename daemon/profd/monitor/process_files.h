/*
 * Opens what belongs to other processes. Each returns a descriptor or a negative errno. Any of them
 * may block for as long as a file system does.
 */
#pragma once

#include "profd/link.h"

int open_process_maps(uint32_t pid);

/* Only a regular file that is an ELF program or library is ever returned. Others give -ENOEXEC. */
int open_mapped_file(const struct request *request);
int open_debug_file(const struct request *request);

int copy_32_bit_vdso(uint32_t pid);

/* The processes in and below a cgroup, or with -1 all of them. */
int list_processes(int cgroup_fd);
