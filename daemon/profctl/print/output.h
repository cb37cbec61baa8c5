/* Writing a profile to a file or to stdout. Failures print, and give an exit status. */
#pragma once

#include "format/format.h"
#include "profctl/print/heading.h"

struct output {
	const char *path; /* NULL or "-" for stdout */
	const struct format *format;
	uint32_t executable; /* as in format_options */
	bool executable_is_32_bit;
};

bool output_is_stdout(const struct output *output);

/* Refuses, before any work is done, to fill a terminal or to overwrite @input_path. */
int output_check(const struct output *output, const char *input_path);

/* Checks that @output, if it has a file name, is named like a flame graph, and sets its format. */
int output_choose_graph(struct output *output);

/* output_check(), and then opens the file that @selection reads, if it names one. */
int output_open_input(const struct output *output, struct selection *selection);

/* That, and then as ask_selection(), with the detail that the format holds. */
int output_ask(const struct output *output, struct selection *selection,
	       const struct key_list *keys, struct answer *ret);

/* Fails if neither has samples. @base may be NULL, as for the next. */
int check_drawable(const struct answer *answer, const struct answer *base);

/* For stacks that are shown below the labels @keys: see repeated_comm.h. */
int drop_repeated_comms(const struct answer *answer, const struct answer *base,
			const struct key_list *keys);

/*
 * Writes @answer, or how it differs from @base if that is not NULL. @keys, if not NULL, are the
 * labels at a graph's root. A file is replaced only by a complete one.
 */
int output_write(const struct output *output, const struct answer *answer,
		 const struct answer *base, const struct key_list *keys);

/* Returns 0 or a negative errno. The caller checks @out for errors. */
typedef int output_writer(const void *context, FILE *out);

/* The same for what is no profile. */
int output_write_with(const struct output *output, output_writer *write, const void *context);
