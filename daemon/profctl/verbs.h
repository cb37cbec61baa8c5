/* The verbs of profctl. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

/* With its defaults, and what came before the verb. */
struct selection;

typedef int verb_function(struct selection *selection, int argc, char **argv);

verb_function verb_annotate, verb_diff, verb_explain, verb_doctor, verb_export, verb_flamegraph,
	verb_peek, verb_query, verb_record, verb_stats, verb_status, verb_timeline, verb_top;
