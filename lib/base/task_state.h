/* What /proc says of a process, even one that waitpid() is silent about, as a file system holds it.
 */
#pragma once

#include <sys/types.h>

struct task_state {
	char letter; /* of its main thread: Z has ended, and D waits in the kernel */
	pid_t parent;
	int wait_status; /* once that has ended */
};

/* Zeroed if there is no such process. */
struct task_state task_state_read(pid_t pid);
