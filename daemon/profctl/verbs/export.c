/* profctl export: samples for another tool, or as a recording. */
#include <elf.h>
#include <sys/stat.h>

#include "format/gmon.h"
#include "profctl/cli/message.h"
#include "profctl/page/page.h"

struct export_options {
	struct output output;
	const char *executable;
	bool has_arguments;
};

static const char *flag_format(const char *text, void *field)
{
	const struct format **format = field;
	*format = format_by_name(text);
	return *format ? NULL : "no such format; 'profctl export --help' lists them";
}

static const struct flag flags[] = {
	{ 0, "format", "NAME", "the format (default: by FILE's extension, or folded)", flag_format,
	  offsetof(struct export_options, output.format) },
	{ 'o', "output", "FILE", "write to FILE (default: stdout)", flag_text,
	  offsetof(struct export_options, output.path) },
	{ 0, "executable", "NAME", "for gmon: its path or file name (default: the hottest)",
	  flag_text, offsetof(struct export_options, executable) },
	{ 0, "arguments", NULL, "include the processes' arguments, if they were kept", flag_true,
	  offsetof(struct export_options, has_arguments) },
	{ 0 },
};

static void describe_formats(char *text, size_t size)
{
	size_t length =
		snprintf(text, size, "Writes the selected samples for another tool.\nFormats:");
	for (const struct format *format = formats; format->name && length < size; format++)
		length += snprintf(text + length, size - length, " %s%c", format->name,
				   format[1].name ? ',' : '.');
	for (const struct format *format = formats; format->name && length < size; format++)
		length += snprintf(text + length, size - length, "\n  %-12s %-17s %s", format->name,
				   format->extensions[0], format->description);
}

static int choose_format(struct export_options *options)
{
	struct output *output = &options->output;
	if (!output->format && output->path && strchr(basename(output->path), '.')) {
		output->format = format_by_extension(output->path);
		if (!output->format)
			return FAIL_USAGE("%s: no format has that extension; give --format",
					  output->path);
	}
	if (!output->format)
		output->format = format_by_name("folded");
	if (options->executable && !(output->format->flags & FORMAT_ONE_FILE))
		return FAIL_USAGE("--executable is only for gmon; to select a program, use --comm");
	return 0;
}

/* A profile does not say, so a file that is not here is taken to have 64 bits. */
static bool is_32_bit(const char *path)
{
	struct stat info;
	unsigned char ident[EI_NIDENT];
	if (stat(path, &info) < 0 || !S_ISREG(info.st_mode) || !info.st_size)
		return false;
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	return file && fread(ident, sizeof(ident), 1, file) == 1 && ident[EI_CLASS] == ELFCLASS32;
}

static int choose_executable(struct export_options *options, const struct profile *profile)
{
	int file = gmon_choose_executable(profile, options->executable);
	if (file == -ENOENT)
		return FAIL(
			"gmon needs addresses, and no sample has one in %s; rolled-up history and other tools' files keep none",
			options->executable ?: "an executable");
	if (file < 0)
		return FAIL_NO_MEMORY();
	const char *path = profile_string(profile, profile->files.items[file].path);
	options->output.executable = file;
	options->output.executable_is_32_bit = is_32_bit(path);
	print_note("exporting the samples of %s; give gprof that file", path);
	return 0;
}

int verb_export(struct selection *selection, int argc, char **argv)
{
	char about[2048];
	describe_formats(about, sizeof(about));
	const struct command_help help = {
		about,
		"  profctl export -u nginx -o nginx.pb.gz && go tool pprof nginx.pb.gz\n"
		"  profctl export -S 03:00 -U 03:30 -o incident.profd\n"
		"  ssh host profctl export --format profd | profctl top -i -\n",
	};
	struct export_options options = { 0 };
	CLEANUP(answer_release) struct answer answer = { 0 };
	selection->question.frames = FRAMES_ALL;
	selection->question.hides_idle = false;
	int status = parse_selection(argc, argv, &help, flags, &options, selection);
	status = status ?: choose_format(&options);
	if (options.has_arguments)
		selection->question.filter.detail |= DETAIL_ARGUMENTS;
	if (!status && options.output.format->flags & FORMAT_PAGE)
		return make_page(&options.output, selection, NULL);
	status = status ?: output_ask(&options.output, selection, NULL, &answer);
	if (status == 0 && options.output.format->flags & FORMAT_ONE_FILE)
		status = choose_executable(&options, answer.profile);
	return status ? status : output_write(&options.output, &answer, NULL, NULL);
}
