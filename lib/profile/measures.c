#include "profile/measures.h"

#define NEEDS_PSI "pressure stall information (CONFIG_PSI, and psi=1 where it is off by default)"
#define NEEDS_MEMORY "the memory controller of cgroups"

const struct measure measures[N_MEASURES] = {
	[MEASURE_CPU_USED] = { "cpu-used", UNIT_CPU_NS, false, "cgroup v2" },
	[MEASURE_THROTTLED] = { "throttled", UNIT_WAIT_NS, false, "the cpu controller of cgroups" },
	[MEASURE_CPU_STALL] = { "cpu-stall", UNIT_WAIT_NS, true, NEEDS_PSI },
	[MEASURE_MEMORY_STALL] = { "memory-stall", UNIT_WAIT_NS, true, NEEDS_PSI },
	[MEASURE_IO_STALL] = { "io-stall", UNIT_WAIT_NS, true, NEEDS_PSI },
	[MEASURE_MEMORY] = { "memory", UNIT_HELD_BYTES, false, NEEDS_MEMORY },
	[MEASURE_OOM_KILLS] = { "oom-kills", UNIT_COUNT, false, NEEDS_MEMORY },
};

const struct measure *measure_find(const char *event)
{
	for (size_t i = 0; event && i < N_MEASURES; i++)
		if (strcmp(measures[i].name, event) == 0)
			return &measures[i];
	return NULL;
}

size_t profile_count_measured(const struct profile *profile)
{
	size_t n = 0;
	ARRAY_FOR_EACH(sample, &profile->samples)
		n += sample_is_measured(profile, sample);
	return n;
}
