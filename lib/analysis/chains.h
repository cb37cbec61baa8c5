/*
 * Chains: functions that call one another and have the same samples, as _start, __libc_start_main
 * and main do. Ranked by total they say one thing many times, so the innermost stands for them all.
 */
#pragma once

#include "analysis/ranking.h"

/* In each, @all is as rank_functions() left it, and so not sorted. */

/* Those of @all that end a chain, or are in none. *@ret starts zeroed, and is released in any case.
 */
int find_chain_ends(const ranking *all, ranking *ret);

/* How many functions of its chain lie outside @rank. */
size_t count_chain_callers(const ranking *all, const struct rank *rank);

/* The next function outwards in the chain of @rank, or NULL. Recursion can make a chain a ring. */
const struct rank *chain_caller(const ranking *all, const struct rank *rank);
