/* speedscope's own format: one sampled profile, with a level for the process's name. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "format/writers.h"

static int write_json(FILE *out, json_t *owned)
{
	json_auto_t *value = owned;
	if (!value)
		return -ENOMEM;
	json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
	return 0;
}

static int write_frames(FILE *out, const struct call_tree *tree)
{
	for (size_t id = 0; id < tree->functions.n; id++) {
		const char *name = call_name(tree, id), *file = call_file(tree, id);
		fputs(id ? ",\n" : "\n", out);
		if (write_json(out, json_pack("{ss+ ss*}", "name", *name ? name : UNKNOWN_NAME,
					      call_kind_suffix(tree->functions.items[id].kind),
					      "file", *file ? file : NULL)) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int write_samples(FILE *out, const struct call_tree *tree)
{
	CLEANUP(free) uint32_t *path = calloc(tree->max_depth + 1, sizeof(*path));
	if (!path)
		return -ENOMEM;
	const char *separator = "";
	fputs("\"samples\":[", out);
	ARRAY_FOR_EACH(node, &tree->nodes) {
		path[node->depth] = node->function;
		if (!node->self.count[SIDE_MAIN])
			continue;
		fputs(separator, out);
		for (uint32_t depth = 1; depth <= node->depth; depth++)
			fprintf(out, "%c%" PRIu32, depth == 1 ? '[' : ',', path[depth]);
		fputc(']', out);
		separator = ",\n";
	}

	separator = "";
	fputs("],\n\"weights\":[", out);
	ARRAY_FOR_EACH(node, &tree->nodes) {
		if (!node->self.count[SIDE_MAIN])
			continue;
		fprintf(out, "%s%" PRIu64, separator, node->self.weight[SIDE_MAIN]);
		separator = ",";
	}
	fputc(']', out);
	return 0;
}

int write_speedscope(const struct profile *profile, const struct format_options *options, FILE *out)
{
	const struct call_tree_options by_comm = {
		.keys = &BY_COMM,
		.identity = CALLS_BY_NAME_AND_FILE,
		.style = TEXT_LINE,
	};
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	int err = call_tree_new(profile, NULL, &by_comm, &tree);
	if (err < 0)
		return err;

	const struct summary *summary = &tree->summaries[SIDE_MAIN];
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\":\"profd@" PROFD_VERSION "\",\"name\":",
	      out);
	if (write_json(out, text_json(options->title)) < 0)
		return -ENOMEM;
	fputs(",\n\"shared\":{\"frames\":[", out);
	if (write_frames(out, tree) < 0)
		return -ENOMEM;
	fputs("]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":", out);
	if (write_json(out, text_json(sampled_event(profile))) < 0)
		return -ENOMEM;
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\n",
		summary->unit == UNIT_COUNT ? "none" : unit_word(summary->unit), summary->weight);
	err = write_samples(out, tree);
	fputs("}]}\n", out);
	return err;
}
