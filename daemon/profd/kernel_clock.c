#include "profd/kernel_clock.h"

#include <string.h>

#include "base/macro.h"

static int64_t boot_offset_ns, monotonic_offset_ns;

/* A line is "CLOCK SECONDS NANOSECONDS". A kernel with no time namespaces has no such file. */
void kernel_clock_init(void)
{
	CLEANUP(fclose) FILE *offsets = fopen("/proc/self/timens_offsets", "re");
	for (char line[128]; offsets && fgets(line, sizeof(line), offsets);) {
		char *rest = line;
		const char *name = strsep(&rest, " ");
		if (!rest)
			continue;
		int64_t offset_ns = strtoll(rest, &rest, 10) * NS_PER_S;
		offset_ns += strtoll(rest, NULL, 10);
		if (strcmp(name, "boottime") == 0)
			boot_offset_ns = offset_ns;
		else if (strcmp(name, "monotonic") == 0)
			monotonic_offset_ns = offset_ns;
	}
}

int64_t kernel_clock_ns(clockid_t clock)
{
	return clock_ns(clock) - (clock == CLOCK_BOOTTIME ? boot_offset_ns : monotonic_offset_ns);
}
