#include "profctl/cli/message.h"

#include <stdarg.h>

#include "base/text/escape.h"
#include "profctl/cli/progress.h"

void print_message(const char *format, ...)
{
	char line[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);

	progress_end();
	fflush(stdout);
	fputs("profctl: ", stderr);
	text_write(stderr, line, TEXT_LINE);
	fputc('\n', stderr);
}
