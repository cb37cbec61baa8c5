/* What instructions do to the registers, in terms of what these held where a path began. */
#pragma once

#include "unwind/arch/arm64.h"

enum arm64_form {
	FORM_UNKNOWN,
	FORM_NUMBER, /* @offset */
	FORM_SUM,    /* of @base and @offset */
	FORM_WORD,   /* that lay at that sum */
};

struct arm64_value {
	uint8_t form; /* enum arm64_form */
	uint8_t base;
	int32_t offset;
};

enum {
	MAX_PATH_STORES = 8
};

struct arm64_path {
	uint64_t address;
	struct arm64_value registers[ARM64_SP + 1];
	/* Only of the registers that a rule recovers. */
	struct arm64_store {
		struct arm64_value place, value;
	} stores[MAX_PATH_STORES];
	uint8_t n_stores;
	bool has_branched, has_called;
	bool is_lost; /* it has run on from a call that never returns, into another function */
};

static inline bool arm64_is_unchanged(const struct arm64_path *path, unsigned number)
{
	struct arm64_value value = path->registers[number];
	return value.form == FORM_SUM && value.base == number && !value.offset;
}

void arm64_path_begin(struct arm64_path *path, uint64_t address);

/* Forgets what a callee may change. */
void arm64_path_call(struct arm64_path *path);

/* For an instruction that does not jump. It leaves the path's address alone. */
void arm64_path_execute(struct arm64_path *path, uint32_t instruction);
