/* Pyroscope's push API: each part of a series is a pprof profile. */
#pragma once

#include "fleet/batch.h"

extern const struct series_protocol pyroscope_protocol;

/* Whether a label may be called @key. */
bool pyroscope_allows_key(struct sized_string key);
