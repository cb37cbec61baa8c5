/*
 * ClickHouse goes on with a statement whose client has gone. So while one runs, the signals that
 * would end the process are held back, for as long as it takes to cancel it.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct interruption {
	sigset_t held;
};

/* For the calling thread; any other must have them blocked. */
void interruption_hold(struct interruption *interruption);

bool interruption_is_pending(const struct interruption *interruption);

/* For CLEANUP(interruption_release). A signal that is pending takes effect now. */
void interruption_release_cleanup(struct interruption *interruption);
