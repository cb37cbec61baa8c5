/*
 * A flame graph as one SVG file. It is drawn here for viewers that run no scripts, and drawn anew
 * by web/svg.js, from the data at its end, for those that do.
 */
#include "format/text/units.h"
#include "format/web/embed.h"
#include "format/web/flame.h"
#include "format/writers.h"

EMBED(flamegraph_script,
      WEB_FILE("common.js") WEB_FILE("labels.js") WEB_FILE("search.js") WEB_FILE("svg.js"));
EMBED(flamegraph_styles, WEB_FILE("tones.css") WEB_FILE("svg.css"));

/* In pixels. */
enum {
	WIDTH = 1200,
	MARGIN = 10,
	TITLE_HEIGHT = 36,
	ROW = 18,
	PADDING = 3,
	BASELINE = 13,
};
/* Of the still picture. A compiler's stacks may be thousands deep. */
#define MAX_ROWS 100
#define COLUMN 7.25 /* of a 12-pixel monospace font */
#define MIN_WIDTH 0.5

#define KEY(tone, text) "  <tspan class=\"" tone "\">■</tspan> " text

/* clang-format off */
#define LEGEND "Width is cost, and callees hang below their caller. " \
	KEY("native s2", "native") KEY("inlined", "inlined") KEY("kernel s2", "kernel") \
	KEY("jit", "JIT") KEY("interpreted", "interpreted")
#define CHANGE_LEGEND "Width is the cost before and after, together. " \
	KEY("more d2", "grew") KEY("less d2", "shrank") KEY("same", "within sampling noise")
/* clang-format on */

/* Writes a line of the heading for each of @text, and gives the y below them. */
static int write_notes(FILE *out, char *text, int y)
{
	for (const char *line; (line = strtok_r(text, "\n", &text)); y += ROW) {
		fprintf(out, "<text class=\"note\" x=\"%d\" y=\"%d\">", MARGIN, y + BASELINE);
		text_write(out, line, TEXT_XML);
		fputs("</text>\n", out);
	}
	return y;
}

static bool is_wide_enough(const struct flame_frame *frame)
{
	return frame->width * (WIDTH - 2 * MARGIN) >= MIN_WIDTH;
}

static uint32_t count_rows(const struct flame *flame)
{
	uint32_t n_rows = 0;
	ARRAY_FOR_EACH(frame, &flame->frames)
		if (is_wide_enough(frame))
			n_rows = MAX(n_rows, frame->node->depth + 1);
	return n_rows;
}

static void write_frame(FILE *out, const struct call_tree *tree, const struct flame_frame *frame)
{
	double x = MARGIN + frame->left * (WIDTH - 2 * MARGIN);
	double width = frame->width * (WIDTH - 2 * MARGIN);
	unsigned y = frame->node->depth * ROW;
	const char *name = call_name(tree, frame->node->function);
	if (!is_wide_enough(frame) || frame->node->depth >= MAX_ROWS)
		return;

	fprintf(out, "<rect class=\"%s\" x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\"><title>",
		frame->tone, x, y, width, ROW - 1);
	text_write(out, name, TEXT_XML);
	fputs(" (", out);
	text_write(out, percent_text(frame->width).text, TEXT_XML);
	fputs(")</title></rect>\n", out);
	double columns = (width - 2 * PADDING) / COLUMN;
	if (columns < 3)
		return;
	fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + PADDING, y + BASELINE);
	text_write_cut(out, *name ? name : "(none)", TEXT_XML, (size_t)columns);
	fputs("</text>\n", out);
}

static int write_page(FILE *out, const struct flame *flame, const char *title, char *notes)
{
	json_auto_t *json = flame_json(flame);
	CLEANUP(free)
	char *data = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));
	if (!data)
		return -ENOMEM;

	uint32_t n_rows = count_rows(flame);
	size_t height = TITLE_HEIGHT + (MIN(n_rows, MAX_ROWS + 1) + 1) * (size_t)ROW + 2 * MARGIN;
	for (const char *end = notes; (end = strchr(end, '\n')); end++)
		height += ROW;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\">\n<title>",
		WIDTH, height, WIDTH, height);
	text_write(out, title, TEXT_XML);
	fprintf(out, "</title>\n<style><![CDATA[\n%s]]></style>\n", flamegraph_styles);
	fprintf(out,
		"<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n<text id=\"title\" x=\"%d\" y=\"%d\">",
		MARGIN, TITLE_HEIGHT - MARGIN);
	text_write(out, title, TEXT_XML);
	fputs("</text>\n", out);

	int y = write_notes(out, notes, TITLE_HEIGHT);
	fprintf(out, "<text class=\"note\" x=\"%d\" y=\"%d\">%s</text>\n", MARGIN, y + BASELINE,
		flame->tree->has_base ? CHANGE_LEGEND : LEGEND);
	fprintf(out, "<g id=\"frames\" transform=\"translate(0 %d)\">\n", y + ROW + MARGIN);
	ARRAY_FOR_EACH(frame, &flame->frames)
		write_frame(out, flame->tree, frame);
	if (n_rows > MAX_ROWS)
		fprintf(out,
			"<text class=\"note\" x=\"%d\" y=\"%d\">%s more rows show where scripts run.</text>\n",
			MARGIN, MAX_ROWS * ROW + BASELINE, count_text(n_rows - MAX_ROWS).text);

	/* Only a string of the data can hold '>', and there an escape keeps it from ending the
	 * CDATA. */
	fputs("</g>\n<metadata id=\"data\"><![CDATA[", out);
	for (const char *c = data; *c; c++)
		if (*c == '>' || *c == '<')
			fprintf(out, "\\u%04x", *c);
		else
			fputc_unlocked(*c, out);
	fprintf(out, "]]></metadata>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		flamegraph_script);
	return 0;
}

int write_svg(const struct profile *profile, const struct format_options *options, FILE *out)
{
	const struct call_tree_options shape = { .keys = options->keys,
						 .identity = graph_identity(options->base),
						 .style = TEXT_LINE };
	CLEANUP(call_tree_free) struct call_tree *tree = NULL;
	int err = call_tree_new(profile, options->base, &shape, &tree);
	CLEANUP(flame_release) struct flame flame = { .tree = tree };
	err = err ?: flame_lay_out(&flame);
	if (err < 0)
		return err;

	char omission[128] = "";
	if (flame.n_omitted)
		snprintf(omission, sizeof(omission),
			 "The %s narrowest frames are counted in their callers.\n",
			 count_text(flame.n_omitted).text);
	CLEANUP(free) char *notes = NULL;
	if (asprintf(&notes, "%s%s", options->caption, omission) < 0)
		return -ENOMEM;
	return write_page(out, &flame, options->title, notes);
}
