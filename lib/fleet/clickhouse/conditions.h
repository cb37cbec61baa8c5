/* A question's selectors as conditions of a statement. Each one added starts with " AND". */
#pragma once

#include "fleet/clickhouse/query.h"
#include "fleet/clickhouse/statement.h"
#include "profile/range.h"

/* The labels that have a column of their own in the table samples, but for the host. */
extern const struct label_field label_columns[];

/* Why @question cannot be put as conditions, or NULL. */
const char *fleet_question_problem(const struct fleet_question *question);

/* As a DateTime, which has 32 bits. */
uint32_t seconds_of(int64_t time_ns);

/* A first condition, with no " AND": the column start lies in @starts. */
void add_starts(struct statement *statement, struct time_range starts);

/* From " FROM" on: the windows that count and overlap @range. More conditions may follow. */
void add_windows_in(struct statement *statement, struct time_range range);

/* For the tables windows and samples. */
void add_host_condition(struct statement *statement, const selector_strings *hosts);

/* For samples: all of @selector but its range. */
void add_label_conditions(struct statement *statement, const struct selector *selector);

/* For a row's column stack, which was used on or after @first_day of the epoch. */
void add_stack_conditions(struct statement *statement, const struct patterns *patterns,
			  unsigned first_day);

/* Adds an expression: a row's value of the free-form label whose name has @length bytes. */
void add_label_value(struct statement *statement, const char *key, size_t length);
