/* What a child of the opener does first. */
#pragma once

#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "base/macro.h"

/* Until it cannot be dumped, only its capabilities keep the worker's user from its descriptors. */
static inline int give_up_privileges(void)
{
	sigset_t none;
	sigemptyset(&none);
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || cap_set_proc(cap_init()) < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return -errno;
	return 0;
}
