/* How far one engine has been sent, and how that goes: a small JSON file in the state directory. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "fleet/series.h"

struct cursor {
	int64_t sent_until_ns;	      /* on a multiple of the interval */
	int64_t interval_ns;	      /* of the hour that it is in */
	char last_request[UUID_SIZE]; /* the last settled part of the next window, or "" */
	int64_t expired_ns;	      /* history that was gone, or too old, before it was sent */
	int64_t refused_samples;
	int64_t unconfirmed_samples; /* that may be lost too: see fleet/batch.h */
	int64_t trimmed_samples;     /* that went without some of their labels */
	char error[sizeof(((struct error *)NULL)->message)]; /* "" if the last try went well */
};

/* -ENOENT if there is none yet. */
int cursor_load(const char *directory, const char *engine, struct cursor *ret, struct error *error);

/* Replaces the file at once, and returns when it is on the disk. */
int cursor_save(const char *directory, const char *engine, const struct cursor *cursor,
		struct error *error);

/*
 * Moves to the window that holds @time_ns. Windows of one hour all have one length, so that a
 * rolled-up window can replace them: @interval_ns takes effect when another hour is entered.
 */
void cursor_move(struct cursor *cursor, int64_t time_ns, int64_t interval_ns);

static inline int64_t round_down(int64_t time_ns, int64_t step_ns)
{
	return time_ns - time_ns % step_ns;
}
