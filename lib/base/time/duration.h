/* Durations as people type them for systemd, and the pieces that dates share with them. */
#pragma once

#include <stdint.h>

#define DIGITS "0123456789"

/* "90" (seconds), "1.5s", "250ms", "5 min", "1h30m". Never negative. Errors: -EINVAL, -ERANGE. */
int parse_duration(const char *text, int64_t *ret_ns);

/* Takes a @point and the digits after it, if both are there, and gives those in billionths. */
int64_t take_fraction(const char **text, char point);

const char *skip_spaces(const char *text);
