/*
 * Finds a caller among the words of a frame, where no rule and no frame pointer leads to it.
 * Those hold old return addresses too, so a word is taken only if nothing speaks for
 * another.
 */
#pragma once

#include "unwind/walk.h"

/* Steps from code that is in no file. */
bool search_for_return(struct walk *walk);

/* Whether the frame at @fp may be that of a function in a file, which led to the current frame. */
bool search_finds_owner(struct walk *walk, uint64_t fp);

/* Steps from a RULE_LANDING to the caller that it had before. */
bool search_for_thrower(struct walk *walk, const struct rule *rule);

/* Steps from @site, whose rule needs a frame pointer that is lost. */
bool search_for_frame(struct walk *walk, const struct site *site);
