/* What the doctor has found, kept as the JSON objects that --json prints. */
#pragma once

#include <jansson.h>

#include "base/macro.h"

enum level {
	LEVEL_OK,
	LEVEL_NOTE,    /* worth knowing, and nothing is wrong */
	LEVEL_WARNING, /* profiles are poorer, or profd less confined, than they could be */
	LEVEL_PROBLEM, /* there are no profiles */
	N_LEVELS,
};

struct findings {
	json_t *list;
	size_t n_by_level[N_LEVELS];
	bool is_incomplete; /* memory ran out */
};

/* @check is a fixed word, for scripts. The sentence may hold raw names. */
PRINTF(4)
void add_finding(struct findings *findings, enum level level, const char *check, const char *format,
		 ...);

/* These two add to the latest finding. */
PRINTF(2) void add_remedy(struct findings *findings, const char *format, ...);
void set_finding_file(struct findings *findings, const char *path);

/*
 * Prints them on stdout, those about one file under its name; then each remedy that several share,
 * once; and then a verdict.
 */
void print_findings(const struct findings *findings);
