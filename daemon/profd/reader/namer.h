/* The namer: a confined process that reads one file of a container engine, and gives back only the
 * names. See docs/security.md. */
#pragma once

#define NAMER_OPTION "--namer"

/* Those that it starts with. */
enum namer_descriptor {
	NAMER_FILE_FD = 3,
	NAMER_NAMES_FD, /* for a struct container_names */
	N_NAMER_FDS,
};

/* @format is the number of an enum engine_format. It exits with 0 if it has written names. */
_Noreturn void namer_main(const char *format, const char *id);
