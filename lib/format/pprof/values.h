/*
 * What the values of pprof's samples mean. Each type of value becomes an event. A file need not say
 * how many samples a value stands for, and yet noise is judged by that, so it is worked out.
 */
#pragma once

#include "format/pprof/tables.h"

enum {
	MAX_PPROF_TYPES = 64,
};

struct value_type {
	uint32_t name; /* strings of the profile */
	uint32_t unit_name;
	enum event_unit unit;
	uint64_t scale;	 /* to @unit */
	uint64_t period; /* in @unit, or 0 if the file gives none */

	/* What the survey found. */
	uint64_t common_divisor;
	bool strays_from_tally; /* a value is not near its number of samples times @period */
	bool has_negatives;

	uint16_t events[2]; /* for the positive and the negative values */
	uint64_t totals[2];
};

struct pprof_values {
	struct input *input;
	struct value_type types[MAX_PPROF_TYPES];
	size_t n_types;
	const struct value_type
		*tally; /* the type that counts samples, and so is no event; or NULL */
};

/*
 * Reads the types, surveys every sample of @file, and adds the events to the profile. *@values
 * starts zeroed but for its first field. @header has the file's own numbers, by field.
 */
int pprof_values_prepare(struct pprof_values *values, const struct pprof_tables *tables,
			 struct reader file, const uint64_t header[N_PPROF_FIELDS]);

/* Adds @sample to the profile once for each value in @body that is not 0. */
int pprof_values_add(struct pprof_values *values, struct reader body, struct profile_sample sample);

/* Sets the problem of a file that is one profile less another, and gives -EBADMSG. */
int pprof_refuse_difference(struct input *input);
