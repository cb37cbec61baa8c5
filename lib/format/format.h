/* The formats that a profile can be written in, behind one table. */
#pragma once

#include "analysis/keys.h"

/* What a writer may use besides the profile. */
struct format_options {
	const char *title;
	const char *host;	     /* that the samples are from, or NULL if that is not known */
	const char *caption;	     /* lines that describe the profile */
	const struct key_list *keys; /* the labels at the root of a graph */
	const struct profile *base;  /* for a graph of the change since this one */
	uint32_t executable;	     /* for FORMAT_ONE_FILE: a profile_file */
	bool executable_is_32_bit;
};

enum format_flag {
	FORMAT_BINARY = 1 << 0,	  /* not for a terminal */
	FORMAT_LOSSLESS = 1 << 1, /* holds the samples as they were taken, of every event */
	FORMAT_GRAPH = 1 << 2,	  /* a picture, which needs samples to show */
	FORMAT_THREADS = 1 << 3,  /* tells threads apart */
	FORMAT_TIMES = 1 << 4,	  /* lists each sample at its own time */
	FORMAT_ONE_FILE = 1 << 5, /* holds the addresses of one executable */
	FORMAT_PAGE = 1 << 6,	  /* holds many profiles: see web/page.h */
	FORMAT_COMM_ROOT =
		1 << 7, /* shows the process's name above the stack, unless given other keys */
};

struct format {
	const char *name;
	const char *extensions[4]; /* how a file's name may end, the usual way first */
	const char *description;
	uint32_t flags; /* enum format_flag */

	/*
	 * @profile has one event, and the caller checks @out for errors. NULL for a recording,
	 * which belongs to the store, and for a page.
	 */
	int (*write)(const struct profile *profile, const struct format_options *options,
		     FILE *out);
};

/* Ends with an entry that has no name. */
extern const struct format formats[];

/* NULL if there is none. Letter case does not matter. */
const struct format *format_by_name(const char *name);
const struct format *format_by_extension(const char *path);
