/*
 * A question in; an answer or an error out. Nothing here prints, and a failure leaves the backend
 * fit for the next question. The functions return 0 or a negative errno.
 */
#pragma once

#include "analysis/functions/patterns.h"
#include "analysis/keys.h"
#include "analysis/runtimes/program_stacks.h"
#include "analysis/summary.h"
#include "debuginfo/debug_batch.h"
#include "profile/measures.h"
#include "query/backend.h"

enum stack_need {
	STACKS_INLINED,	 /* unless no_inline */
	STACKS_AS_TAKEN, /* inlined frames serve only the patterns */
	STACKS_FLAT,	 /* only of a fleet: as taken, or else a flat profile */
	STACKS_UNUSED,	 /* only totals are needed */
};

enum frames_shown {
	FRAMES_ALL,
	FRAMES_PROGRAM, /* see program_stacks.h */
};

/* It borrows all that it refers to, so a changed copy is another question. */
struct question {
	struct backend *backend;
	int64_t since_ns; /* 0: from the start of a recording */
	int64_t until_ns; /* INT64_MAX: to its end */
	int64_t step_ns;
	struct selector filter; /* only its lists, its event and its detail count */
	struct patterns patterns;
	selector_strings hosts; /* of a fleet: names or globs */

	enum stack_need stacks;
	enum frames_shown frames;
	const struct key_list *keys; /* the labels that the answer will be grouped by, or NULL */
	bool lossless;		     /* all the detail, and all events unless one is selected */
	bool hides_idle; /* of off-cpu or wall time, unless it selects or groups by "wait" */
	bool no_inline;	 /* debug files give only missing names */
	struct debug_options debug;
};

/* Why an answer has no samples. */
enum emptiness {
	NOT_EMPTY,
	EMPTY_OFF,
	EMPTY_LOST,
	EMPTY_IDLE,
	EMPTY_NO_MATCH,
};

struct answer {
	struct question question; /* that it answers, with all that it borrows */
	struct backend *backend;
	struct profile *profile;
	struct flat_rest flat; /* if the profile is flat */
	struct summary summary;
	struct hidden_frames hidden; /* nothing if only totals were needed */
	struct notes notes; /* of debug files that could not be read or had to be downloaded */
	enum emptiness emptiness;
	const char *event;	       /* borrowed from the question or the backend */
	const struct measure *measure; /* if that event is one */
	bool is_of_machine;	       /* the measure is the machine's, and not each cgroup's */
	bool was_event_off;	       /* all the while that profd was sampling */
	bool has_all_events;	       /* and not just that one */
	bool has_stack_shares;	       /* not if a long range would be read for them alone */
	double truncated_share;
	double unnamed_share;
	uint64_t idle_ns; /* of the waits that were left out */
	bool is_coarse;	  /* some of its waits come from looks */
	uint64_t n_hosts; /* of a fleet */
};

/* Whether anything but the time, the hosts and the default event can rule a sample out. */
bool question_has_filter(const struct question *question);

/* Replaces an open end of the range by the recording's own. */
int question_close_range(struct question *question, struct error *error);

/*
 * An answer without samples is no failure. *@ret starts zeroed, and is released in any case; after
 * a failure only its notes count.
 */
int ask(const struct question *question, struct answer *ret, struct error *error);

/* Makes an answer with FRAMES_ALL one with FRAMES_PROGRAM. Returns 0 or -ENOMEM. */
int answer_hide_runtime_frames(struct answer *answer);

/* The weight of @question's event in its range, whatever else it selects. */
int ask_whole_weight(const struct question *question, uint64_t *ret, struct error *error);

/* Fails unless the rates of two answers, or else their shares, can be compared. */
int check_comparable(const struct answer *before, const struct answer *after, struct error *error);

/* Adds a note if @answer is empty, or lacks its waits. To tell why, it may ask the backend again.
 */
void explain_emptiness(const struct answer *answer, struct notes *notes);

/* For CLEANUP(answer_release). */
void answer_release_cleanup(struct answer *answer);
