#include "base/error.h"

#include <stdarg.h>

#include "base/text/escape.h"

static char *format_line(const char *format, va_list arguments)
{
	char raw[sizeof(((struct error *)NULL)->message)];
	vsnprintf(raw, sizeof(raw), format, arguments);
	return text_clean(raw, TEXT_LINE);
}

int error_set(struct error *error, int err, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEANUP(free) char *line = format_line(format, arguments);
	va_end(arguments);

	/* Cleaning may have made it longer, and a cut must not split a character. */
	size_t length = line ? strnlen(line, sizeof(error->message) - 1) : 0;
	while (length && (line[length] & 0xc0) == 0x80)
		length--;
	*error = (struct error){ 0 };
	snprintf(error->message, sizeof(error->message), "%.*s", (int)length, line ?: "");
	return err;
}

void notes_add(struct notes *notes, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *line = format_line(format, arguments);
	va_end(arguments);
	if (!notes || !line || ARRAY_PUSH(&notes->lines, line) < 0)
		free(line);
}

void notes_release_cleanup(struct notes *notes)
{
	ARRAY_FOR_EACH(line, &notes->lines)
		free(*line);
	ARRAY_RELEASE(&notes->lines);
}
