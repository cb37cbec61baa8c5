#include "profd/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

static void write_line(const char *cause, const char *format, va_list arguments)
{
	char line[1024];
	vsnprintf(line, sizeof(line), format, arguments);
	/* A message may quote a file's name, which anyone can choose. */
	for (char *c = line; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = ' ';
	fprintf(stderr, "profd: %s%s%s\n", line, cause ? ": " : "", cause ?: "");
}

void log_message(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	write_line(NULL, format, arguments);
	va_end(arguments);
}

int log_error(int err, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	write_line(strerror(-err), format, arguments);
	va_end(arguments);
	return err;
}
