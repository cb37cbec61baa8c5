/* The labels that a thread has set through <profd.h>. They are a foreign process's bytes. */
#pragma once

#include "abi/record.h"
#include "profile/profile.h"

/* The id of the labels @id with those of the thread added. */
int thread_labels_add(struct profile *profile, uint32_t id, const struct thread_label *labels,
		      size_t size);
