#include "explain/page.h"

#include <ctype.h>

#include "base/text/escape.h"
#include "base/time/timespec.h"
#include "explain/words/sentences.h"
#include "explain/words/subject_title.h"
#include "format/text/units.h"
#include "format/writers.h"

#define STYLES                                                                                         \
	"body { font: 16px/1.5 sans-serif; color: #111; background: #fff; max-width: 1200px; "         \
	"margin: 2em auto; padding: 0 1em }\n"                                                         \
	"pre { background: #f3f4f6; padding: .6em; white-space: pre-wrap; overflow-wrap: anywhere }\n" \
	"svg, img { width: 100% } figure { margin: 1em 0 } figcaption, .note { color: #5d6672 }\n"     \
	"svg text { font-size: 13px; fill: #5d6672 } .usual { fill: #9db4d0 } .unusual { fill: #d9534f }\n"

/* In pixels. */
enum {
	WIDTH = 1200,
	BARS_HEIGHT = 110,
	LABEL_HEIGHT = 18,
	MAX_CHARTS = 4,
};

static void write_element(FILE *out, const char *opening, const char *raw, const char *closing)
{
	fputs(opening, out);
	text_write(out, raw, TEXT_XML);
	fprintf(out, "%s\n", closing);
}

static void write_chart(FILE *out, const struct explanation *explanation,
			const struct symptom *symptom)
{
	const struct signal *signal = &signals[symptom->signal];
	const struct axis *axis = &symptom->survey->axes[symptom->signal];
	struct time_range all = { axis->steps.items[0].start_ns,
				  axis->steps.items[axis->steps.n - 1].end_ns };
	double highest = 0, pixels_per_ns = WIDTH / (double)(all.end_ns - all.start_ns);
	for (size_t i = 0; i < axis->steps.n; i++)
		highest = MAX(highest, symptom->values[i]);

	write_element(out, "<figure><figcaption>",
		      subject_title(explanation->totals, symptom->subject).text, ":");
	fprintf(out, "%s %s, up to %s</figcaption>\n<svg viewBox=\"0 0 %d %d\" role=\"img\">\n",
		signal->event,
		symptom->signal == SIGNAL_FUNCTION ? "of the function that took over"
		: signal->wait			   ? signal->words
						   : "",
		rate_text(highest, signal->unit).text, WIDTH, BARS_HEIGHT + LABEL_HEIGHT);
	for (size_t i = 0; i < axis->steps.n; i++) {
		struct time_range step = axis->steps.items[i];
		double height = BARS_HEIGHT * symptom->values[i] / highest;
		fprintf(out,
			"<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"><title>%s: %s</title></rect>\n",
			range_is_empty(range_intersection(step, symptom->range)) ? "usual"
										 : "unusual",
			(double)(step.start_ns - all.start_ns) * pixels_per_ns,
			BARS_HEIGHT - height, (double)(step.end_ns - step.start_ns) * pixels_per_ns,
			height, time_text(step.start_ns, "%T").text,
			rate_text(symptom->values[i], signal->unit).text);
	}
	int y = BARS_HEIGHT + LABEL_HEIGHT - 2;
	fprintf(out,
		"<text y=\"%d\">%s</text><text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text></svg></figure>\n",
		y, time_text(all.start_ns, "%T").text, WIDTH, y, time_text(all.end_ns, "%T").text);
}

/* As an image, so that several graphs' ids and scripts cannot meet. */
static int write_flame_graph(FILE *out, const struct finding *finding)
{
	const struct answer *stacks = finding->stacks;
	if (!signals[finding->symptom->signal].stacks || !stacks[SIDE_MAIN].profile->samples.n)
		return 0;
	bool is_change = finding->is_compared && stacks[SIDE_BASE].summary.covered_ns;
	struct time_range range = finding->ranges[SIDE_MAIN];
	struct time_text caption = range_text(range.start_ns, range.end_ns);
	strncat(caption.text, "\n", sizeof(caption.text) - strlen(caption.text) - 1);
	const struct format_options options = {
		.title = stacks[SIDE_MAIN].event,
		.caption = caption.text,
		.keys = &BY_COMM,
		.base = is_change ? stacks[SIDE_BASE].profile : NULL,
	};
	CLEANUP(free) char *svg = NULL;
	size_t size;
	FILE *memory = open_memstream(&svg, &size);
	if (!memory)
		return -ENOMEM;
	int err = write_svg(stacks[SIDE_MAIN].profile, &options, memory);
	if (fclose(memory) != 0 || err < 0)
		return -ENOMEM;

	fputs("<img alt=\"A flame graph\" src=\"data:image/svg+xml,", out);
	for (const unsigned char *c = (const unsigned char *)svg; *c; c++)
		fprintf(out,
			isascii(*c) && (isalnum(*c) || strchr(" .,:;=/_-()", *c)) ? "%c" : "%%%02X",
			*c);
	fputs("\">\n", out);
	return 0;
}

static int write_finding(FILE *out, const struct explanation *explanation,
			 const struct finding *finding)
{
	fprintf(out, "<h2>%td. %s</h2>\n", finding - explanation->findings + 1,
		finding_kind_name(finding->kind));
	write_element(out, "<p>", finding->text, "</p>");
	write_element(out, "<pre>", finding->command, "</pre>");
	write_chart(out, explanation, finding->symptom);
	size_t n_charts = 1;
	ARRAY_FOR_EACH(effect, &explanation->symptoms)
		if (effect->cause == finding->symptom && n_charts++ < MAX_CHARTS)
			write_chart(out, explanation, effect);
	return write_flame_graph(out, finding);
}

int write_explanation_page(const struct explanation *explanation, const char *title, FILE *out)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
	      "<style>\n" STYLES "</style>\n",
	      out);
	write_element(out, "<title>", title, "</title>");
	write_element(out, "<h1>", title, "</h1>");
	write_element(out, "<p class=\"note\">", coverage_text(explanation).text, "</p>");
	if (!explanation->n_findings)
		write_element(out, "<p>", verdict_without_findings(explanation), "</p>");
	int err = 0;
	for (size_t i = 0; !err && i < explanation->n_findings; i++)
		err = write_finding(out, explanation, &explanation->findings[i]);
	ARRAY_FOR_EACH(note, &explanation->notes.lines)
		write_element(out, "<p class=\"note\">", *note, "</p>");
	fputs("</html>\n", out);
	return err;
}
