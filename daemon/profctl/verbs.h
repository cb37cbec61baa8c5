/* The verbs of profctl. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

/* Besides EXIT_SUCCESS and EXIT_FAILURE. */
enum {
	EXIT_USAGE = 2, /* the command line makes no sense */
};

struct global_options {
	const char *socket_path;
};

typedef int verb_function(const struct global_options *global, int argc, char **argv);

verb_function verb_annotate, verb_diff, verb_doctor, verb_export, verb_flamegraph, verb_peek,
	verb_query, verb_record, verb_stats, verb_status, verb_timeline, verb_top;
