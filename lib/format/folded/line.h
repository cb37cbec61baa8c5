/* The lines of a file of folded stacks, however an editor or another tool has saved them. */
#pragma once

#include "base/lines.h"

/* @digits times ten to the @exponent. @digits ends in no 0 while @exponent is negative. */
struct decimal {
	uint64_t digits;
	int exponent;
};

struct text_span trim_blanks(struct text_span text);

/* take_line(), less the spaces around it. */
struct text_span take_trimmed_line(struct text_span *rest);

/* Takes the last word off *@line, if it is a number such as 12, 0.25 or 1e+06 and follows a space.
 */
bool take_last_number(struct text_span *line, struct decimal *ret);

/* Rounds @number times ten to the @n_decimals, up to UINT64_MAX. */
uint64_t decimal_scale(struct decimal number, int n_decimals);
