/* Steps from a frame that no table covers. What they lead to stands only if a root follows. */
#pragma once

#include "unwind/walk.h"

enum evidence {
	EVIDENCE_CODE,		/* the instructions said so, and a tail call may have led here */
	EVIDENCE_TOP_OF_STACK,	/* it may be an old return address, left in a local variable */
	EVIDENCE_FRAME_POINTER, /* it may be the caller's caller, if this function made no frame */
};

/* Takes the word at @slot for a return address. False if it is plainly no address of code. */
bool guess_read_caller(const struct walk *walk, uint64_t slot, struct frame_state *ret);

/* Looks up @caller, and tells what precedes its address. */
enum call_kind guess_call_before(struct walk *walk, const struct frame_state *caller,
				 struct site *ret_site);

/* Whether @rule leads to a credible caller, which is in a file unless *@ret_is_compiled. */
bool guess_caller(struct walk *walk, const struct rule *rule, enum evidence evidence,
		  struct frame_state *ret, bool *ret_is_compiled);

/* Steps by @rule if it does. */
bool guess_by_rule(struct walk *walk, const struct rule *rule, enum evidence evidence);

/* Only where a call pushes its return address. */
bool guess_by_top_of_stack(struct walk *walk);

/* From a RULE_LANDING, to the caller that it had before. */
bool guess_thrower(struct walk *walk, const struct rule *rule);

/* From a file's code. @inferred may be NULL. Returns STEP_NONE if no caller is credible. */
enum unwind_step guess_in_file(struct walk *walk, const struct rule *inferred);

/* The same from code that is in no file. */
enum unwind_step guess_in_compiled(struct walk *walk);
