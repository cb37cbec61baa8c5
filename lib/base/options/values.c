/* The values of options: switches, texts, numbers, sizes and times. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/options/options.h"
#include "base/time/duration.h"

const char *flag_true(const char *text, void *field)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text ?: "yes", words[i]) == 0) {
			*(bool *)field = i % 2;
			return NULL;
		}
	}
	return "expected yes or no";
}

const char *flag_text(const char *text, void *field)
{
	*(const char **)field = text;
	return *text ? NULL : "the value is empty";
}

const char *flag_path(const char *text, void *field)
{
	if (!*text)
		return "the value is empty";
	return snprintf(field, PATH_MAX, "%s", text) < PATH_MAX ? NULL : "it is too long";
}

bool take_uint32(const char **text, uint32_t *ret)
{
	if (!isdigit((unsigned char)**text))
		return false;
	unsigned long long value = strtoull(*text, (char **)text, 10);
	*ret = value;
	return value <= UINT32_MAX;
}

const char *flag_limit(const char *text, void *field)
{
	uint32_t limit = 0;
	if (strcasecmp(text, "all") != 0 && (!take_uint32(&text, &limit) || *text))
		return "expected a whole number, or 'all'";
	*(size_t *)field = limit ? limit : SIZE_MAX;
	return NULL;
}

const char *flag_duration(const char *text, void *field)
{
	int err = parse_duration(text, field);
	if (err == -ERANGE)
		return "too long";
	return err < 0 || *(int64_t *)field == 0 ? "expected a duration, such as 30s, 5m or 1h30m"
						 : NULL;
}

/* Takes a number, with no sign or exponent, and the spaces after it. */
static bool take_decimal(const char **text, double *ret)
{
	const char *start = *text;
	char *end;
	*ret = strtod(start, &end);
	*text = skip_spaces(end);
	return isdigit((unsigned char)*start) && end == start + strspn(start, DIGITS ".");
}

bool parse_number(const char *text, const char *unit, double max, double *ret)
{
	return take_decimal(&text, ret) && (!*text || strcasecmp(text, unit) == 0) && *ret > 0 &&
	       *ret <= max;
}

bool parse_count(const char *text, const char *unit, uint64_t max, uint64_t *ret)
{
	double number;
	if (!parse_number(text, unit, (double)max, &number))
		return false;
	*ret = (uint64_t)number;
	return number == (double)*ret;
}

bool parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *ret)
{
	static const char prefixes[] = "kmgt";
	double bytes;
	if (!take_decimal(&text, &bytes))
		return false;
	const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;
	if (prefix) {
		bytes *= (double)(KIB << 10 * (prefix - prefixes));
		text += 1 + (tolower((unsigned char)text[1]) == 'i');
	}
	if ((*text && strcasecmp(text, "b") != 0) || bytes < (double)min || bytes > (double)max)
		return false;
	*ret = (uint64_t)bytes;
	return true;
}

bool parse_duration_within(const char *text, int64_t min_ns, int64_t max_ns, int64_t *ret_ns)
{
	return parse_duration(text, ret_ns) == 0 && *ret_ns >= min_ns && *ret_ns <= max_ns &&
	       (!*ret_ns || text[strspn(text, DIGITS ". ")]);
}
