/* When to send to each engine. */
#pragma once

#include "profd-push/sender.h"

/* Sends what is finished now, with no second try. Gives an exit status. */
int schedule_once(struct sender *senders, size_t n);

/* Sends each window once it is finished, and backs off after failures. */
_Noreturn void schedule_forever(struct sender *senders, size_t n);

/* The pause after @n_failures in a row, for a @random number. */
int64_t back_off_ns(unsigned n_failures, int64_t retry_after_ns, uint32_t random);
