#include "base/time/duration.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/macro.h"

/* As in systemd.time(7). Letter case matters only to tell M from m. */
static const struct {
	const char *names;
	int64_t ns;
} units[] = {
	{ "ns nsec", 1 },
	{ "us usec µs μs", NS_PER_US },
	{ "ms msec", NS_PER_MS },
	{ "s sec secs second seconds", NS_PER_S },
	{ "m min mins minute minutes", NS_PER_MINUTE },
	{ "h hr hrs hour hours", NS_PER_HOUR },
	{ "d day days", NS_PER_DAY },
	{ "w week weeks", 7 * NS_PER_DAY },
	{ "M month months", 2629800 * NS_PER_S },
	{ "y year years", 31557600 * NS_PER_S },
};

const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

int64_t take_fraction(const char **text, char point)
{
	int64_t billionths = 0;
	if (**text != point || !isdigit((unsigned char)(*text)[1]))
		return 0;
	++*text;
	for (int64_t place = NS_PER_S / 10; isdigit((unsigned char)**text); place /= 10)
		billionths += place * (*(*text)++ - '0');
	return billionths;
}

static int64_t find_unit(const char *text, size_t length,
			 int (*compare)(const char *, const char *, size_t))
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (const char *name = units[i].names; *name;) {
			size_t name_length = strcspn(name, " ");
			if (name_length == length && compare(name, text, length) == 0)
				return units[i].ns;
			name = skip_spaces(name + name_length);
		}
	return 0;
}

/* Takes one number and its unit. */
static int take_duration(const char **text, int64_t *sum_ns)
{
	if (!isdigit((unsigned char)(*text)[**text == '.']))
		return -EINVAL;
	__int128 whole = 0;
	while (isdigit((unsigned char)**text))
		if ((whole = whole * 10 + (*(*text)++ - '0')) > INT64_MAX)
			return -ERANGE;
	__int128 billionths = take_fraction(text, '.');

	const char *name = skip_spaces(*text);
	size_t length = strcspn(name, DIGITS ". \t\r\n");
	int64_t unit_ns = *name ? find_unit(name, length, strncmp) : NS_PER_S;
	if (!unit_ns)
		unit_ns = find_unit(name, length, strncasecmp);
	if (!unit_ns)
		return -EINVAL;
	*text = skip_spaces(name + length);

	__int128 ns = *sum_ns + whole * unit_ns + billionths * unit_ns / NS_PER_S;
	if (ns > INT64_MAX)
		return -ERANGE;
	*sum_ns = (int64_t)ns;
	return 0;
}

int parse_duration(const char *text, int64_t *ret_ns)
{
	int64_t ns = 0;
	text = skip_spaces(text);
	do {
		int err = take_duration(&text, &ns);
		if (err < 0)
			return err;
	} while (*text);
	*ret_ns = ns;
	return 0;
}
