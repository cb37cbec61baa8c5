/*
 * Finds the function that has entered an interpreter's compiled code, or a compiled pattern. Such
 * code may leave x29 at that function's frame record, and a step by the record would pass over it.
 */
#include "unwind/arch/arm64.h"
#include "unwind/guess.h"

enum {
	MAX_CALLED_BYTES = 4 * KIB, /* of the frame of code that has been called */
	MAX_SHARING_BYTES =
		1 * KIB, /* below a shared frame; the exit from a trace saves all there */
	MAX_PROLOGUE_BYTES = 1 * KIB,
};

/* Makes @host, which is at @site, a frame whose record is at @fp. */
static bool place_at_record(struct walk *walk, struct frame_state *host, const struct site *site,
			    uint64_t fp)
{
	frame_set_value(host, ARM64_FP, fp);
	if (!site->entry || site->entry->rule.base_register != ARM64_FP)
		return site->entry && arm64_sp_by_record(walk, host, site, &host->sp);
	uint64_t function, offset;
	if (!unwind_table_function(site->region->table, host->pc - 1 - site->region->bias,
				   &function) ||
	    !arm64_find_fp_offset(site->region, function, &offset) || fp < host->sp + offset)
		return false;
	host->sp = fp - offset;
	return true;
}

/*
 * Steps to @caller if it is a matcher with its record at @fp, or with @may_be_host the function of
 * an interpreter that calls its compiled code.
 */
static bool try_caller(struct walk *walk, struct frame_state *caller, uint64_t fp, bool may_be_host)
{
	struct site site = walk_locate(walk, caller);
	if (!site.entry)
		return false;
	const struct unwind_table *table = site.region->table;
	uint64_t host = may_be_host && table->jit_host.entry == JIT_JUMPED_TO
				? table->jit_host.function
				: 0;
	uint64_t address = caller->pc - site.region->bias, function, target;
	if ((!host && !table->pcre2_matcher) ||
	    !unwind_table_function(table, address - 1, &function) ||
	    (function != host && function != table->pcre2_matcher) ||
	    guess_call_before(walk, caller, &site) != CALL_TO_ANY ||
	    !arm64_follows_call(site.region, address, &target) || target ||
	    !place_at_record(walk, caller, &site, fp))
		return false;
	walk->frame = *caller;
	walk->frames[walk->n_frames - 1].is_pattern = function != host;
	return true;
}

/* The code saves a record of its own, though it may not point x29 at that. */
static bool search_for_caller(struct walk *walk, uint64_t fp)
{
	const struct snapshot *snapshot = walk->snapshot;
	struct stack_reader stack = { .snapshot = snapshot };
	struct frame_state caller;
	uint64_t value;
	if (frame_register(&walk->frame, &stack, ARM64_LR, &value)) {
		frame_set_caller(&caller, value & ~snapshot->signature_mask, walk->frame.sp);
		if (try_caller(walk, &caller, fp, true))
			return true;
	}
	uint64_t end = MIN(fp, walk->frame.sp + MAX_CALLED_BYTES);
	for (uint64_t slot = walk->frame.sp; slot < end; slot += 2ULL * ARM64_WORD)
		if (stack_peek(snapshot, slot, &value) && value == fp &&
		    guess_read_caller(walk, slot + ARM64_WORD, &caller) &&
		    try_caller(walk, &caller, fp, true))
			return true;
	/* PCRE2's later releases do. A record that leads to a host may be another call's of that.
	 */
	return stack_peek(snapshot, fp, &value) &&
	       guess_read_caller(walk, fp + ARM64_WORD, &caller) &&
	       try_caller(walk, &caller, value, false);
}

static uint64_t find_first_dispatch(const struct code_region *region, uint64_t function)
{
	struct arm64_code code = { .region = region };
	uint64_t start;
	for (uint64_t at = function; at - function < MAX_PROLOGUE_BYTES;
	     at += ARM64_INSTRUCTION_BYTES)
		if (arm64_is_indirect_jump(arm64_fetch(&code, at)))
			return unwind_table_function(region->table, at, &start) && start == function
				       ? at
				       : 0;
	return 0;
}

/* Whether the record at @fp returns to a file whose interpreter jumps to its compiled code. */
static bool read_hosts_caller(struct walk *walk, uint64_t fp, struct frame_state *ret,
			      struct site *ret_site)
{
	if (!guess_read_caller(walk, fp + ARM64_WORD, ret))
		return false;
	*ret_site = walk_locate(walk, ret);
	struct jit_host *host = ret_site->entry ? &ret_site->region->table->jit_host : NULL;
	if (!host || host->entry != JIT_JUMPED_TO)
		return false;
	if (!host->jump)
		host->jump = find_first_dispatch(ret_site->region, host->function);
	return host->jump;
}

/* The record at @fp is the host's if the host's frame would end just where @caller's begins. */
static bool step_to_shared_frame(struct walk *walk, uint64_t fp, struct frame_state *caller,
				 struct site site)
{
	uint64_t caller_fp, jump = site.region->table->jit_host.jump + site.region->bias;
	if (guess_call_before(walk, caller, &site) == CALL_NONE ||
	    !stack_peek(walk->snapshot, fp, &caller_fp) ||
	    !place_at_record(walk, caller, &site, caller_fp))
		return false;
	struct frame_state shared;
	frame_set_caller(&shared, jump, walk->frame.sp);
	shared.is_return = false;
	site = walk_locate(walk, &shared);
	if (!place_at_record(walk, &shared, &site, fp) ||
	    shared.sp - walk->frame.sp > MAX_SHARING_BYTES)
		return false;
	const struct rule *rule = &site.entry->rule;
	if ((rule->base_register == ARM64_FP ? fp : shared.sp) + rule->offset != caller->sp)
		return false;
	walk->frame = shared;
	return true;
}

enum arm64_host arm64_search_for_host(struct walk *walk, uint64_t fp)
{
	struct frame_state caller;
	struct site site;
	if (search_for_caller(walk, fp))
		return ARM64_HOST_FOUND;
	if (!read_hosts_caller(walk, fp, &caller, &site))
		return ARM64_HOST_NONE;
	return step_to_shared_frame(walk, fp, &caller, site) ? ARM64_HOST_FOUND
							     : ARM64_HOST_DOUBTFUL;
}
