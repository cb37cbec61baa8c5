/* One line on stderr. Whatever the arguments hold, it reaches the terminal as plain text. */
#pragma once

#include "base/error.h"
#include "base/options/options.h"

PRINTF(1) void print_note(const char *format, ...);

/* A line for each, which is then forgotten. top -f gives a stream other than stderr. */
void write_notes(FILE *out, struct notes *notes);

/* Gives the exit status for a library's result @err, and writes @error if that is a failure. */
int write_failure(FILE *out, int err, const struct error *error);

/* These print, and give the exit status. */
#define FAIL(...) (print_note(__VA_ARGS__), EXIT_FAILURE)
#define FAIL_USAGE(...) (print_note(__VA_ARGS__), EXIT_USAGE)
#define FAIL_NO_MEMORY() FAIL("out of memory; ask for a shorter range")
