/*
 * A flame graph as one page. The page gets the call tree and every sample, as gzipped JSON in
 * base64, which no name can break out of; web/profile.js reads it.
 */
#include <inttypes.h>

#include "format/gzip.h"
#include "format/text/units.h"
#include "format/web/embed.h"
#include "format/web/flame.h"
#include "format/web/heat_grid.h"
#include "format/writers.h"

/* clang-format off */
EMBED(page_body, WEB_FILE("page.html"));
EMBED(page_styles, WEB_FILE("tones.css") WEB_FILE("page.css"));
EMBED(page_script, WEB_FILE("common.js") WEB_FILE("profile.js") WEB_FILE("frames.js")
	WEB_FILE("canvas.js") WEB_FILE("graph.js") WEB_FILE("heat-map.js") WEB_FILE("table.js")
	WEB_FILE("labels.js") WEB_FILE("describe.js") WEB_FILE("page.js"));
/* clang-format on */

/* The heat map's rows are counted from the profile's start, as were the steps of its query. */
static int64_t cell_of(const struct profile *profile, int64_t time_ns)
{
	return MAX(time_ns - profile->start_ns, 0) /
	       heat_grid_for(profile->end_ns - profile->start_ns).cell_ns;
}

static json_t *functions_json(const struct call_tree *tree)
{
	json_auto_t *functions = json_array();
	for (size_t id = 0; id < tree->functions.n; id++)
		if (json_array_append_new(functions, function_json(tree, id)) < 0)
			return NULL;
	return TAKE(functions);
}

/* From the profile's start, since a double cannot hold nanoseconds since 1970. */
static json_t *spans_json(const struct profile *profile)
{
	json_auto_t *spans = json_array();
	ARRAY_FOR_EACH(span, &profile->spans) {
		json_int_t from_ns = MAX(span->start_ns, profile->start_ns) - profile->start_ns;
		json_int_t to_ns = MIN(span->end_ns, profile->end_ns) - profile->start_ns;
		if (from_ns < to_ns &&
		    json_array_append_new(spans, json_pack("[I I]", from_ns, to_ns)) < 0)
			return NULL;
	}
	return TAKE(spans);
}

/* Four numbers for each sample: its cell, its node, its count and its weight. */
static void write_samples(FILE *out, const struct call_tree *tree, const struct profile *profile,
			  enum call_side side)
{
	fprintf(out, "{\"coveredNs\":%" PRId64 ",\"samples\":[", tree->summaries[side].covered_ns);
	for (size_t i = 0; i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		fprintf(out, "%s%" PRId64 ",%" PRIu32 ",%" PRIu32 ",%" PRIu64, i ? "," : "",
			cell_of(profile, sample->time_ns), tree->sample_nodes[side].items[i],
			sample->count, sample->weight);
	}
	fputs("]}", out);
}

static int write_data(FILE *out, const struct call_tree *tree, const struct profile *profile,
		      const struct format_options *options)
{
	int64_t length_ns = profile->end_ns - profile->start_ns;
	struct heat_grid grid = heat_grid_for(length_ns);
	time_t start = profile->start_ns / NS_PER_S;
	struct tm local = { 0 };
	localtime_r(&start, &local);
	json_auto_t *about = json_pack(
		"{so so ss sb sI sI sI sI sI so so}", "title", text_json(options->title), "caption",
		text_json(options->caption), "unit", unit_name(call_tree_unit(tree)), "byShare",
		change_is_of_shares(tree), "startMs", (json_int_t)(profile->start_ns / NS_PER_MS),
		"zoneMs", (json_int_t)local.tm_gmtoff * 1000, "lengthNs", (json_int_t)length_ns,
		"cellNs", (json_int_t)grid.cell_ns, "rows", (json_int_t)grid.n_rows, "spans",
		spans_json(profile), "functions", functions_json(tree));
	if (!about)
		return -ENOMEM;

	fputs("{\"about\":", out);
	json_dumpf(about, out, JSON_COMPACT);
	fputs(",\"nodes\":[", out);
	ARRAY_FOR_EACH(node, &tree->nodes)
		fprintf(out, "%s%" PRIu32 ",%" PRIu32, node->depth ? "," : "", node->depth,
			node->function);
	fputs("],\"main\":", out);
	write_samples(out, tree, profile, SIDE_MAIN);
	if (options->base) {
		fputs(",\"base\":", out);
		write_samples(out, tree, options->base, SIDE_BASE);
	}
	fputc('}', out);
	return 0;
}

static int pack_data(const struct profile *profile, const struct format_options *options,
		     void **ret, size_t *ret_size)
{
	struct call_tree_options shape = graph_shape(options);
	shape.place_samples = true;
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	int err = call_tree_new(profile, options->base, &shape, &tree);
	if (err < 0)
		return err;

	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *memory = open_memstream(&text, &size);
	if (!memory)
		return -ENOMEM;
	err = write_data(memory, tree, profile, options);
	bool has_failed = ferror(memory);
	if (fclose(memory) != 0 || has_failed)
		return -ENOMEM;
	return err ?: gzip_compress(text, size, ret, ret_size);
}

int write_html(const struct profile *profile, const struct format_options *options, FILE *out)
{
	CLEANUP(free) void *data = NULL;
	size_t size = 0;
	int err = pack_data(profile, options, &data, &size);
	if (err < 0)
		return err;

	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	      "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n<title>",
	      out);
	text_write(out, options->title, TEXT_XML);
	fprintf(out, "</title>\n<style>\n%s</style>\n%s<script id=\"data\" type=\"text/plain\">",
		page_styles, page_body);
	write_base64(out, data, size);
	fprintf(out, "</script>\n<script>\n%s</script>\n</html>\n", page_script);
	return 0;
}
