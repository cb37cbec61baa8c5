#include "profd/monitor/kernel_check.h"

#include <sys/utsname.h>

#include "base/kernel_version.h"
#include "profd/log.h"

int kernel_check(bool allow_unsafe)
{
	struct utsname name;
	uname(&name);
	enum kernel_verdict verdict = kernel_judge(name.release, name.version);
	if (verdict == KERNEL_FINE || allow_unsafe)
		return 0;
	log_message("%s, and this is %s. Use " GOOD_KERNELS "; or if your vendor has "
		    "backported the %s, pass --allow-unsafe-kernel",
		    kernel_objection(verdict), name.release,
		    verdict == KERNEL_TOO_OLD ? "feature" : "fix");
	return -EOPNOTSUPP;
}
