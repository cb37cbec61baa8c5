#include "profctl/doctor/findings.h"

#include <limits.h>
#include <stdarg.h>

#include "profctl/print/rows.h"

enum {
	INDENT = sizeof("warning  ") - 1,
	MAX_LINE_WIDTH = 100,
	MIN_LINE_WIDTH = 40,
};

static const struct {
	const char *name;
	const char *color;
} levels[N_LEVELS] = {
	[LEVEL_OK] = { "ok", "32" },
	[LEVEL_NOTE] = { "note", "36" },
	[LEVEL_WARNING] = { "warning", "1;33" },
	[LEVEL_PROBLEM] = { "problem", "1;31" },
};

static void set_field(struct findings *findings, const char *field, const char *raw)
{
	json_t *latest = json_array_get(findings->list, json_array_size(findings->list) - 1);
	findings->is_incomplete |= json_object_set_new(latest, field, text_json(raw)) < 0;
}

static void format_field(struct findings *findings, const char *field, const char *format,
			 va_list arguments)
{
	char text[2 * PATH_MAX];
	vsnprintf(text, sizeof(text), format, arguments);
	set_field(findings, field, text);
}

void add_finding(struct findings *findings, enum level level, const char *check, const char *format,
		 ...)
{
	json_t *finding = json_pack("{ss ss sn sn sn}", "check", check, "level", levels[level].name,
				    "file", "text", "remedy");
	findings->is_incomplete |= json_array_append_new(findings->list, finding) < 0;
	findings->n_by_level[level]++;
	va_list arguments;
	va_start(arguments, format);
	format_field(findings, "text", format, arguments);
	va_end(arguments);
}

void add_remedy(struct findings *findings, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	format_field(findings, "remedy", format, arguments);
	va_end(arguments);
}

void set_finding_file(struct findings *findings, const char *path)
{
	set_field(findings, "file", path);
}

/* Goes on from @column. Only a terminal gets broken lines, so that grep finds sentences. */
static void print_wrapped(const char *text, size_t column)
{
	size_t width = terminal_width();
	if (width != SIZE_MAX)
		width = MAX(MIN(width, MAX_LINE_WIDTH), MIN_LINE_WIDTH);
	char *rest = strdupa(text);
	for (bool is_first = true; rest; is_first = false) {
		const char *word = strsep(&rest, " ");
		if (!is_first && column + 1 + text_width(word) >= width)
			column = printf("\n%*s", INDENT, "") - 1;
		else if (!is_first)
			column += printf(" ");
		text_write(stdout, word, TEXT_LINE);
		column += text_width(word);
	}
	putchar('\n');
}

static void print_finding(const json_t *finding)
{
	size_t level = 0;
	while (strcmp(levels[level].name, string_field(finding, "level")) != 0)
		level++;
	if (wants_color())
		printf("\033[%sm%-*s\033[m", levels[level].color, INDENT, levels[level].name);
	else
		printf("%-*s", INDENT, levels[level].name);
	print_wrapped(string_field(finding, "text"), INDENT);
}

static void print_remedy(const char *remedy)
{
	print_wrapped(remedy, printf("%*sRemedy: ", INDENT, ""));
}

/* An object with the array of findings for each remedy, or NULL. */
static json_t *group_by_remedy(const json_t *list)
{
	json_auto_t *groups = json_object();
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *finding = json_array_get(list, i);
		const char *remedy = string_field(finding, "remedy");
		if (!*remedy)
			continue;
		if (!json_object_get(groups, remedy))
			json_object_set_new(groups, remedy, json_array());
		if (json_array_append(json_object_get(groups, remedy), finding) < 0)
			return NULL;
	}
	return TAKE(groups);
}

static const char *subject_of(const json_t *finding)
{
	return string_field(finding, *string_field(finding, "file") ? "file" : "check");
}

static void print_shared_remedy(const char *remedy, const json_t *group)
{
	const char *last = "";
	putchar('\n');
	for (size_t i = 0; i < json_array_size(group); i++) {
		/* The findings about one file are together. */
		const char *subject = subject_of(json_array_get(group, i));
		if (strcmp(subject, last) == 0)
			continue;
		printf("%-*s", INDENT, i ? "" : "For");
		text_write(stdout, subject, TEXT_LINE);
		putchar('\n');
		last = subject;
	}
	print_remedy(remedy);
}

void print_findings(const struct findings *findings)
{
	/* Without it, each finding has its remedy beside it. */
	json_auto_t *groups = group_by_remedy(findings->list);
	const char *last_file = "";
	for (size_t i = 0; i < json_array_size(findings->list); i++) {
		const json_t *finding = json_array_get(findings->list, i);
		const char *file = string_field(finding, "file");
		if (strcmp(file, last_file) != 0) {
			putchar('\n');
			text_write(stdout, file, TEXT_LINE);
			putchar('\n');
		}
		last_file = file;
		print_finding(finding);
		const char *remedy = string_field(finding, "remedy");
		if (*remedy && json_array_size(json_object_get(groups, remedy)) <= 1)
			print_remedy(remedy);
	}
	const char *remedy;
	json_t *group;
	json_object_foreach(groups, remedy, group)
		if (json_array_size(group) > 1)
			print_shared_remedy(remedy, group);

	size_t n_problems = findings->n_by_level[LEVEL_PROBLEM];
	size_t n_warnings = findings->n_by_level[LEVEL_WARNING];
	if (n_problems || n_warnings)
		printf("\n%zu problem%s, %zu warning%s.\n", n_problems, n_problems == 1 ? "" : "s",
		       n_warnings, n_warnings == 1 ? "" : "s");
	else
		puts("\nNothing is wrong.");
}
