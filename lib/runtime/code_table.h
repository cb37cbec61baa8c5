/*
 * The interpreted code that samples have defined, by process and id. When it is full, what has not
 * been asked for lately goes, and the BPF program is told to define it again.
 */
#pragma once

#include "abi/runtime_record.h"
#include "base/hash.h"
#include "base/reader.h"

struct code_key {
	uint64_t id;
	uint64_t pid; /* so that no process can define, or read, another's */
};

enum {
	N_CODE_TEXTS = 3,
	MAX_CONSTANT_SIZE = 256, /* with its NUL */
};

struct code {
	struct code_key key;
	const char *name, *file, *scope; /* UTF-8, but for bytes that were not */
	union constant_text
		constants[N_CODE_TEXTS]; /* or 0; for those three, which are then empty */
	struct reader lines;
	uint32_t first_line;
	uint32_t flags; /* the runtime's own */
	uint32_t bytes;
	bool is_used;
	UT_hash_handle hh;
	char storage[];
};

/* Zeroed but for the first two fields, it is empty. */
struct code_table {
	__u64 *known; /* the BPF program's N_KNOWN_CODES ids */
	uint64_t max_bytes;
	uint64_t bytes;
	struct code *codes; /* the oldest first */
};

void code_table_release(struct code_table *table);

/* Takes in a sample's definitions. One that makes no sense ends them. */
void code_table_learn(struct code_table *table, uint32_t pid, struct reader definitions);

/* Borrowed until the table next learns. With NULL, the next sample that has it defines it. */
const struct code *code_table_find(struct code_table *table, uint32_t pid, uint64_t id);

/* Gives @code, which is a copy, its texts from its binary's @constants. False if any is not there.
 */
bool code_add_constants(struct code *code, struct reader constants,
			char storage[N_CODE_TEXTS][MAX_CONSTANT_SIZE]);
