/* The options of every reading verb, as a question. Failures print, and give an exit status. */
#pragma once

#include "profctl/cli/command_line.h"
#include "query/question.h"

struct selection {
	struct backend backend;
	struct question question; /* but for its range; the selection owns its lists */
	const char *since;
	const char *until;
	int64_t now_ns; /* one moment for all relative times */
};

struct selection selection_new(void);

/* parse_command_line() for a reading verb, whose own @flags go into @options. */
int parse_selection(int argc, char **argv, const struct command_help *help,
		    const struct flag *flags, void *options, struct selection *selection);

/* Adds "0-3,8" to a selector_numbers. Spaces separate too, for the sake of -p "$(pidof nginx)". */
const char *flag_numbers(const char *text, void *field);

/* For CLEANUP(selection_release). */
void selection_release_cleanup(struct selection *selection);

/* Reads the @text of @option, such as "--since". */
int read_time(const struct selection *selection, const char *option, const char *text,
	      int64_t *ret_ns);

/* The daemon knows nothing yet of a @time_ns that is to come. A recording's clock may differ. */
int refuse_future(const struct selection *selection, const struct backend *backend,
		  const char *option, int64_t time_ns);

/* Gives @question the range of --since and --until. */
int read_range(const struct selection *selection, struct question *question);

/* The same, and an open end becomes the recording's own. */
int read_closed_range(const struct selection *selection, struct question *question);

/* Whether the start of the range is a moment that was asked for, and not just so long ago. */
bool is_start_fixed(const struct selection *selection);
