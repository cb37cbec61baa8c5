/* Quantities as short text. Each comes back by value, so that it can be an argument of printf. */
#pragma once

#include "profile/profile.h"

struct quantity {
	char text[48];
};

/* "10.1 ms", "4.20 s", "5 min", "3 h 12 min", "14 d". */
struct quantity duration_text(uint64_t ns);

/* "512 B", "1.5 MiB". */
struct quantity bytes_text(uint64_t bytes);

/* "1,234,567". */
struct quantity count_text(uint64_t count);

/* "12.3%", for a @share from 0 to 1. Only none is "0%", and only all is "100%". */
struct quantity percent_text(double share);

/* For a rate_of(): "1.250" cores, "300/s". A change has its sign. */
struct quantity rate_text(double rate, enum event_unit unit);
struct quantity change_text(double change, enum event_unit unit);

/* What a rate of time counts: " cores" or " threads". "" where rate_text() has the unit. */
const char *rate_suffix(enum event_unit unit);

/* What JSON calls @unit. */
const char *unit_name(enum event_unit unit);

struct quantity weight_text(uint64_t weight, enum event_unit unit);
