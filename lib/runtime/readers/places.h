/*
 * What a reader has said of one process: for each place in its code, the frames and their layout.
 * It only grows, until it is released whole. Zeroed, it is empty.
 */
#pragma once

#include "base/reader.h"
#include "managed/protocol.h"
#include "profile/live_table.h"

struct place_frame {
	uint32_t name, file; /* among the places' own strings */
	uint32_t line;
	uint32_t id; /* in the live table, while the place's memo holds */
};

struct place {
	struct place_key key;
	uint64_t address; /* that was asked about */
	struct answer answer;
	int64_t valid_ns; /* the latest time at which the answer is known to have held, or 0 */
	uint64_t mark;	  /* it holds for any sample that has this, unless it is 0 */
	int64_t since_ns; /* when it was first read */
	uint64_t epoch,
		earlier_epoch; /* at its last reading, and at one before that gave the same */
	uint64_t memo;
	uint32_t first_frame;
	bool is_asked;
	bool has_changed;   /* its answer was another at an earlier reading */
	uint8_t n_readings; /* it stops at its most */
};

struct places {
	ARRAY(struct place) all;
	uint32_t *slots; /* an index plus 1, or 0 */
	size_t n_slots;
	uint64_t seed; /* the process chooses its addresses, and must not be able to make them
			  collide */
	ARRAY(struct place_frame) frames;
	struct string_table strings;
};

void places_release(struct places *places);
size_t places_bytes(const struct places *places);

/* Both are borrowed until the next is added, and may be NULL. A new one has no answer. */
struct place *places_find(const struct places *places, const struct place_key *key,
			  uint64_t address);
struct place *places_add(struct places *places, const struct place_key *key, uint64_t address);

/* Takes the next answer of @reply, which was read after @asked_ns. False if it makes no sense. */
bool places_learn(struct places *places, struct place *place, struct reader *reply,
		  int64_t asked_ns, uint64_t epoch);

/* Writes the ids of its frames, innermost first. A stub's file is @runtime_file. Returns how many.
 */
int places_name(struct places *places, struct place *place, struct live_table *live,
		const char *runtime_file, uint32_t *ret_ids);
