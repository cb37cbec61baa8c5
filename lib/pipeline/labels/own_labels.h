/*
 * Enters a program's own labels in the live table, and marks the ids among them: see
 * profile/free_labels.h. Past a limit on what one table takes of them, ids lose their values. Past
 * twice that, samples go without.
 */
#pragma once

#include "pipeline/labels/few_values.h"
#include "pipeline/labels/label_set.h"
#include "profile/live_table.h"

#define MAX_OWN_LABEL_BYTES (4 * MIB)

/* Zeroed, it is ready. */
struct own_labels {
	struct few_values few;
	uint32_t generation; /* of the live table that has taken @bytes */
	size_t bytes;
	uint64_t n_unlabelled; /* samples that went without */
};

/* The id of the labels @id with @set, or -ENOMEM. */
int own_labels_add(struct own_labels *own, struct live_table *live, uint32_t id,
		   const struct label_set *set, int64_t now_ns);
