#include "base/time/timespec.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "base/lines.h"
#include "base/time/civil_time.h"

#define ZONE_DIRECTORY "/usr/share/zoneinfo"

enum {
	SECONDS_PER_DAY = 24 * 60 * 60,
	/* How far ahead a date with no year may lie, as the end of a range may. */
	MAX_DAYS_AHEAD = 7,
	MAX_YEARS_BETWEEN_LEAP_DAYS = 8,
};

/* A fixed offset, or the zone in TZ, perhaps narrowed to one of its abbreviations. */
struct zone {
	bool fixed;
	long offset_s;
	const char *abbreviation;
};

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

static bool date_exists(struct tm date)
{
	struct tm normal = { .tm_year = date.tm_year,
			     .tm_mon = date.tm_mon,
			     .tm_mday = date.tm_mday };
	timegm(&normal);
	return normal.tm_mon == date.tm_mon && normal.tm_mday == date.tm_mday;
}

/* Logs leave out the year, and tell of the past: in January, "Dec 30" is last year's. */
static void choose_year(struct tm *date, time_t now_shown)
{
	struct tm latest;
	gmtime_r(&(time_t){ now_shown + (time_t)MAX_DAYS_AHEAD * SECONDS_PER_DAY }, &latest);
	date->tm_year = latest.tm_year -
			((date->tm_mon - latest.tm_mon ?: date->tm_mday - latest.tm_mday) > 0);
	for (int i = 0; i < MAX_YEARS_BETWEEN_LEAP_DAYS && !date_exists(*date); i++)
		date->tm_year--;
}

/* Fills in what was left out. False if there is no such day. */
static bool complete_date(struct civil_time *time, time_t now_shown)
{
	if (time->has_date) {
		if (!time->has_year)
			choose_year(&time->fields, now_shown);
		return date_exists(time->fields);
	}
	struct tm today;
	gmtime_r(&now_shown, &today);
	time->fields.tm_year = today.tm_year;
	time->fields.tm_mon = today.tm_mon;
	time->fields.tm_mday = today.tm_mday + time->days_from_today;
	return true;
}

/* mktime(3) would guess, without saying so, where the clocks change. */
static int resolve(struct civil_time time, const struct zone *zone, int64_t now_ns, int64_t *ret_ns)
{
	time_t now = now_ns / NS_PER_S;
	if (!complete_date(&time, now + offset_at(zone, now)))
		return -EINVAL;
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
	struct civil_time time;
	int err = civil_time_parse(text, &time);
	if (err < 0)
		return err;
	tzset();
	if (strchr(time.zone, '/'))
		return resolve_in_named_zone(&time, time.zone, now_ns, ret_ns);
	struct zone zone = { time.has_offset, time.offset_s, *time.zone ? time.zone : NULL };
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

/* In this era, its length tells the unit: the journal has seconds, and in JSON microseconds. */
static int parse_bare_number(const char *text, int64_t *ret_ns)
{
	static const char *const units[] = { [10] = "s", [13] = "ms", [16] = "us", [19] = "ns" };
	size_t n_digits = strspn(text, DIGITS);
	if (n_digits >= ARRAY_SIZE(units) || !units[n_digits])
		return strchr(text, '.') && strlen(strchr(text, '.')) == strlen(".123456")
			       ? -ENOTSUP
			       : -EINVAL;
	char duration[MAX_TIME_TEXT + sizeof("ms")];
	snprintf(duration, sizeof(duration), "%s%s", text, units[n_digits]);
	return parse_relative_time(duration, 0, 1, ret_ns);
}

int parse_time(const char *text, int64_t now_ns, int64_t *ret_ns)
{
	char copy[MAX_TIME_TEXT];
	if ((size_t)snprintf(copy, sizeof(copy), "%s", skip_spaces(text)) >= sizeof(copy))
		return -EINVAL;
	char *word = trim(copy);
	/* As dmesg and web servers print it. */
	if (*word == '[' && cut_suffix(word, "]"))
		word = trim(word + 1);

	if (!word[strspn(word, DIGITS ".")])
		return parse_bare_number(word, ret_ns);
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
	case -ENOTSUP:
		return "that counts from some boot; 'journalctl -k' and 'dmesg -T' print the date, which will do";
	case -ERANGE:
		return "out of range: years go from 1970 to 2261, and @ takes seconds";
	case -EINVAL:
		return "not a time; try -5m, '2 h ago', 03:12, 'yesterday 23:50', 'Mar 28 03:12:00', '2025-03-28 03:12 UTC' or @SECONDS";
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
