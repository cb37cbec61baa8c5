/* As result.h, for the rows that function_query.c asks for. */
#pragma once

#include "fleet/clickhouse/result.h"

/* A window that is in the sums more or less often than it should be. */
struct correction {
	uint64_t batch;
	uint64_t excess; /* it wraps */
	uint32_t start_s;
};

struct function_sum {
	struct flat_cost cost;
	uint32_t place; /* in an id table, plus 1; 0 for none */
	uint8_t kind;	/* enum row_kind */
};

struct function_result {
	struct result named; /* only its profile and its id tables are used */
	ARRAY(struct function_sum) sums;
	ARRAY(struct correction) corrections;
	enum event_unit unit;
};

/* For CLEANUP(function_result_release). */
void function_result_release_cleanup(struct function_result *result);

/* In this order, with the names read before the last. *@result starts zeroed. */
int function_result_init(struct function_result *result, const struct fleet_question *question);
int function_result_read_sums(struct function_result *result, struct reader rows);
int function_result_read_stacks(struct function_result *result, struct reader rows, uint64_t times);

/*
 * @windows has read only those, and is left as it was after -ERANGE. That means that the rows do
 * not add up to an answer, as when a stack has expired.
 */
int function_result_finish(struct function_result *result, struct result *windows,
			   struct fleet_answer *ret);
