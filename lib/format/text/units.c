#include "format/text/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "analysis/summary.h"

static PRINTF(1) struct quantity quantity(const char *format, ...)
{
	struct quantity result;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static struct quantity three_digits(double value, const char *unit)
{
	int decimals = value < 9.995 ? 2 : value < 99.95;
	return quantity("%.*f %s", value == floor(value) ? 0 : decimals, value, unit);
}

static struct quantity two_units(double n_minor, uint64_t per_major, const char *major,
				 const char *minor)
{
	uint64_t n = llround(n_minor);
	if (n % per_major == 0)
		return quantity("%" PRIu64 " %s", n / per_major, major);
	return quantity("%" PRIu64 " %s %" PRIu64 " %s", n / per_major, major, n % per_major,
			minor);
}

struct quantity duration_text(uint64_t ns)
{
	if (ns == 0)
		return quantity("0 s");
	if (ns < NS_PER_MS)
		return three_digits((double)ns / NS_PER_US, "µs");
	if (ns < NS_PER_S)
		return three_digits((double)ns / NS_PER_MS, "ms");
	if (ns < NS_PER_MINUTE)
		return three_digits((double)ns / NS_PER_S, "s");
	if (ns < NS_PER_HOUR - NS_PER_S)
		return two_units((double)ns / NS_PER_S, 60, "min", "s");
	if (ns < NS_PER_DAY - NS_PER_MINUTE)
		return two_units((double)ns / NS_PER_MINUTE, 60, "h", "min");
	return two_units((double)ns / NS_PER_HOUR, 24, "d", "h");
}

struct quantity bytes_text(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t unit = 0;
	double value = (double)bytes;
	for (; value >= KIB; unit++)
		value /= KIB;
	return three_digits(value, units[unit]);
}

struct quantity count_text(uint64_t count)
{
	struct quantity digits = quantity("%" PRIu64, count), result = { 0 };
	size_t n = strlen(digits.text);
	for (size_t i = 0, length = 0; i < n; i++) {
		if (i > 0 && (n - i) % 3 == 0)
			result.text[length++] = ',';
		result.text[length++] = digits.text[i];
	}
	return result;
}

struct quantity percent_text(double share)
{
	if (share == 0 || share == 1)
		return quantity("%.0f%%", 100 * share);
	if (share < 0.0005)
		return quantity("<0.1%%");
	return quantity("%.1f%%", share < 1 ? MIN(100 * share, 99.9) : 100 * share);
}

struct quantity rate_text(double rate, enum event_unit unit)
{
	if (unit == UNIT_HELD_BYTES)
		return bytes_text(llround(rate));
	if (unit == UNIT_BYTES)
		return quantity("%s/s", bytes_text(llround(rate)).text);
	if (unit == UNIT_COUNT)
		return quantity("%.*f/s", rate < 100 ? 2 : 0, rate);
	return rate > 0 && rate < 0.0005 ? quantity("<0.001") : quantity("%.3f", rate);
}

struct quantity change_text(double change, enum event_unit unit)
{
	if (unit_is_time(unit))
		return quantity("%+.3f", change);
	return quantity("%c%s", change < 0 ? '-' : '+', rate_text(fabs(change), unit).text);
}

const char *rate_suffix(enum event_unit unit)
{
	if (!unit_is_time(unit))
		return "";
	return unit == UNIT_CPU_NS ? " cores" : " threads";
}

struct quantity weight_text(uint64_t weight, enum event_unit unit)
{
	if (unit == UNIT_COUNT)
		return count_text(weight);
	return unit_is_time(unit) ? duration_text(weight) : bytes_text(weight);
}

const char *unit_name(enum event_unit unit)
{
	static const char *const names[N_EVENT_UNITS] = { "cpu-ns", "wait-ns", "count", "bytes",
							  "held-bytes" };
	return names[unit];
}
