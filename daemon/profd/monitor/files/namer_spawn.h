/* Has a namer read each of an engine's files, so that the worker gets only the names. */
#pragma once

/* A file with the struct container_names for the cgroup @cgroup, or a negative errno. */
int open_container_names(const char *cgroup);
