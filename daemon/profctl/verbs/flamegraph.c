/* profctl flamegraph: all the stacks, as one picture. */
#include "profctl/cli/grouping.h"
#include "profctl/page/page.h"

struct flamegraph_options {
	struct output output;
	struct key_list by;
};

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "write to FILE, .html or .svg (default: SVG on stdout)", flag_text,
	  offsetof(struct flamegraph_options, output.path) },
	{ 0, "by", "LABELS", "the levels above the stacks (default: comm)", flag_keys,
	  offsetof(struct flamegraph_options, by) },
	{ 0 },
};

static const struct command_help help = {
	"Draws a flame graph as one file, for any browser: click to zoom, and type / to search.\n"
	"The .html adds a heat map of time with pressure and explain's findings, every event,\n"
	"filters, an inverted view, callers and callees, and a table.\n"
	"Labels: " KEYS_HELP ".",
	"  profctl flamegraph -o now.html\n"
	"  profctl flamegraph -S 03:10 -U 03:15 --by unit,comm -o night.svg\n",
};

int verb_flamegraph(struct selection *selection, int argc, char **argv)
{
	struct flamegraph_options options = { .by = BY_COMM };
	CLEANUP(answer_release) struct answer answer = { 0 };
	int status = parse_selection(argc, argv, &help, flags, &options, selection);
	status = status ?: output_choose_graph(&options.output);
	if (!status && options.output.format->flags & FORMAT_PAGE)
		return make_page(&options.output, selection, &options.by);
	status = status ?: output_ask(&options.output, selection, &options.by, &answer);
	return status ? status : output_write(&options.output, &answer, NULL, &options.by);
}
