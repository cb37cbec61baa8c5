/*
 * The rows of function_sums: flat sums of the whole fleet, by minute and by hour. ClickHouse adds
 * them up, repeats and all. So each also has a row that counts how often a window was added, and a
 * question takes back or makes up the difference from that window's samples.
 */
#pragma once

#include "analysis/flat_sums.h"

/* What a row's id is of. These values are stored. */
enum row_kind {
	ROW_WINDOW,    /* a batch, whose self_count is how often it was added */
	ROW_FRAME,     /* a FLAT_FUNCTION of one frame */
	ROW_NAMESAKES, /* the stack of any other */
	ROW_STACK,     /* the rest are as in enum flat_kind */
	ROW_HIDDEN,
	ROW_UNSEEN, /* a frame */
	N_ROW_KINDS,
};

#define FUNCTION_SUMS                                                                           \
	"function_sums (event, minutes, start, weight_unit, kind, shown_in, id, window_start, " \
	"shard_key, self_count, self_weight, callees_count, callees_weight) FORMAT Native"

struct function_row {
	uint64_t id;
	uint32_t start_s;
	uint32_t window_start_s;
	uint32_t event; /* a string */
	uint8_t minutes;
	uint8_t unit;
	uint8_t kind;
	uint8_t view;
};

/* Those of one insert. Zeroed, there are none. */
struct function_rows {
	struct string_table events;
	INTERNED(struct function_row) rows;
	ARRAY(struct flat_cost) costs; /* by row */
	uint16_t shard_key;
};

/* A window's flat sums, and the fleet's ids for the frames and the nodes of their profile. */
struct flat_window {
	struct profile *profile;
	struct flat_sums sums;
	const uint64_t *frame_ids, *stack_ids;
	uint64_t batch;
};

/* Not a level, and no waits, whose reports need a label to leave the idle ones out. */
bool has_function_sums(const char *event);

/* Leaves them empty. */
void function_rows_release(struct function_rows *rows);

/* For CLEANUP(flat_window_release). */
void flat_window_release_cleanup(struct flat_window *flat);

/* Sets the profile and the sums of *@ret, which starts zeroed and is released in any case. */
int flatten_window(const struct profile *window, struct flat_window *ret);

/* A window for which one insert has no room is left out, and will be read from its samples. */
int function_rows_add(struct function_rows *rows, const struct flat_window *flat);

/* As FUNCTION_SUMS has them. */
void put_function_rows(struct buffer *out, const struct function_rows *rows);
