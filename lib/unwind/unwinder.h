/*
 * Turns a snapshot into frames. It asks its caller what is mapped where, and reads nothing but the
 * instructions of code that has no table. Not thread-safe.
 */
#pragma once

#include "unwind/table.h"

enum {
	MAX_FRAMES = 8192
};

enum unwind_mode {
	UNWIND_FAST,	/* cached rules */
	UNWIND_LIBDWFL, /* the tracker's walk alone */
	UNWIND_VERIFY,	/* cached rules, compared with the tracker's walk */
	N_UNWIND_MODES,
};

enum region_status {
	REGION_FOUND,
	REGION_ANONYMOUS, /* only the range and the owner are set, here and for the next */
	REGION_NO_FILE,
	REGION_UNMAPPED,
	REGION_UNKNOWN, /* not all of the process's code is known, and some may be here */
	REGION_PENDING, /* ask again later */
};

struct code_map {
	enum region_status (*find)(void *context, uint64_t runtime_address,
				   struct code_region *ret);
	void *context;
	struct guide *guide; /* or NULL */
};

struct unwound_frame {
	uint64_t address; /* inside the instruction, less its region's bias */
	uint64_t sp;
	void *owner;   /* its region's, or NULL */
	uint64_t key;  /* for unwinder_set_note(); 0 if its rule is not cached */
	uint64_t note; /* what was last set for the key, or 0 */
	enum unwind_step step;
	bool has_table;
	bool is_pattern; /* code that PCRE2 has compiled */

	/* A guide's. */
	bool is_unread;	  /* it is the runtime's, and should have had a place */
	bool is_callee;	  /* of its place's functions, which otherwise stand for it */
	bool is_left_out; /* nothing was called there */
	uint32_t place;	  /* or 0 */
};

/* As in a struct frame_state. */
struct frame_head {
	uint64_t pc, sp;
	bool is_return;
};

enum guided_step {
	GUIDED_TO_CALLER,
	GUIDED_BY_GUESS, /* the walk is to do what it would with no guide */
	GUIDED_FAILED,	 /* with the reason in the stack's reader */
};

/* A runtime's knowledge of one process's code. It is the first member of its maker's own record. */
struct guide {
	/* From @frame, which has no CFI. It is in a file if @unwound has an owner. */
	enum guided_step (*step)(struct guide *guide, struct frame_state *frame,
				 struct stack_reader *stack, struct unwound_frame *unwound);
	/*
	 * After any step that no table gave. Returns whether @left was surely a frame, which bears
	 * out the guesses that led to it. If this is NULL, each of the guide's own steps does that.
	 */
	bool (*see_step)(struct guide *guide, const struct frame_head *left, uint64_t caller_sp,
			 struct unwound_frame *unwound);
};

enum unwind_comparison {
	COMPARISON_NONE,
	COMPARISON_AGREED,
	COMPARISON_DISAGREED,
};

struct unwind_result {
	const struct unwound_frame *frames; /* leaf first; borrowed until the next walk */
	size_t n_frames;
	enum unwind_stop stop;
	enum unwind_comparison comparison;
	uint64_t stack_bytes_used;
	uint64_t missed_address; /* that a cut walk wanted from a stack, or 0 */
	bool wants_more_stack;
};

struct unwinder;

/* *@busy_tag holds a table's tag while elfutils reads that table, to name the cause of a crash. */
struct unwinder *unwinder_new(volatile uint64_t *busy_tag);
void unwinder_free(struct unwinder *unwinder);
DEFINE_CLEANUP(struct unwinder *, unwinder_free)

/* Gives @table its serial number, which it would otherwise get in its first walk. */
void unwinder_number(struct unwinder *unwinder, struct unwind_table *table);

/* Must be called before a table is freed. */
void unwinder_forget(struct unwinder *unwinder, const struct unwind_table *table);

/* -EAGAIN if a region is pending. */
int unwind(struct unwinder *unwinder, enum unwind_mode mode, const struct snapshot *snapshot,
	   const struct code_map *code, struct unwind_result *ret);

/* Keeps @note beside the frame's cached rule, so that naming the frame needs no second lookup. */
void unwinder_set_note(struct unwinder *unwinder, const struct unwound_frame *frame, uint64_t note);

uint64_t unwinder_rule_misses(const struct unwinder *unwinder);

const char *unwind_mode_name(enum unwind_mode mode);
const char *unwind_stop_name(enum unwind_stop stop);

/* The version of elfutils, and whether its own process tracker is linked. */
const char *unwind_elfutils_version(void);
bool unwind_has_real_tracker(void);
