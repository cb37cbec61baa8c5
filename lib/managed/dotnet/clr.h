/* What the files of .NET's decoder share. */
#pragma once

#include "managed/decoder.h"
#include "managed/dotnet/assembly.h"
#include "managed/dotnet/layout.h"

enum {
	N_KEPT_ASSEMBLIES = 64
};

struct clr {
	struct memory *memory;
	struct clr_layout layout; /* once it has a release */
	uint64_t range_map;
	struct kept_assembly {
		uint64_t module; /* one that cannot be unloaded */
		struct assembly assembly;
	} kept[N_KEPT_ASSEMBLIES];
	char scratch[MAX_DESCRIPTOR_BYTES];
};

/* A method's body, or one of its handlers of exceptions. */
struct clr_function {
	uint64_t start, end;
	uint64_t unwind_info;
};

struct clr_code {
	enum {
		CLR_UNCLAIMED, /* some of the runtime's stubs are in none of its ranges */
		CLR_STUBS,     /* a range that has nothing else */
		CLR_BETWEEN_FUNCTIONS,
		CLR_BODY,
		CLR_HANDLER,
	} kind;
	bool may_be_freed;
	bool is_constant; /* its instructions and unwind codes are in a file that stays loaded */
	struct clr_function function;
	uint64_t method; /* its MethodDesc, or 0 */
};

struct clr_code clr_find_code(const struct clr *clr, uint64_t address);

/* Adds the frame, and sets the kind of one that is only a stub. */
bool clr_name_method(struct clr *clr, const struct clr_code *code, struct finding *ret);

/* Whether clr_describe_frame() knows this machine's. If not, no process is read. */
extern const bool clr_knows_frames;

/*
 * Sets the frame's layout at @address, and for a leaf how far that holds. False if no instruction
 * begins there, or if @is_return and it follows no call. Each machine has its own.
 */
bool clr_describe_frame(struct memory *memory, const struct clr_function *function,
			uint64_t address, bool is_return, struct finding *ret);
