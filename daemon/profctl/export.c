/* profctl export: samples for another tool, or as a recording. */
#include "profctl/message.h"
#include "profctl/output.h"

static const char *flag_format(const char *text, void *field)
{
	const struct format **format = field;
	*format = format_by_name(text);
	return *format ? NULL : "no such format; 'profctl export --help' lists them";
}

static const struct flag flags[] = {
	{ 0, "format", "NAME", "the format (default: by FILE's extension, or folded)", flag_format,
	  offsetof(struct output, format) },
	{ 'o', "output", "FILE", "write to FILE (default: stdout)", flag_text,
	  offsetof(struct output, path) },
	{ 0 },
};

static void describe_formats(char *text, size_t size)
{
	size_t length =
		snprintf(text, size, "Writes the selected samples in one of these formats:");
	for (const struct format *format = formats; format->name && length < size; format++)
		length += snprintf(text + length, size - length, "\n  %-11s %s", format->name,
				   format->description);
}

int verb_export(const struct global_options *global, int argc, char **argv)
{
	char about[2048];
	describe_formats(about, sizeof(about));
	const struct command_help help = {
		about,
		"  profctl export --format folded -u nginx > nginx.folded\n"
		"  profctl export -S 03:00 -U 03:30 -o incident.profd\n"
		"  ssh host profctl export --format profd | profctl top -i -\n",
	};
	struct output output = { 0 };
	CLEANUP(selection_release) struct selection selection = selection_new(global);
	int status = parse_selection(argc, argv, &help, flags, &output, &selection);
	if (status)
		return status;

	if (!output.format && output.path && strchr(basename(output.path), '.')) {
		output.format = format_by_extension(output.path);
		if (!output.format)
			return FAIL_USAGE("%s: no format has that extension; give --format",
					  output.path);
	}
	if (!output.format)
		output.format = format_by_name("folded");
	status = output_check(&output, selection.source.path);
	if (status)
		return status;

	bool lossless = output.format->flags & FORMAT_LOSSLESS;
	struct question question = {
		.lossless = lossless,
		.stacks = lossless ? STACKS_AS_TAKEN : STACKS_INLINED,
	};
	CLEANUP(answer_release) struct answer answer = { 0 };
	status = report_begin(&selection, question, &answer);
	return status ? status : output_write(&output, &answer, NULL, NULL);
}
