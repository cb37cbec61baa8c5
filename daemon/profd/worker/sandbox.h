/* Confines the worker, before it reads anything foreign or starts a thread. */
#pragma once

#include <jansson.h>

#include "profd/link.h"

/* Takes the account, if there is one, and gives up every capability. It logs why it fails. */
int sandbox_enter(const struct worker_setup *setup);

/*
 * Tries each confinement on the calling thread, and gives {NAME: {"holds", "reason"}}. The reason
 * is a fixed word, or "" if it holds.
 */
json_t *sandbox_status(void);
