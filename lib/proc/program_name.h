/*
 * What a person would call a process: an interpreter's script, module, jar or main class, and
 * otherwise the executable. Any other argument may be a secret, so whatever is not understood
 * leaves the interpreter's own name.
 */
#pragma once

#include "base/macro.h"

enum {
	PROGRAM_NAME_SIZE = 128,
	ARGUMENTS_SIZE = 256,
};

/* All of it is foreign. */
struct command {
	const char *path;      /* as it was given to exec, or "" */
	const char *file;      /* the name of the executable that this led to */
	const char *arguments; /* each with its NUL, but they may be cut off, or be a title */
	size_t size;
};

void program_name(const struct command *command, char ret[PROGRAM_NAME_SIZE]);

/* Those after the first, as one line that is cut to fit. */
void program_arguments(const struct command *command, char ret[ARGUMENTS_SIZE]);

/* For want of a command: the first word of the kernel's name for it, which may be a title too. */
void program_name_from_comm(const char *comm, size_t size, char ret[PROGRAM_NAME_SIZE]);
