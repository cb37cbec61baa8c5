/* Tests a word of the stack that may be a return address, by following the tables from it. */
#pragma once

#include "unwind/arch/x86.h"
#include "unwind/guess.h"

enum {
	MAX_FRAME_BYTES = 4 * KIB,
	SMALL_FRAME_BYTES = 128,
	MAX_SAVED_WORDS = 8, /* that a prologue pushes */
};

enum verdict {
	CHAIN_BREAKS, /* so its first word is an old one */
	CHAIN_HOLDS,
	CHAIN_NEEDS_REGISTER,
	CHAIN_UNKNOWN,
};

/* What following the tables from a supposed return address shows. */
struct chain {
	enum verdict verdict;
	uint64_t wrong_call_slot; /* the call there is of another function than the one below it */
	uint64_t rival_slot;	  /* the next call that may have been of the compiled code */
	size_t frames_after_rival;
	bool uses_given_fp;
};

/* After guess_call_before(): whether there may be a call that it could not see. */
static inline bool site_is_unverifiable(const struct site *site)
{
	return site->entry ? site->entry->rule.call == CALL_UNEXAMINED
			   : site->status != REGION_UNMAPPED;
}

/* Hand-written code may have moved its return address from where the call put it. */
static inline bool rule_is_ordinary(const struct rule *rule)
{
	return rule->kind == RULE_OFFSET && rule->return_slot == 1;
}

/*
 * Old frames lie only within the compiled code's own, so calls are held to account up to @end. With
 * 0, none is.
 */
struct chain chain_follow(struct walk *walk, struct frame_state frame, uint64_t end);

/* The caller's frame pointer is still in its register, or among what the callee pushed first. */
struct chain chain_follow_with_fp(struct walk *walk, struct frame_state *caller, uint64_t end);

/* Whether the call before @caller, which is in @region, may lead to the function at @callee. */
bool chain_may_have_called(const struct frame_state *caller, const struct code_region *region,
			   uint64_t callee);
