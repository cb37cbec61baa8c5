/* The answer to io.profd.Status: see profd-protocol(7). */
#pragma once

#include "profd/worker/worker.h"

/* JSON, for the caller to free, or NULL. */
char *status_text(struct worker *worker);
