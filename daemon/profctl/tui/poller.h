/* The latest samples, asked for again and again. */
#pragma once

#include "query/question.h"

/* What is costly, and so is asked for only while the screen needs it. */
struct feed_detail {
	bool threads;
	bool inlined;
};

struct feed {
	struct selection *selection;
	int64_t window_ns; /* how far back a range reaches that has no --since */
	int64_t interval_ns;
	int64_t due_ns; /* of the next answer, on the monotonic clock */
	struct question question;
	struct feed_detail detail; /* of @answer */
	struct answer answer;
	char *caption; /* its opening lines, and whatever else was said about it */
	char *failure; /* why it could not be renewed, or NULL */
};

/* Whether the range ends now, and not at --until or the end of a recording. */
static inline bool feed_is_moving(const struct feed *feed)
{
	return !feed->selection->source.path && !feed->selection->until;
}

/* Sets the range. A failure prints, and gives an exit status. */
int feed_open(struct feed *feed);

/* Moves the range up to the present. */
void feed_advance(struct feed *feed);

/* Replaces the answer, or keeps the old one and prints why. Gives an exit status. */
int feed_ask(struct feed *feed, struct feed_detail detail);

/* The same, but what it would print goes to the caption or the failure. */
int feed_ask_quietly(struct feed *feed, struct feed_detail detail);

/* Makes the caption for an answer from feed_ask(). */
void feed_describe(struct feed *feed);

/* For CLEANUP(feed_release). */
void feed_release_cleanup(struct feed *feed);
