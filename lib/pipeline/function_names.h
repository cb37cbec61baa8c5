/*
 * The names of the native functions met lately. It spares each further address in a function the
 * search and the demangling, and each further live table too.
 */
#pragma once

#include "binary/files.h"
#include "profile/live_table.h"

enum {
	N_CACHED_FUNCTIONS = 16384,
	N_CACHED_FILES = 256,
	FUNCTION_TEXT_BYTES = 1 * MIB,
};

struct cached_function {
	uint64_t key;	     /* of its table and its start; 0 in a free entry */
	uint64_t start, end; /* the addresses that have this name */
	uint64_t name;	     /* a memo, which vouches for the other ids too */
	uint32_t file, source;
	uint32_t flags;
	uint32_t text; /* where its name is, and then its source, each with a NUL */
};

/* Zeroed, it is empty. It is emptied when its text is full. */
struct function_names {
	struct cached_function functions[N_CACHED_FUNCTIONS];
	struct {
		uint64_t table_serial, memo;
	} files[N_CACHED_FILES];
	size_t n_text_bytes;
	char text[FUNCTION_TEXT_BYTES];
};

/* The binary's table has its serial number. With @heeds_runtimes, an interpreter's functions get
 * their flags. */
struct function_query {
	const struct binary *binary;
	bool heeds_runtimes;
};

/* Each sets the name, the file, the source and the flags of @frame, by its address. */
int function_names_get(struct function_names *names, struct live_table *live,
		       struct function_query query, struct profile_frame *frame);
int function_name_afresh(struct profile *profile, struct function_query query,
			 struct profile_frame *frame);

/* For code that has no name, or no table. */
void function_name_by_offset(const char *path, uint64_t offset, char *ret, size_t size);
