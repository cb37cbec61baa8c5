#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#include "base/text/escape.h"

int fleet_fail(struct fleet_error *error, int err, const char *format, ...)
{
	char raw[sizeof(error->message)];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);

	CLEANUP(free) char *clean = text_clean(raw, TEXT_LINE);
	size_t length = clean ? strnlen(clean, sizeof(error->message) - 1) : 0;
	while (length && (clean[length] & 0xc0) == 0x80)
		length--;
	*error = (struct fleet_error){ 0 };
	snprintf(error->message, sizeof(error->message), "%.*s", (int)length, clean ?: "");
	return err;
}
