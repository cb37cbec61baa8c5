/* The kernel's files of counts, as measures. Each is opened anew, so no descriptor is held. */
#pragma once

#include "pressure/mounts.h"
#include "profile/measures.h"

/* In each measure's own unit. */
struct counts {
	uint64_t values[N_MEASURES];
	uint32_t known;	    /* a bit for each measure that a file gave */
	uint32_t inclusive; /* and for each that takes in the cgroups below */
};

static inline bool counts_have(const struct counts *counts, enum measure_id id)
{
	return counts->known & 1U << id;
}

/* Each of these adds what it finds to @counts. One file has the CPU time and the throttling. */
void counts_read_cpu(const char *directory, struct counts *counts);
void counts_read_stalls(const char *directory, struct counts *counts);
void counts_read_memory(const char *directory, struct counts *counts);
void counts_read_v1(const char *directory, enum hierarchy hierarchy, struct counts *counts);

/* The top cgroup has no files for memory. */
void counts_read_machine(const char *proc, struct counts *counts);

/* The measures that the controller of a v1 hierarchy gives, on v1 or on v2, as bits. */
uint32_t controller_measures(enum hierarchy hierarchy);

/* Whether the v2 cgroup can have that controller. */
bool has_controller(const char *directory, enum hierarchy hierarchy);

/* NULL if it fails. */
FILE *open_within(const char *directory, const char *name);
