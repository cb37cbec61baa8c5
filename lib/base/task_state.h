/* What /proc says of a child that waitpid() is silent about, because a file system holds it. */
#pragma once

#include <sys/types.h>

struct task_state {
	char letter;	 /* of its main thread: Z has ended, and D waits in the kernel */
	int wait_status; /* once that has ended */
};

/* Zeroed if there is no such process. */
struct task_state task_state_read(pid_t pid);
