/*
 * The functions of a profile, or of two that are compared: which frames are one function, and what
 * every report calls it. A function is a name in a binary and in a source file, whether it was
 * inlined or not, and whichever release it is from (see path_set.h). Where several have one name,
 * each shows as much of its paths as tells them apart:
 *
 *	index (shop/views.py)   init (parser.c)   init (libfoo.so)   init (libfoo.so:util.c)
 */
#pragma once

#include "analysis/frames.h"
#include "analysis/functions/path_set.h"

/* What else in a report tells binaries apart, so that a name need not. */
enum name_setting {
	NAME_BESIDE_FILE,   /* the binary's own name */
	NAME_IN_STACK,	    /* the process's name, and all its callers */
	NAME_UNDER_PROGRAM, /* the process's name */
	NAME_ALONE,
	NAME_IN_FULL, /* as alone, and an inlined function too says where it lies */
	N_NAME_SETTINGS,
};

struct function_entry {
	uint32_t name;	 /* in the set's strings */
	uint32_t binary; /* in its paths; 0 for none, as for the next */
	uint32_t source;
	uint16_t n_source_components; /* that its name shows */
	uint16_t n_binary_components[N_NAME_SETTINGS];
};

struct function_set {
	struct string_table strings;
	struct path_set binaries, sources;
	ARRAY(struct function_entry) functions;
	uint32_t *by_frame[N_SIDES]; /* for frame 0, and those that are in some stack */
};

/* @base may be NULL. The set borrows nothing. */
int function_set_new(const struct profile *profile, const struct profile *base,
		     struct function_set **ret);
void function_set_free(struct function_set *set);
DEFINE_CLEANUP(struct function_set *, function_set_free)

/* NAME_IN_STACK needs this first, which walks every stack. @profile is the set's main one. */
int function_set_name_in_stacks(struct function_set *set, const struct profile *profile);

/* With nothing to tell it from others. Never empty. */
static inline const char *function_bare_name(const struct function_set *set, uint32_t id)
{
	return string_table_get(&set->strings, set->functions.items[id].name);
}

/* With no suffix for the kind. The caller frees it. NULL if memory runs out. */
char *function_name(const struct function_set *set, uint32_t id, enum name_setting setting);

/* The same for frame @id of @profile, which is that @side of the set. */
char *function_name_of_frame(const struct function_set *set, const struct profile *profile,
			     enum call_side side, uint32_t id, enum name_setting setting);

/* Returns 0 to go on. */
typedef int spelling_visitor(const char *spelling, const void *context);

/*
 * Visits every name that some report may give the function, since how much of a path it shows
 * depends on what else it holds. Returns the first result that is not 0, or -ENOMEM.
 */
int function_visit_spellings(const struct function_set *set, uint32_t id, spelling_visitor *visit,
			     const void *context);

bool function_is_spelt(const struct function_set *set, uint32_t id, const char *text);

/* Whether a user's pattern is a name and no regular expression: main.(*T).Get or operator[]. */
bool pattern_is_only_a_name(const char *pattern);

/*
 * The pattern with the symbols of operator(), operator+ and operator* escaped, or they would match
 * every operator. The caller frees it. NULL if memory runs out.
 */
char *pattern_regex(const char *pattern);

/* Whether it asks for a file or a kind. Only then do all spellings count, or "lib" would match
 * most. */
bool pattern_spells_out(const char *pattern);
