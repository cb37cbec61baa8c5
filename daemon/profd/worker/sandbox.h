/* Confines the worker, before it reads anything foreign or starts a thread. */
#pragma once

#include "profd/link.h"

/* Takes the account, if there is one, and gives up every capability. It logs why it fails. */
int sandbox_enter(const struct worker_setup *setup);
