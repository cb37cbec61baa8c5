#include "profctl/timespec.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/macro.h"

#define ZONE_DIRECTORY "/usr/share/zoneinfo"

enum {
	MAX_TEXT = 128,
	SECONDS_PER_DAY = 24 * 60 * 60,
	FIRST_YEAR = 1970,
	LAST_YEAR = 2261, /* the last that fits in 64 bits of nanoseconds */
};

static bool take_char(const char **text, char wanted)
{
	if (tolower((unsigned char)**text) != wanted)
		return false;
	++*text;
	return true;
}

static bool take_word(const char **text, const char *word)
{
	size_t length = strlen(word);
	if (strncasecmp(*text, word, length) != 0 || isalpha((unsigned char)(*text)[length]))
		return false;
	*text = skip_spaces(*text + length);
	return true;
}

/* Takes @fewest to @most digits, or gives -1. */
static int take_number(const char **text, size_t fewest, size_t most)
{
	size_t n = MIN(strspn(*text, DIGITS), most);
	if (n < fewest)
		return -1;
	int value = 0;
	while (n--)
		value = value * 10 + (*(*text)++ - '0');
	return value;
}

/* A date and time as typed, before its zone gives it a meaning. */
struct civil_time {
	struct tm fields;
	int64_t fraction_ns;
	int weekday; /* -1 if not given */
	int days_from_today;
	bool has_date;
	bool has_time;
};

static int take_weekday(const char **text)
{
	static const char *const days[] = { "sunday",	"monday", "tuesday", "wednesday",
					    "thursday", "friday", "saturday" };
	for (size_t day = 0; day < ARRAY_SIZE(days); day++) {
		char brief[] = { days[day][0], days[day][1], days[day][2], '\0' };
		if (take_word(text, days[day]) || take_word(text, brief))
			return (int)day;
	}
	return -1;
}

/* Returns whether there is a day, or -EINVAL. */
static int take_day(const char **text, struct civil_time *time)
{
	static const char *const nearby[] = { "yesterday", "today", "tomorrow" };
	for (size_t i = 0; i < ARRAY_SIZE(nearby); i++)
		if (take_word(text, nearby[i])) {
			time->days_from_today = (int)i - 1;
			return true;
		}

	size_t year_digits = strspn(*text, DIGITS);
	if ((year_digits != 2 && year_digits != 4) || (*text)[year_digits] != '-')
		return false;
	int year = take_number(text, 2, 4) + (year_digits == 2 ? 2000 : 0);
	int month = take_char(text, '-') ? take_number(text, 1, 2) : -1;
	int day = take_char(text, '-') ? take_number(text, 1, 2) : -1;
	if (year < FIRST_YEAR || year > LAST_YEAR)
		return -ERANGE;

	time->fields = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	time->has_date = true;
	timegm(&time->fields);
	if (time->fields.tm_mon != month - 1 || time->fields.tm_mday != day)
		return -EINVAL;
	if (**text && isdigit((unsigned char)(*text)[1]))
		take_char(text, 't');
	*text = skip_spaces(*text);
	return true;
}

static int take_time_of_day(const char **text, struct civil_time *time)
{
	int hour = take_number(text, 1, 2);
	int minute = take_char(text, ':') ? take_number(text, 2, 2) : -1;
	int second = 0;
	if (take_char(text, ':')) {
		second = take_number(text, 2, 2);
		time->fraction_ns = take_fraction(text);
	}
	if (hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60)
		return -EINVAL;
	time->fields.tm_hour = hour;
	time->fields.tm_min = minute;
	time->fields.tm_sec = second;
	time->has_time = true;
	*text = skip_spaces(*text);
	return 0;
}

/* A fixed offset, or the zone in TZ, perhaps narrowed to one of its abbreviations. */
struct zone {
	bool fixed;
	long offset_s;
	const char *abbreviation;
};

