/* Finds the files that may name a container. Only those count that are owned by whoever made its
 * cgroup, so a user can name no container but their own, and have no file read but their own. */
#pragma once

#include "proc/container_names.h"

/* @fd is borrowed. Returns a result that ends the search, or a negative errno. */
typedef int engine_file_reader(enum engine_format format, const char *id, int fd);

/*
 * Has @read try each file in @root_fd for the container whose cgroup is @cgroup, the likeliest
 * first. Returns its result, or -ENOENT. It may block for as long as a file system does.
 */
int engine_files_search(int root_fd, const char *cgroup, engine_file_reader *read);
