#include "profd/monitor/sampling/cpu_lists.h"

#include <ctype.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu/"

void cpu_list_parse(const char *text, bool flags[MAX_CPUS])
{
	for (char *end; isdigit((unsigned char)*text); text = end + (*end == ',')) {
		unsigned long first = strtoul(text, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
		for (unsigned long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
			flags[cpu] = true;
	}
}

/* A kernel without the feature has no such file. */
static void add_list(const char *path, bool flags[MAX_CPUS])
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	CLEANUP(free) char *line = NULL;
	if (file && getline(&line, &(size_t){ 0 }, file) > 0)
		cpu_list_parse(line, flags);
}

void cpu_lists_read(struct cpu_lists *ret)
{
	memset(ret, 0, sizeof(*ret));
	add_list(CPU_DIRECTORY "online", ret->is_online);
	add_list(CPU_DIRECTORY "isolated", ret->is_isolated);
	add_list(CPU_DIRECTORY "nohz_full", ret->is_isolated);
	add_list("/sys/fs/cgroup/cpuset.cpus.isolated", ret->is_isolated);
}
