/* The function that peek and annotate are about. */
#pragma once

#include "analysis/functions/neighbours.h"
#include "profctl/print/rows.h"

/* The operand of peek and annotate. */
#define FUNCTION_OPERAND(type)                                                            \
	{                                                                                 \
		FLAG_OPERAND, "FUNCTION", NULL, NULL, flag_text, offsetof(type, function) \
	}
#define FUNCTION_HELP                                                                     \
	"FUNCTION is a name, with or without its file or parameters, or else a regular\n" \
	"expression. The costliest match is taken."

/* A function that someone has named, in the samples that they selected. */
struct chosen_function {
	struct answer answer;
	struct call_tree *tree;
	struct neighbourhood function;
	char *name; /* in full */
};

/* Prints the heading. Gives an exit status. *@ret starts zeroed, and is released in any case. */
int choose_function(struct selection *selection, const char *text, struct chosen_function *ret);

/* For CLEANUP(chosen_function_release). */
void chosen_function_release_cleanup(struct chosen_function *chosen);

/* A row for @rank. "function_share" is its total as a share of @function's. */
json_t *neighbour_row(const struct call_tree *tree, const struct neighbourhood *function,
		      const struct rank *rank);

/* A line with the name and the costs of the chosen. */
void print_chosen_function(const struct chosen_function *chosen);
