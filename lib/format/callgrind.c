/* Valgrind's callgrind format: costs by source line, with samples standing in for calls. */
#include <inttypes.h>

#include "analysis/call_graph.h"
#include "analysis/functions/function_set.h"
#include "analysis/summary.h"
#include "format/writers.h"

/* Each numbers its names by itself. */
enum name_space {
	SPACE_OBJECT,
	SPACE_SOURCE,
	SPACE_FUNCTION,
	N_SPACES,
};

struct writer {
	FILE *out;
	const struct profile *profile;
	const struct function_set *functions;
	struct string_table names[N_SPACES];
};

/* A name is spelt out once, and then goes by its number. */
static int write_name(struct writer *writer, const char *key, enum name_space space,
		      const char *raw)
{
	CLEANUP(free) char *name = text_clean(raw, TEXT_LINE);
	if (!name)
		return -ENOMEM;
	const char *text = name + strspn(name, " ");
	if (!*text)
		text = "???";
	size_t n_known = writer->names[space].offsets.n;
	int id = string_table_add(&writer->names[space], text, strlen(text));
	if (id < 0)
		return id;
	fprintf(writer->out, "%s=(%d)", key, id + 1);
	if ((size_t)id == n_known)
		fprintf(writer->out, " %s", text);
	fputc('\n', writer->out);
	return 0;
}

static int write_position(struct writer *writer, const struct profile_frame *frame, bool is_callee)
{
	const struct profile *profile = writer->profile;
	CLEANUP(free)
	char *name = function_name_of_frame(writer->functions, profile, SIDE_MAIN,
					    frame - profile->frames.items, NAME_UNDER_PROGRAM);
	CLEANUP(free) char *marked = NULL;
	if (!name || asprintf(&marked, "%s%s", name, call_kind_suffix(frame->kind)) < 0)
		return -ENOMEM;
	uint32_t source = frame->kind == FRAME_TRUNCATED ? 0 : frame->source;
	return write_name(writer, is_callee ? "cob" : "ob", SPACE_OBJECT, frame_path(profile, frame))
		       ?: write_name(writer, is_callee ? "cfi" : "fl", SPACE_SOURCE,
				     profile_string(profile, source))
		       ?: write_name(writer, is_callee ? "cfn" : "fn", SPACE_FUNCTION, marked);
}

static void write_cost(FILE *out, const struct profile_frame *frame, struct cost cost)
{
	fprintf(out, "%" PRIu32 " %" PRIu64 " %" PRIu64 "\n\n", frame->line, cost.weight,
		cost.count);
}

static int write_graph(struct writer *writer, const struct call_graph *graph)
{
	const struct profile_frame *frames = writer->profile->frames.items;
	for (size_t id = 0; id < writer->profile->frames.n; id++) {
		if (!graph->self[id].count)
			continue;
		if (write_position(writer, &frames[id], false) < 0)
			return -ENOMEM;
		write_cost(writer->out, &frames[id], graph->self[id]);
	}
	for (size_t id = 0; id < graph->calls.n; id++) {
		const struct profile_frame *caller = &frames[graph->calls.items[id].caller];
		const struct profile_frame *callee = &frames[graph->calls.items[id].callee];
		struct cost cost = graph->call_costs.items[id];
		if (write_position(writer, caller, false) < 0 ||
		    write_position(writer, callee, true) < 0)
			return -ENOMEM;
		fprintf(writer->out, "calls=%" PRIu64 " %" PRIu32 "\n", cost.count, callee->line);
		write_cost(writer->out, caller, cost);
	}
	return 0;
}

int write_callgrind(const struct profile *profile, const struct format_options *options, FILE *out)
{
	CLEANUP(call_graph_release) struct call_graph graph = { 0 };
	CLEANUP(function_set_free) struct function_set *functions = NULL;
	struct summary summary;
	int err = summarize(profile, &summary) ?: call_graph_build(profile, NULL, &graph) ?: function_set_new(profile, NULL, &functions);
	if (err < 0)
		return err;

	fputs("# callgrind format\nversion: 1\ncreator: profd " PROFD_VERSION "\ncmd: ", out);
	text_write(out, options->title, TEXT_LINE);
	fputs("\ndesc: Event: ", out);
	text_write(out, sampled_event(profile), TEXT_LINE);
	fprintf(out, "\npositions: line\nevents: %s samples\nsummary: %" PRIu64 " %" PRIu64 "\n\n",
		unit_word(summary.unit), summary.weight, summary.count);

	struct writer writer = { .out = out, .profile = profile, .functions = functions };
	err = write_graph(&writer, &graph);
	for (int space = 0; space < N_SPACES; space++)
		string_table_release(&writer.names[space]);
	return err;
}