static bool parse_offset(const char *text, long *ret_s)
{
	*ret_s = 0;
	if (take_word(&text, "UTC") || take_word(&text, "GMT") || take_word(&text, "Z"))
		if (!*text)
			return true;

	int sign = *text == '-' ? -1 : 1;
	if (!take_char(&text, '+') && !take_char(&text, '-'))
		return false;
	int hours = take_number(&text, 1, 2);
	int minutes = take_char(&text, ':') || *text ? take_number(&text, 2, 2) : 0;
	*ret_s = sign * (hours * 60L + minutes) * 60;
	return !*text && hours >= 0 && hours <= 23 && minutes >= 0 && minutes <= 59;
}

static long offset_at(const struct zone *zone, time_t time)
{
	struct tm fields;
	if (zone->fixed)
		return zone->offset_s;
	return localtime_r(&time, &fields) ? fields.tm_gmtoff : 0;
}

static bool abbreviation_fits(const struct zone *zone, time_t time)
{
	struct tm fields;
	return !zone->abbreviation ||
	       (localtime_r(&time, &fields) && strcasecmp(fields.tm_zone, zone->abbreviation) == 0);
}

/* mktime(3) would guess, without saying so, where the clocks change. */
static int resolve(struct civil_time time, const struct zone *zone, int64_t now_ns, int64_t *ret_ns)
{
	if (!time.has_date) {
		time_t now = now_ns / NS_PER_S, shown = now + offset_at(zone, now);
		struct tm today;
		gmtime_r(&shown, &today);
		time.fields.tm_year = today.tm_year;
		time.fields.tm_mon = today.tm_mon;
		time.fields.tm_mday = today.tm_mday + time.days_from_today;
	}
	time_t shown = timegm(&time.fields);
	if (time.weekday >= 0 && time.weekday != time.fields.tm_wday)
		return -EINVAL;

	time_t by_old_offset = shown - offset_at(zone, shown - SECONDS_PER_DAY);
	time_t by_new_offset = shown - offset_at(zone, shown + SECONDS_PER_DAY);
	bool old_fits = by_old_offset + offset_at(zone, by_old_offset) == shown &&
			abbreviation_fits(zone, by_old_offset);
	bool new_fits = by_new_offset + offset_at(zone, by_new_offset) == shown &&
			abbreviation_fits(zone, by_new_offset);
	if (!old_fits && !new_fits && zone->abbreviation)
		return -EINVAL;

	/* A day has a first moment, even if its midnight is skipped or repeated. */
	if (time.has_time && !old_fits && !new_fits)
		return -ENXIO;
	if (time.has_time && old_fits && new_fits && by_old_offset != by_new_offset)
		return -ENOTUNIQ;
	time_t seconds = old_fits || !new_fits ? by_old_offset : by_new_offset;
	*ret_ns = MAX(seconds * NS_PER_S + time.fraction_ns, 0);
	return 0;
}

static int resolve_in_named_zone(const struct civil_time *time, const char *name, int64_t now_ns,
				 int64_t *ret_ns)
{
	/* The C library takes an unknown zone for UTC. */
	char path[PATH_MAX], magic[4];
	snprintf(path, sizeof(path), ":" ZONE_DIRECTORY "/%s", name);
	CLEANUP(fclose) FILE *file = strchr(name, '.') ? NULL : fopen(path + 1, "re");
	if (!file || fread(magic, sizeof(magic), 1, file) != 1 || memcmp(magic, "TZif", 4) != 0)
		return -EINVAL;

	const char *local = getenv("TZ");
	CLEANUP(free) char *saved = local ? strdup(local) : NULL;
	if ((local && !saved) || setenv("TZ", path, true) < 0)
		return -ENOMEM;
	tzset();
	int err = resolve(*time, &(struct zone){ 0 }, now_ns, ret_ns);
	if ((saved ? setenv("TZ", saved, true) : unsetenv("TZ")) < 0)
		err = -ENOMEM;
	tzset();
	return err;
}

