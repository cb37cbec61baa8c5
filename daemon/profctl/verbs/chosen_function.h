/* One function, wherever it was inlined, with its callers and callees. */
#pragma once

#include "profctl/cli/grouping.h"

struct neighbourhood {
	struct rank own; /* its function is the costliest of the tree's that are it, or 0 */
	/*
	 * Costliest first. A neighbour's total is that of the stacks that have the call, however
	 * often, and its self is that of those which end in the callee.
	 */
	ranking callers;
	ranking callees;
};

/* The operand of peek and annotate. */
#define FUNCTION_OPERAND(type)                                                            \
	{                                                                                 \
		FLAG_OPERAND, "FUNCTION", NULL, NULL, flag_text, offsetof(type, function) \
	}
#define FUNCTION_HELP                                                                     \
	"FUNCTION is a name, with or without its file or parameters, or else a regular\n" \
	"expression. The costliest match is taken."

/* Of the tree's @function. *@ret starts zeroed, and is released in any case. 0 or -ENOMEM. */
int find_neighbours(const struct call_tree *tree, uint32_t function, struct neighbourhood *ret);

/* A name that no other function of @tree has. The caller frees it. NULL if memory runs out. */
char *full_name(const struct call_tree *tree, uint32_t function);

/* The function of @ranks that has that name, or had it in an earlier tree; or 0. */
uint32_t find_by_full_name(const struct call_tree *tree, const ranking *ranks, const char *name);

/* For CLEANUP(neighbourhood_release). */
void neighbourhood_release_cleanup(struct neighbourhood *neighbourhood);

/* A function that someone has named, in the samples that they selected. */
struct subject {
	struct answer answer;
	struct call_tree *tree;
	struct neighbourhood function;
	char *name; /* in full */
};

/* Opens the report. Failures print, and give an exit status. *@ret is as above. */
int find_subject(struct selection *selection, const char *text, struct subject *ret);

/* For CLEANUP(subject_release). */
void subject_release_cleanup(struct subject *subject);

/* What a tree's rows are when its functions are wanted, and no labels. */
extern const struct grouping by_function;

/* A row for @rank. "function_share" is its total as a share of @function's. */
json_t *neighbour_row(const struct call_tree *tree, const struct neighbourhood *function,
		      const struct rank *rank);

/* A line with the name and the costs of the subject. */
void print_subject(const struct subject *subject);
