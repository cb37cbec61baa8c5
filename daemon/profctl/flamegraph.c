/* profctl flamegraph: all the stacks, as one picture. */
#include "profctl/output.h"

struct flamegraph_options {
	struct output output;
	struct key_list by;
};

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "write to FILE, an .svg (default: stdout)", flag_text,
	  offsetof(struct flamegraph_options, output.path) },
	{ 0, "by", "LABELS", "the levels above the stacks (default: comm)", flag_keys,
	  offsetof(struct flamegraph_options, by) },
	{ 0 },
};

static const struct command_help help = {
	"Draws a flame graph as one file, for any browser: click to zoom, and type / to search.\n"
	"Labels: " STANDARD_KEYS ".",
	"  profctl flamegraph -o now.svg\n"
	"  profctl flamegraph -S 03:10 -U 03:15 --by unit,comm -o night.svg\n",
};

int verb_flamegraph(const struct global_options *global, int argc, char **argv)
{
	struct flamegraph_options options = { .by = BY_COMM };
	CLEANUP(selection_release) struct selection selection = selection_new(global);
	CLEANUP(answer_release) struct answer answer = { 0 };
	int status = parse_selection(argc, argv, &help, flags, &options, &selection);
	if (status == 0)
		status = output_choose_graph(&options.output);
	if (status == 0)
		status = output_check(&options.output, selection.source.path);
	if (status == 0)
		status =
			report_begin(&selection, (struct question){ .keys = &options.by }, &answer);
	return status ? status : output_write(&options.output, &answer, NULL, &options.by);
}
