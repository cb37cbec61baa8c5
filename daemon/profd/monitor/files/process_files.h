/*
 * Opens what belongs to other processes. Each returns a descriptor or a negative errno. Any of them
 * may block for as long as a file system does.
 */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "profd/link.h"

DEFINE_CLEANUP(DIR *, closedir)

/* NULL if it cannot be opened. */
DIR *open_directory(int parent_fd, const char *name);

/* The directory in /proc of a thread that still runs: the main one may exit first. */
int open_process(uint32_t pid);
int open_process_maps(uint32_t pid);

/* For the whole machine, since our own root may be a container's. Call it before the opener starts.
 */
void take_first_process_as_last_root(void);

/*
 * The root of a process or of an ancestor, or with N_LINEAGE the last one, which is our own unless
 * the above was called. They may see the same files.
 * It stays good if the process exits later. @ret_pid_namespace may be NULL.
 */
int open_lineage_root(const struct lineage *lineage, size_t index, struct stat *ret_pid_namespace);

/* Gives an O_PATH descriptor, so that a device or a pipe is never really opened. */
int locate_in_root(int root_fd, const char *path, int flags);

/* Takes such a descriptor, or an error. -ENOEXEC unless it is a regular file. @identity may be
 * NULL. */
int reopen_regular(int path_fd, const struct file_identity *identity);

int copy_32_bit_vdso(uint32_t pid);

struct process_scope {
	int cgroup_fd;			/* those in and below it, or with -1 all */
	const volatile uint8_t *family; /* by pid: of those, only the marked. May be NULL. */
};

int list_processes(struct process_scope scope);
