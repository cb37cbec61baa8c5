/* The latest samples, asked for again and again. */
#pragma once

#include "profctl/cli/selection.h"

/* What is costly, and so is asked for only while the screen needs it. */
struct poller_detail {
	bool threads;
	bool inlined;
};

struct poller {
	struct selection *selection;
	int64_t window_ns; /* how far back a range reaches that has no --since */
	int64_t interval_ns;
	int64_t due_ns; /* of the next answer, on the monotonic clock */
	struct question question;
	struct poller_detail detail; /* of @answer */
	struct answer answer;
	char *caption; /* its opening lines, and whatever else was said about it */
	char *failure; /* why it could not be renewed, or NULL */
};

/* Whether the range ends now, and not at --until or the end of a recording. */
static inline bool poller_is_moving(const struct poller *poller)
{
	return !poller->selection->backend.path && !poller->selection->until;
}

/* Moves the range up to the present. */
void poller_advance(struct poller *poller);

/* Replaces the answer, or keeps the old one and writes why to @out. Gives an exit status. */
int poller_ask(FILE *out, struct poller *poller, struct poller_detail detail);

/* The same for a screen: it sets the caption or the failure. With no @detail, the answer stays. */
int poller_refresh(struct poller *poller, const struct poller_detail *detail);

/* For CLEANUP(poller_release). */
void poller_release_cleanup(struct poller *poller);
