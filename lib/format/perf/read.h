/* Reads the text of `perf script` piece by piece, since that of a recording can be gigabytes. */
#pragma once

#include "format/input.h"

struct perf_reader;

/* It fills *@input, and fails as input_read() does. NULL if memory runs out. */
struct perf_reader *perf_reader_new(struct input *input);
void perf_reader_free(struct perf_reader *reader);
DEFINE_CLEANUP(struct perf_reader *, perf_reader_free)

/* @text is whole lines. */
int perf_reader_add(struct perf_reader *reader, const char *text, size_t size);

/* -ENODATA if there was no sample. */
int perf_reader_finish(struct perf_reader *reader);
