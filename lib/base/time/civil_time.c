#include "base/time/civil_time.h"

#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <string.h>

#include "base/time/duration.h"

enum {
	FIRST_YEAR = 1970,
	LAST_YEAR = 2261, /* the last that fits in 64 bits of nanoseconds */
	DAYS_PER_WEEK = 7,
	MONTHS_PER_YEAR = 12,
};

DEFINE_CLEANUP(locale_t, freelocale)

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

static void skip_gap(const char **text)
{
	take_char(text, ',');
	*text = skip_spaces(*text);
}

/* Takes one of @n names, from @full or @brief on, and gives its place or -1. */
static int take_name(const char **text, nl_item full, nl_item brief, int n)
{
	/* journalctl and date print them in the user's language. */
	static const char *const languages[] = { "C", "" };
	for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
		CLEANUP(freelocale) locale_t locale = newlocale(LC_TIME_MASK, languages[i], NULL);
		for (int place = 0; locale && place < n; place++)
			if (take_word(text, skip_spaces(nl_langinfo_l(full + place, locale))) ||
			    take_word(text, skip_spaces(nl_langinfo_l(brief + place, locale)))) {
				skip_gap(text);
				return place;
			}
	}
	return -1;
}

static int take_month(const char **text)
{
	return take_name(text, MON_1, ABMON_1, MONTHS_PER_YEAR);
}

static void set_date(struct civil_time *time, int month, int day)
{
	time->fields.tm_mon = month;
	time->fields.tm_mday = day;
	time->has_date = true;
}

static void take_year(const char **text, struct civil_time *time)
{
	if (time->has_year || strspn(*text, DIGITS) != 4)
		return;
	time->fields.tm_year = take_number(text, 4, 4) - 1900;
	time->has_year = true;
	skip_gap(text);
}

static bool take_nearby_day(const char **text, struct civil_time *time)
{
	static const char *const nearby[] = { "yesterday", "today", "tomorrow" };
	for (size_t i = 0; i < ARRAY_SIZE(nearby); i++)
		if (take_word(text, nearby[i])) {
			time->days_from_today = (int)i - 1;
			return true;
		}
	return false;
}

/* "2025-03-28", "25-03-28" or "2025/03/28". Any other order would be a guess. */
static bool take_numeric_date(const char **text, struct civil_time *time)
{
	size_t n_digits = strspn(*text, DIGITS);
	char separator = (*text)[n_digits];
	if (!(n_digits == 4 && separator == '/') &&
	    !((n_digits == 2 || n_digits == 4) && separator == '-'))
		return false;
	time->fields.tm_year = take_number(text, 2, 4) + (n_digits == 2 ? 2000 : 0) - 1900;
	time->has_year = true;
	int month = take_char(text, separator) ? take_number(text, 1, 2) : -1;
	set_date(time, month - 1, take_char(text, separator) ? take_number(text, 1, 2) : -1);
	if (**text && isdigit((unsigned char)(*text)[1]))
		take_char(text, 't');
	*text = skip_spaces(*text);
	return true;
}

/* Between the parts of a date, as in "28. Mar" and "28/Mar/2025". */
static void skip_date_separator(const char **text)
{
	if (**text && strchr("./-", **text))
		++*text;
	skip_gap(text);
}

/* "Mar 28" or "28 Mar", and perhaps the year. */
static bool take_named_date(const char **text, struct civil_time *time)
{
	const char *rest = *text;
	int month = take_month(&rest), day = take_number(&rest, 1, 2);
	if (day < 0 || isdigit((unsigned char)*rest) || *rest == ':')
		return false;
	skip_date_separator(&rest);
	if (month < 0) {
		month = take_month(&rest);
		skip_date_separator(&rest);
	}
	if (month < 0)
		return false;
	set_date(time, month, day);
	take_year(&rest, time);
	/* A web server's log has the time after a colon. */
	if (time->has_year)
		take_char(&rest, ':');
	*text = rest;
	return true;
}

static bool take_day(const char **text, struct civil_time *time)
{
	return take_nearby_day(text, time) || take_named_date(text, time) ||
	       take_numeric_date(text, time);
}

/* Gives the hour of 24, or -1. */
static int take_half_of_day(const char **text, int hour)
{
	bool is_afternoon = take_word(text, "PM");
	if (!is_afternoon && !take_word(text, "AM"))
		return hour;
	return hour < 1 || hour > 12 ? -1 : hour % 12 + (is_afternoon ? 12 : 0);
}

static bool take_time_of_day(const char **text, struct civil_time *time)
{
	int hour = take_number(text, 1, 2);
	int minute = take_char(text, ':') ? take_number(text, 2, 2) : -1;
	int second = 0;
	if (take_char(text, ':')) {
		second = take_number(text, 2, 2);
		time->fraction_ns = take_fraction(text, **text == ',' ? ',' : '.');
		*text = skip_spaces(*text);
		hour = take_half_of_day(text, hour);
	}
	time->fields.tm_hour = hour;
	time->fields.tm_min = minute;
	time->fields.tm_sec = second;
	time->has_time = true;
	*text = skip_spaces(*text);
	return hour >= 0 && hour <= 23 && minute >= 0 && minute <= 59 && second >= 0 &&
	       second <= 60;
}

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

static void take_zone(const char **text, struct civil_time *time)
{
	size_t length = isdigit((unsigned char)**text) ? 0 : strcspn(*text, " \t");
	snprintf(time->zone, sizeof(time->zone), "%.*s", (int)length, *text);
	*text = skip_spaces(*text + length);
	time->has_offset = parse_offset(time->zone, &time->offset_s);
	if (!time->has_offset)
		return;
	/* "UTC +02:00" is one offset, and Go prints "+0200 CEST". */
	if (!time->offset_s && strchr("+-", **text) && parse_offset(*text, &time->offset_s))
		*text += strlen(*text);
	else if (!isalpha((unsigned char)*time->zone))
		*text += strspn(*text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	*time->zone = '\0';
}

static bool take_all(const char *text, bool with_weekday, struct civil_time *time)
{
	*time = (struct civil_time){
		.weekday = with_weekday ? take_name(&text, DAY_1, ABDAY_1, DAYS_PER_WEEK) : -1
	};
	bool has_day = take_day(&text, time);
	if (isdigit((unsigned char)*text) ? !take_time_of_day(&text, time) : !has_day)
		return false;
	/* date(1) has the year after the zone, and git before it. */
	if (time->has_date)
		take_year(&text, time);
	take_zone(&text, time);
	if (time->has_date)
		take_year(&text, time);
	return !*text;
}

int civil_time_parse(const char *text, struct civil_time *ret)
{
	/* In Spanish, "mar" is both Tuesday and March. */
	if (!take_all(text, true, ret) && !take_all(text, false, ret))
		return -EINVAL;
	int year = ret->fields.tm_year + 1900;
	return ret->has_year && (year < FIRST_YEAR || year > LAST_YEAR) ? -ERANGE : 0;
}
