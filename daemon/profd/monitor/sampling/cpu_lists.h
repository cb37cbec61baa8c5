/* Which CPUs are online, and which the host keeps free of interrupts. */
#pragma once

#include "profd/link.h"

/* It can be compared by bytes. */
struct cpu_lists {
	bool is_online[MAX_CPUS];
	bool is_isolated[MAX_CPUS];
};

void cpu_lists_read(struct cpu_lists *ret);

/* Sets the flags of the CPUs in a kernel's list, such as "1-3,8". */
void cpu_list_parse(const char *text, bool flags[MAX_CPUS]);
