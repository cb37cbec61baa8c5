/* Changing a sample's free-form labels. The functions that add return an id, or -ENOMEM. */
#pragma once

#include "profile/profile.h"
#include "profile/string_list.h"

/* A process's arguments. They may be secret, so an answer has them only if it names them. */
#define ARGUMENTS_KEY "arguments"

/* In place of a value that has been given up. */
#define OTHER_NAME "[other]"

/*
 * An id is a label whose values are too many to sum by, such as that of a request. Exact samples
 * keep it, a summary has OTHER_NAME for it, and an answer has it only with threads or if it names
 * it. Stored labels list the keys of their ids under this key, with spaces between. It sorts last,
 * no program can set it, and no answer has it.
 */
#define IDS_KEY "~ids"

/* The value of IDS_KEY among @lines, or NULL. */
const char *find_id_keys(const char *lines);
bool id_keys_have(const char *ids, struct sized_string key);

/*
 * The id of @labels with @lines too, which are in the order of their keys and replace any of the
 * same key. @lines must not be borrowed from @profile.
 */
int profile_add_labels_with(struct profile *profile, struct profile_labels labels,
			    const char *lines);

struct selector;

/* If not, every selector wants all of @lines. */
bool has_optional_lines(const char *lines);

/* The id of the string of those @lines that @selector wants. They must not be borrowed either. */
int profile_add_wanted_lines(struct profile *profile, const char *lines,
			     const struct selector *selector);
