/* What went wrong in a range of time: a few findings, the cause first. Nothing here prints. */
#pragma once

#include "explain/causes.h"
#include "explain/culprit.h"
#include "query/question.h"

enum {
	MAX_FINDINGS = 5
};

struct finding {
	enum finding_kind kind;
	const struct symptom *symptom;
	char *program; /* or NULL, as is the next */
	char *child;   /* the program that it started most */
	struct culprit culprit;
	bool is_compared; /* the culprit's share is of a rise, and not of all there was */
	bool has_new_code;
	int64_t started_ns; /* when the program was started just before, or 0 */
	struct time_range ranges[N_SIDES];
	struct answer stacks[N_SIDES]; /* of those ranges; with no profile if there are none */
	char *text, *command;
};

struct explanation {
	struct backend *backend;
	struct time_range range;
	struct survey survey;	 /* of the range, and of the time before it */
	struct survey functions; /* likewise, or zeroed if no unit was busy enough */
	struct profile *totals;	 /* borrowed from the first; it has the names of all subjects */
	symptom_list symptoms;
	struct finding findings[MAX_FINDINGS];
	size_t n_findings;
	size_t n_more;	    /* of less importance */
	int64_t sampled_ns; /* within the range */
	bool has_baseline;
	bool has_selected; /* some unit passes the selectors */
	double lost_share;
	struct notes notes; /* what is usual, and what could not be seen */
};

/*
 * The range of @question is closed. Its selectors choose the units that matter, whose trouble may
 * still be another's doing. *@ret starts zeroed, and is released in any case.
 */
int explain(const struct question *question, struct explanation *ret, struct error *error);

/* For CLEANUP(explanation_release). */
void explanation_release_cleanup(struct explanation *explanation);
