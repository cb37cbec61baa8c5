/*
 * Most frames and nodes of a segment are in the answer already, from the segments before it. Found
 * one by one, each would wait for two cache misses. So those that the next samples will need are
 * sought together. Nothing is added to the target, which comes out the same without this.
 */
#pragma once

#include "profile/import.h"

/* Tells @importer what its target has of the source's next nodes, and of their frames. */
void look_further(struct importer *importer);

/* Tells it of those up to @stack. That pays if the stacks are imported about in order of id. */
static inline void look_ahead(struct importer *importer, uint32_t stack)
{
	while (UNLIKELY(importer->n_nodes_sought <= stack))
		look_further(importer);
}
