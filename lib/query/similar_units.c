#include "query/similar_units.h"

#include <ctype.h>
#include <limits.h>

#include "base/array.h"

enum {
	MIN_PART_LENGTH = 3, /* a shorter one is in every other name */
	LETTERS_PER_SLIP = 4,
	MAX_SLIPS = 2,
};

/* How a unit differs from what was wanted, from the least. */
enum distance {
	DISTANCE_INSTANCE, /* or only its type, or the case */
	DISTANCE_PART,	   /* one name holds the other */
	DISTANCE_SLIPS,	   /* plus their number */
	DISTANCE_FAR = INT_MAX,
};

/* In lower case, and with no type, instance or wildcard: "postgresql" of
 * postgresql@15-main.service. */
static void find_stem(const char *unit, char stem[CGROUP_LABEL_SIZE])
{
	size_t length = 0;
	for (; *unit && *unit != '@' && length < CGROUP_LABEL_SIZE - 1; unit++) {
		if (strcmp(unit, ".service") == 0 || strcmp(unit, ".scope") == 0)
			break;
		if (*unit != '*')
			stem[length++] = (char)tolower((unsigned char)*unit);
	}
	stem[length] = '\0';
}

/* Whether @n_slips letters that are wrong, missing, extra or swapped can turn @a into @b. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_SLIPS deep
static bool is_within(const char *a, const char *b, unsigned n_slips)
{
	for (; *a && *a == *b; a++)
		b++;
	if (!*a || !*b)
		return strlen(a) + strlen(b) <= n_slips;
	if (n_slips == 0)
		return false;
	return is_within(a + 1, b + 1, n_slips - 1) || is_within(a + 1, b, n_slips - 1) ||
	       is_within(a, b + 1, n_slips - 1) ||
	       (a[0] == b[1] && a[1] == b[0] && is_within(a + 2, b + 2, n_slips - 1));
}

static bool holds(const char *whole, const char *part)
{
	return strlen(part) >= MIN_PART_LENGTH && strcasestr(whole, part);
}

static unsigned measure(const char *wanted, const char *unit)
{
	char a[CGROUP_LABEL_SIZE], b[CGROUP_LABEL_SIZE];
	find_stem(wanted, a);
	find_stem(unit, b);
	if (!*a || !*b)
		return DISTANCE_FAR;
	if (strcmp(a, b) == 0)
		return DISTANCE_INSTANCE;
	if (holds(b, a) || holds(a, b) || holds(strchr(unit, '@') ?: "", a))
		return DISTANCE_PART;
	for (unsigned n = 1; n <= MAX_SLIPS && n <= (strlen(a) + 1) / LETTERS_PER_SLIP; n++)
		if (is_within(a, b, n))
			return DISTANCE_SLIPS + n;
	return DISTANCE_FAR;
}

void similar_units_offer(struct similar_units *similar, const char *unit)
{
	struct similar_unit offered = { .distance = measure(similar->wanted, unit) };
	if (offered.distance == DISTANCE_FAR)
		return;
	snprintf(offered.name, sizeof(offered.name), "%s", unit);
	size_t place = 0;
	for (; place < similar->n; place++) {
		const struct similar_unit *kept = &similar->items[place];
		int order = COMPARE(offered.distance, kept->distance)
				    ?: strcmp(offered.name, kept->name);
		if (order == 0)
			return;
		if (order < 0)
			break;
	}
	if (place == MAX_SIMILAR_UNITS)
		return;
	similar->n = MIN(similar->n + 1, MAX_SIMILAR_UNITS);
	memmove(similar->items + place + 1, similar->items + place,
		(similar->n - place - 1) * sizeof(offered));
	similar->items[place] = offered;
}

struct suggestion similar_units_suggest(const struct similar_units *similar)
{
	struct suggestion ret = { "" };
	for (size_t i = 0, length = 0; i < similar->n; i++) {
		bool is_last = i == similar->n - 1;
		length += snprintf(ret.text + length, sizeof(ret.text) - length, "%s%s%s",
				   i == 0    ? "did you mean "
				   : is_last ? " or "
					     : ", ",
				   similar->items[i].name, is_last ? "?" : "");
	}
	return ret;
}
