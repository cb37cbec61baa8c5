#include "profctl/cli/message.h"

#include <stdarg.h>

#include "base/text/escape.h"
#include "profctl/cli/progress.h"

static void write_line(FILE *out, const char *raw)
{
	progress_end();
	fflush(stdout);
	fputs("profctl: ", out);
	text_write(out, raw, TEXT_LINE);
	fputc('\n', out);
}

void print_note(const char *format, ...)
{
	char line[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	write_line(stderr, line);
}

void write_notes(FILE *out, struct notes *notes)
{
	ARRAY_FOR_EACH(line, &notes->lines)
		write_line(out, *line);
	notes_release_cleanup(notes);
}

int write_failure(FILE *out, int err, const struct error *error)
{
	if (err >= 0)
		return EXIT_SUCCESS;
	write_line(out, error->message);
	return error->is_usage ? EXIT_USAGE : EXIT_FAILURE;
}
