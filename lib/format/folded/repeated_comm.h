/*
 * The first name of a folded stack is read as both the process's name and the outermost frame. An
 * output that shows the process above the stack would show it twice.
 */
#pragma once

#include "profile/profile.h"

/* Takes off each sample's outermost frame if it only repeats the process's name. */
int drop_repeated_first_names(struct profile *profile);
