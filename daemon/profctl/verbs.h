/* The verbs of profctl. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

/* Besides EXIT_SUCCESS and EXIT_FAILURE. */
enum {
	EXIT_USAGE = 2, /* the command line makes no sense */
};

struct global_options {
	const char *socket_path;
};

int verb_status(const struct global_options *global, int argc, char **argv);
int verb_stats(const struct global_options *global, int argc, char **argv);
int verb_query(const struct global_options *global, int argc, char **argv);
int verb_top(const struct global_options *global, int argc, char **argv);
int verb_flamegraph(const struct global_options *global, int argc, char **argv);
int verb_export(const struct global_options *global, int argc, char **argv);
int verb_record(const struct global_options *global, int argc, char **argv);
int verb_timeline(const struct global_options *global, int argc, char **argv);
int verb_doctor(const struct global_options *global, int argc, char **argv);
int verb_peek(const struct global_options *global, int argc, char **argv);
int verb_annotate(const struct global_options *global, int argc, char **argv);
int verb_diff(const struct global_options *global, int argc, char **argv);
