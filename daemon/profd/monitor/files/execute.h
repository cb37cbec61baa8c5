/* Starts profd afresh, so that it has none of the opener's memory, and nothing that was opened for
 * another. */
#pragma once

#include <sys/types.h>

enum {
	FIRST_PASSED_FD = 3
};

/* It gets the @n descriptors @fds from that number on. Returns 0 or a negative errno. */
int execute_self(char *const *arguments, const int *fds, int n, pid_t *ret_pid);
