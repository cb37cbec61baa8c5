/* From a verb's selectors to the samples that they mean. Failures print, and give an exit status.
 */
#pragma once

#include "analysis/summary.h"
#include "profctl/cli/selection.h"

enum stack_need {
	STACKS_INLINED,	 /* unless --no-inline */
	STACKS_AS_TAKEN, /* inlined frames serve only --focus and --ignore */
	STACKS_UNUSED,	 /* the verb needs only totals */
};

struct question {
	struct source *source;
	int64_t since_ns; /* 0: from the start of a recording */
	int64_t until_ns; /* INT64_MAX: to its end */
	int64_t step_ns;
	enum stack_need stacks;
	const struct key_list *keys; /* the labels that the verb groups by, or NULL */
	bool lossless;		     /* all the detail, and all events unless one is selected */
};

struct answer {
	struct source *source;
	struct profile *profile;
	struct summary summary;
	const char *event;     /* borrowed from the selection */
	bool was_event_off;    /* all the while that profd was sampling */
	bool has_all_events;   /* and not just that one */
	bool has_stack_shares; /* not if a long range would be read for them alone */
	double truncated_share;
	double unnamed_share;
	uint64_t n_hosts; /* of a fleet */
};

/* Reads the @text of @option, such as "--since". */
int read_time(const struct selection *selection, const char *option, const char *text,
	      int64_t *ret_ns);

/* The daemon knows nothing yet of a @time_ns that is to come. A recording's clock may differ. */
int refuse_future(const struct selection *selection, const struct source *source,
		  const char *option, int64_t time_ns);

/* Fills in the source and the range of @question, as the selectors give them. */
int question_from_selection(struct selection *selection, struct question *question);

/* Replaces an open end of the range by the recording's own. */
int question_close_range(struct question *question);

/* An answer without samples is no failure. *@ret starts zeroed, and is released in any case. */
int ask(const struct selection *selection, const struct question *question, struct answer *ret);

/* For CLEANUP(answer_release). */
void answer_release_cleanup(struct answer *answer);
