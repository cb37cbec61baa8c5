/* A ranking of the whole fleet's functions, from function_sums: see function_rows.h. */
#pragma once

#include "fleet/clickhouse/exchange.h"

/*
 * For an @exchange that has read its windows, and found some. Returns 1 if it has set the profile
 * and the rest of *@ret, and 0 if only the stacks can answer.
 */
int ask_for_functions(struct exchange *exchange, struct fleet_answer *ret);
