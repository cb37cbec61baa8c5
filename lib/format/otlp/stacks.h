/* Enters a profile's stacks in an OTLP dictionary, with their locations, functions and mappings. */
#pragma once

#include "format/otlp/dictionary.h"
#include "profile/profile.h"

struct otlp_stacks;

/* Both are borrowed. NULL if memory runs out; any later failure sticks in @dictionary. */
struct otlp_stacks *otlp_stacks_new(const struct profile *profile,
				    struct otlp_dictionary *dictionary);
void otlp_stacks_free(struct otlp_stacks *stacks);
DEFINE_CLEANUP(struct otlp_stacks *, otlp_stacks_free)

/* The dictionary's index for the profile's @stack. */
uint32_t otlp_stacks_add(struct otlp_stacks *stacks, uint32_t stack);
