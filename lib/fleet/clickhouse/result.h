/*
 * Builds the answer to a question from ClickHouse's rows, which it does not trust. Errors are
 * -ENOMEM, -E2BIG, and -EBADMSG for rows that make no sense. query.c has the columns of each.
 */
#pragma once

#include "fleet/clickhouse/query.h"
#include "profile/import.h"
#include "profile/range.h"

/* Ids of ClickHouse's that are needed, and what each has become in the profile, or 0. */
struct id_table {
	INTERNED(uint64_t) ids;
	id_map local;
};

struct result_sum {
	struct time_range range; /* what it is spread over */
	uint64_t count;
	uint64_t weight;
	uint32_t stack; /* in the id tables, plus 1; 0 for none */
	uint32_t leaf;	/* only without a stack */
	uint32_t labels;
	uint16_t event;
};

struct result {
	const struct fleet_question *question;
	struct profile *profile;  /* the tables and spans so far */
	struct time_range extent; /* of the windows */
	ARRAY(struct result_sum) sums;
	struct id_table stacks, frames;
};

/* For CLEANUP(result_release). */
void result_release_cleanup(struct result *result);

/* The place of @id in @table, plus 1. The id 0 has the place 0. */
int place_of(struct id_table *table, uint64_t id);

/* Whether the sums come with the label @key. */
bool question_keeps(const struct fleet_question *question, const char *key);

/* Whether @key is none of label_columns, and not the host. */
bool is_free_form(const char *key);

/* In this order. *@result starts zeroed, but for its question. */
int result_read_windows(struct result *result, struct reader rows);
int result_read_sums(struct result *result, struct reader rows);
int result_note_frames(struct result *result, struct reader stack_rows);
int result_read_frames(struct result *result, struct reader rows);
int result_read_stacks(struct result *result, struct reader stack_rows);
int result_finish(struct result *result, struct profile **ret);
