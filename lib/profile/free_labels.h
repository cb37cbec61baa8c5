/* Changing a sample's free-form labels. Both return an id, or -ENOMEM. */
#pragma once

#include "profile/profile.h"

/* A process's arguments. They may be secret, so an answer has them only if it names them. */
#define ARGUMENTS_KEY "arguments"

/*
 * The id of @labels with @lines too, which are in the order of their keys and replace any of the
 * same key. @lines must not be borrowed from @profile.
 */
int profile_add_labels_with(struct profile *profile, struct profile_labels labels,
			    const char *lines);

/* The id of the string @lines without the line of @key. @lines must not be borrowed either. */
int profile_add_lines_without(struct profile *profile, const char *lines, const char *key);
