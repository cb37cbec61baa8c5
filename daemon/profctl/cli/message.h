/* One line on stderr. Whatever the arguments hold, it reaches the terminal as plain text. */
#pragma once

#include "base/macro.h"
#include "profctl/verbs.h"

/* Linked under another name, since cmocka prints its results through a print_message(). */
PRINTF(1) void print_message(const char *format, ...) __asm__("profctl_print_message");

/* These print, and give the exit status. */
#define FAIL(...) (print_message(__VA_ARGS__), EXIT_FAILURE)
#define FAIL_USAGE(...) (print_message(__VA_ARGS__), EXIT_USAGE)
#define FAIL_NO_MEMORY() FAIL("out of memory; ask for a shorter range")
