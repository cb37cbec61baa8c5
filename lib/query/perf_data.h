/* perf.data, which the installed perf turns into text: only it knows all of its own format. */
#pragma once

#include "format/input.h"

/* Whether a file that begins so is one, also in pipe mode. */
bool perf_data_has_magic(const void *start, size_t size);

/* Whether @path is the directory that `perf record --threads` or `--kcore` writes. */
bool is_perf_data_directory(const char *path);

/* As input_read(). If @path leads through a descriptor of this process, that is @fd, or else -1. */
int perf_data_read(const char *path, int fd, struct input *ret);
