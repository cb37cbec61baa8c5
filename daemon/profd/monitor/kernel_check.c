#include "profd/monitor/kernel_check.h"

#include <sys/utsname.h>

#include "base/kernel/features.h"
#include "base/kernel/version.h"
#include "profd/log.h"

int kernel_check_features(void)
{
	if (access(KERNEL_TYPES, R_OK) < 0) {
		log_message("there is no " KERNEL_TYPES ": mount /sys, or boot a kernel with "
			    "CONFIG_DEBUG_INFO_BTF");
		return -EOPNOTSUPP;
	}
	struct missing_features missing = kernel_missing_features(KERNEL_TYPES);
	if (!missing.names[0])
		return 0;
	struct utsname name;
	uname(&name);
	log_message("this is Linux %s, whose BPF lacks %s. Use " GOOD_KERNELS, name.release,
		    missing.names);
	return -EOPNOTSUPP;
}

int kernel_check(bool allow_unsafe)
{
	struct utsname name;
	uname(&name);
	enum kernel_verdict verdict = kernel_judge(name.release, name.version);
	if (verdict == KERNEL_FINE || allow_unsafe)
		return 0;
	/* The option would be of no use where a feature is missing. */
	if (kernel_check_features() == 0)
		log_message("this is Linux %s, and %s. Use " GOOD_KERNELS "; or if your vendor has "
			    "backported the fix, pass --allow-unsafe-kernel",
			    name.release, kernel_objection(verdict));
	return -EOPNOTSUPP;
}
