/*
 * Tells the labels that are worth summing by from ids, whatever they are called. A route comes
 * again, and a request's number does not. So each key of a program may have a few values at once,
 * and earns room for more as those recur. Any other value is an id. A program's keys are limited
 * in the same way.
 */
#pragma once

#include "base/macro.h"

enum {
	FIRST_FEW_VALUES = 128,
	MAX_FEW_VALUES = 2048,
};

/* Zeroed, it is empty. */
struct few_values {
	struct known_value *slots;
	size_t n;
	int64_t emptied_ns;
};

void few_values_release(struct few_values *values);

/* Whether the label is one of the few of @owner, which is a hash. Only a true answer lasts. */
bool few_values_admit(struct few_values *values, uint64_t owner, const char *key, const char *value,
		      int64_t now_ns);
