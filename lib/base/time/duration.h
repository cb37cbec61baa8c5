/* Durations as people type them for systemd, and the pieces that dates share with them. */
#pragma once

#include <stdint.h>

#define DIGITS "0123456789"

/* "90" (seconds), "1.5s", "250ms", "5 min", "1h30m". Never negative. Errors: -EINVAL, -ERANGE. */
int parse_duration(const char *text, int64_t *ret_ns);

/* Takes ".25", if it is there, and gives it in billionths. */
int64_t take_fraction(const char **text);

const char *skip_spaces(const char *text);
