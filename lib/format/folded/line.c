#include "format/folded/line.h"

#include <ctype.h>
#include <string.h>

enum {
	MAX_EXPONENT = 9999,
};

struct text_span trim_blanks(struct text_span text)
{
	while (text.start < text.end && isblank((uint8_t)*text.start))
		text.start++;
	while (text.start < text.end && isblank((uint8_t)text.end[-1]))
		text.end--;
	return text;
}

static bool take_one_of(struct text_span *text, const char *wanted)
{
	bool is_there = text->start < text->end && *text->start && strchr(wanted, *text->start);
	text->start += is_there;
	return is_there;
}

struct text_span take_trimmed_line(struct text_span *rest)
{
	return trim_blanks(take_line(rest));
}

/* Digits beyond those that fit only tell the size. */
static bool take_digits(struct text_span *text, bool is_fraction, struct decimal *number)
{
	const char *start = text->start;
	for (; text->start < text->end && isdigit((uint8_t)*text->start); text->start++) {
		if (number->digits > UINT64_MAX / 10 - 1) {
			number->exponent += !is_fraction;
			continue;
		}
		number->digits = 10 * number->digits + (*text->start - '0');
		number->exponent -= is_fraction;
	}
	return text->start > start;
}

static bool parse_decimal(struct text_span text, struct decimal *ret)
{
	struct decimal number = { 0 }, power = { 0 };
	bool has_digits = take_digits(&text, false, &number);
	if (take_one_of(&text, "."))
		has_digits |= take_digits(&text, true, &number);
	if (take_one_of(&text, "eE")) {
		int sign = take_one_of(&text, "+-") && text.start[-1] == '-' ? -1 : 1;
		has_digits &= take_digits(&text, false, &power);
		number.exponent += sign * (int)MIN(power.digits, MAX_EXPONENT);
	}
	if (!number.digits)
		number.exponent = 0;
	for (; number.exponent < 0 && number.digits % 10 == 0; number.exponent++)
		number.digits /= 10;
	*ret = number;
	return has_digits && text.start == text.end;
}

bool take_last_number(struct text_span *line, struct decimal *ret)
{
	const char *word = line->end;
	while (word > line->start && !isblank((uint8_t)word[-1]))
		word--;
	if (word == line->start || !parse_decimal((struct text_span){ word, line->end }, ret))
		return false;
	*line = trim_blanks((struct text_span){ line->start, word });
	return true;
}

uint64_t decimal_scale(struct decimal number, int n_decimals)
{
	uint64_t value = number.digits;
	int exponent = number.exponent + n_decimals;
	for (; value && exponent > 0; exponent--)
		if (__builtin_mul_overflow(value, 10, &value))
			return UINT64_MAX;
	for (; value && exponent < 0; exponent++)
		value = value / 10 + (exponent == -1 && value % 10 >= 5);
	return value;
}