static int parse_civil_time(const char *text, int64_t now_ns, int64_t *ret_ns)
{
	struct civil_time time = { .weekday = take_weekday(&text) };
	int has_day = take_day(&text, &time);
	if (has_day < 0)
		return has_day;
	if (isdigit((unsigned char)*text) ? take_time_of_day(&text, &time) < 0 : !has_day)
		return -EINVAL;

	tzset();
	if (strchr(text, '/'))
		return resolve_in_named_zone(&time, text, now_ns, ret_ns);
	struct zone zone = { 0 };
	zone.fixed = parse_offset(text, &zone.offset_s);
	zone.abbreviation = *text && !zone.fixed ? text : NULL;
	return resolve(time, &zone, now_ns, ret_ns);
}

/* @text is a duration, which leads from @origin_ns in the @direction 1 or -1. */
static int parse_relative_time(const char *text, int64_t origin_ns, int direction, int64_t *ret_ns)
{
	int64_t ns;
	int err = parse_duration(text, &ns);
	if (err < 0)
		return err;
	if (__builtin_add_overflow(origin_ns, direction * ns, &ns))
		return -ERANGE;
	*ret_ns = MAX(ns, 0);
	return 0;
}

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	if (length < suffix_length || strcasecmp(text + length - suffix_length, suffix) != 0)
		return false;
	text[length - suffix_length] = '\0';
	return true;
}

int parse_time(const char *text, int64_t now_ns, int64_t *ret_ns)
{
	char word[MAX_TEXT];
	size_t length = snprintf(word, sizeof(word), "%s", skip_spaces(text));
	if (length >= sizeof(word))
		return -EINVAL;
	while (length > 0 && isspace((unsigned char)word[length - 1]))
		word[--length] = '\0';

	if (strcasecmp(word, "now") == 0)
		return parse_relative_time("0", now_ns, 1, ret_ns);
	if (word[0] == '@')
		return parse_relative_time(word + 1, 0, 1, ret_ns);
	if (word[0] == '-' || word[0] == '+')
		return parse_relative_time(word + 1, now_ns, word[0] == '-' ? -1 : 1, ret_ns);
	if (cut_suffix(word, " ago"))
		return parse_relative_time(word, now_ns, -1, ret_ns);
	if (cut_suffix(word, " left"))
		return parse_relative_time(word, now_ns, 1, ret_ns);
	return parse_civil_time(word, now_ns, ret_ns);
}

const char *time_error_text(int err)
{
	switch (err) {
	case -ENOTUNIQ:
		return "the clocks were put back, so that time came twice; add its zone or offset, as in '02:30 +02:00'";
	case -ENXIO:
		return "the clocks were put forward past that time; give one before or after the change";
	case -ERANGE:
		return "out of range: years go from 1970 to 2261, and @ takes seconds";
	case -EINVAL:
		return "not a time; try -5m, '2 h ago', 03:12, 'yesterday 23:50', '2025-03-28 03:12 UTC' or @SECONDS";
	default:
		return strerror(-err);
	}
}

struct time_text time_text(int64_t time_ns, const char *format)
{
	struct time_text result = { 0 };
	time_t seconds = time_ns / NS_PER_S;
	struct tm fields;
	if (localtime_r(&seconds, &fields))
		strftime(result.text, sizeof(result.text), format, &fields);
	return result;
}

struct time_text range_text(int64_t start_ns, int64_t end_ns)
{
	bool same_zone = strcmp(time_text(start_ns, "%z").text, time_text(end_ns, "%z").text) == 0;
	bool same_day = strcmp(time_text(start_ns, "%F").text, time_text(end_ns, "%F").text) == 0;
	struct time_text result;
	snprintf(result.text, sizeof(result.text), "%.40s to %.40s",
		 time_text(start_ns, same_zone ? "%F %T" : TIME_FULL).text,
		 time_text(end_ns, same_day ? "%T %Z" : TIME_FULL).text);
	return result;
}
