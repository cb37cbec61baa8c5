/* profctl annotate: which of a function's lines are hot? */
#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "profctl/print/source_rows.h"
#include "profctl/verbs/chosen_function.h"
#include "query/annotation.h"

#define HOT_SHARE 0.10
#define ROW_FORMAT "%6s  %6s  %*s"

enum {
	SHARES_WIDTH = 16,
	MIN_TEXT_WIDTH = 16,
};

struct annotate_options {
	struct row_options rows;
	const char *function;
	struct annotation_options annotation;
};

static const char *flag_context(const char *text, void *field)
{
	if (strcmp(text, "0") != 0)
		return flag_limit(text, field);
	*(size_t *)field = 0;
	return NULL;
}

#define AT(member) offsetof(struct annotate_options, annotation.member)

static const struct flag flags[] = {
	FUNCTION_OPERAND(struct annotate_options),
	{ 0, "context", "N", "lines around each hot one, or 'all' (default: 3)", flag_context,
	  AT(context) },
	{ 0, "source-dir", "DIR", "take the source that ran to be below DIR", flag_text,
	  AT(sources.source_directory) },
	{ 0, "addresses", NULL, "a row for each address, even if there is source", flag_true,
	  AT(by_address) },
	JSON_FLAG(struct annotate_options),
	{ 0 },
};

static const struct command_help help = {
	"Shows each line's share of FUNCTION, or each address's if there is no source. A line\n"
	"has its text only if the file is known to be the one that ran. SELF is spent in the\n"
	"line itself, and TOTAL includes what it calls.\n" FUNCTION_HELP,
	"  profctl annotate parse_header -u api\n"
	"  profctl annotate parse_header -i incident.profd --source-dir ~/src/api\n",
};

static struct quantity share_text(const json_t *row, const char *field)
{
	double share = json_number_value(json_object_get(row, field));
	return share > 0 ? percent_text(share) : (struct quantity){ "" };
}

static void print_row(const json_t *row, int place_width)
{
	struct row_text cells = annotation_row_text(row);
	bool is_marked = json_number_value(json_object_get(row, "total_share")) >= HOT_SHARE &&
			 wants_color();
	fputs(is_marked ? "\033[1;31m" : "", stdout);
	printf(ROW_FORMAT "%s", share_text(row, "share").text, share_text(row, "total_share").text,
	       place_width, cells.place, *cells.text ? "  " : "");
	size_t used = SHARES_WIDTH + place_width + 2;
	text_write_cut(stdout, cells.text, TEXT_LINE,
		       MAX(terminal_width(), used + MIN_TEXT_WIDTH) - used);
	puts(is_marked ? "\033[m" : "");
}

static void print_section(const json_t *section)
{
	putchar('\n');
	text_write(stdout, section_title(section), TEXT_LINE);
	putchar('\n');
	if (*string_field(section, "note"))
		print_note("%s", string_field(section, "note"));

	const json_t *rows = json_object_get(section, "rows");
	const char *heading = *string_field(section, "source") ? "LINE" : "ADDRESS";
	struct row_text last = annotation_row_text(json_array_get(rows, json_array_size(rows) - 1));
	int place_width = MAX(strlen(heading), strlen(last.place));
	printf(ROW_FORMAT "\n", "SELF", "TOTAL", place_width, heading);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		if (follows_gap(rows, i))
			printf(ROW_FORMAT "\n", "", "", place_width, "...");
		print_row(json_array_get(rows, i), place_width);
	}
}

int verb_annotate(struct selection *selection, int argc, char **argv)
{
	struct annotate_options options = { .annotation.context = DEFAULT_CONTEXT };
	CLEANUP(chosen_function_release) struct chosen_function chosen = { 0 };
	int status = parse_selection(argc, argv, &help, flags, &options, selection);
	if (status)
		return status;
	if (selection->question.no_inline)
		return FAIL_USAGE("annotate needs the debug files that --no-inline skips");
	status = choose_function(selection, options.function, &chosen);
	if (status)
		return status;

	options.annotation.sources.debug = selection->question.debug;
	const struct neighbourhood *function = &chosen.function;
	struct notes notes = { 0 };
	json_auto_t *sections = annotate(chosen.answer.profile, chosen.tree, &function->own,
					 &options.annotation, &notes);
	write_notes(stderr, &notes);
	if (!sections)
		return FAIL_NO_MEMORY();
	if (options.rows.json)
		return print_json(json_pack("{so so sO}", "summary", summary_json(&chosen.answer),
					    "function",
					    neighbour_row(chosen.tree, function, &function->own),
					    "sections", sections));
	fputc('\n', stderr);
	print_chosen_function(&chosen);
	for (size_t i = 0; i < json_array_size(sections); i++)
		print_section(json_array_get(sections, i));
	return 0;
}
