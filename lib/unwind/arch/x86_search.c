/*
 * Finds a caller among the words of a frame, where no rule and no frame pointer leads to it. A call
 * pushes its return address, so the place of that gives the caller's stack pointer. Frames hold old
 * return addresses too, so a word is taken only if nothing speaks for another.
 */
#include "unwind/arch/x86.h"
#include "unwind/guess.h"

enum {
	MAX_FRAME_BYTES = 4 * KIB,
	MAX_HOSTED_BYTES =
		1 * KIB,     /* of an interpreter's compiled code, and any frame that it shares */
	MAX_SAVED_WORDS = 8, /* that a prologue pushes */
	MAX_CHAIN_FRAMES = 64,
	MAX_WORDS_TO_ROOT = 24,
	CALL_ALIGNMENT = 16,
	SMALL_FRAME_BYTES = 128,
	LOWEST_CODE = 4 * KIB,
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

/* Hand-written code may have moved its return address from where the call put it. */
static bool is_ordinary(const struct rule *rule)
{
	return rule->kind == RULE_OFFSET && rule->return_slot == 1;
}

/* Whether the direct call before @caller can have led to the function at @callee. */
static bool may_have_called(const struct frame_state *caller, const struct code_region *region,
			    uint64_t callee)
{
	uint64_t target;
	callee -= region->bias;
	return x86_follows_call(region, caller->pc - region->bias, &target) &&
	       (target == callee || x86_may_jump_to(region, target, callee));
}

/*
 * Old frames lie only within the compiled code's own, so calls are held to account up to @end. With
 * 0, none is.
 */
static struct chain follow(struct walk *walk, struct frame_state frame, uint64_t end)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	struct chain chain = { .verdict = CHAIN_HOLDS };
	struct site site = walk_locate(walk, &frame);
	for (int n = 0; n < MAX_CHAIN_FRAMES; n++) {
		const struct rule *rule = site.entry ? &site.entry->rule : NULL;
		if (!rule || !is_ordinary(rule) || walk_is_root(walk, &frame, rule)) {
			if (!n && rule && rule->kind == RULE_NONE)
				chain.verdict = CHAIN_UNKNOWN;
			break;
		}
		uint64_t function, bias = site.region->bias, sp = frame.sp;
		bool is_covered =
			unwind_table_function(site.region->table, frame.pc - 1 - bias, &function);
		bool uses_given_fp = rule->base_register == architecture->fp &&
				     !(frame.on_stack >> architecture->fp & 1);
		if (!step_by_inferred(&frame, &stack, rule)) {
			chain.verdict = stack.failure == UNWIND_BAD_RULE ? CHAIN_NEEDS_REGISTER
									 : CHAIN_UNKNOWN;
			break;
		}
		chain.uses_given_fp |= uses_given_fp;
		chain.frames_after_rival += !!chain.rival_slot;

		uint64_t slot = frame.sp - architecture->word_size;
		enum call_kind call = guess_call_before(walk, &frame, &site);
		/* A coroutine's first function was called by nothing. */
		if (call == CALL_NONE && (site.entry ? site.entry->rule.kind == RULE_ROOT
						     : walk_is_past_fiber(walk, &frame)))
			break;
		if (call == CALL_NONE && (site.entry || site.status == REGION_UNMAPPED))
			return (struct chain){ .verdict = CHAIN_BREAKS };
		if (call == CALL_TO_COVERED && is_covered && end && (sp < end || uses_given_fp) &&
		    !may_have_called(&frame, site.region, function + bias))
			return (struct chain){ .verdict = CHAIN_BREAKS, .wrong_call_slot = slot };
		if (call >= CALL_TO_ANY && slot < end && !chain.rival_slot)
			chain.rival_slot = slot;
	}
	return chain;
}

/* The caller's frame pointer is still in its register, or among what the callee pushed first. */
static struct chain follow_with_fp(struct walk *walk, struct frame_state *caller, uint64_t end)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	struct chain best = { .verdict = CHAIN_UNKNOWN };
	uint64_t lowest = UINT64_MAX;
	for (uint64_t n = 0; n <= MAX_SAVED_WORDS; n++) {
		uint64_t fp, slot = caller->sp - (n + 1) * architecture->word_size;
		bool is_read = n ? slot >= walk->frame.sp && stack_read(&stack, slot, &fp)
				 : frame_register(&walk->frame, &stack, architecture->fp, &fp);
		if (!is_read || fp < caller->sp || fp >= lowest)
			continue;
		struct frame_state supposed = *caller;
		frame_set_value(&supposed, architecture->fp, fp);
		struct chain chain = follow(walk, supposed, end);
		if (chain.verdict == CHAIN_HOLDS) {
			best = chain;
			lowest = fp;
		}
	}
	if (best.verdict == CHAIN_HOLDS)
		frame_set_value(caller, architecture->fp, lowest);
	return best;
}

/* A register that calls preserve cannot be left over from a function that has returned. */
static bool is_pointed_into(struct walk *walk, uint64_t low, uint64_t high)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	uint64_t value;
	for (size_t i = 0; i < architecture->n_preserved; i++)
		if (frame_register(&walk->frame, &stack, architecture->preserved[i], &value) &&
		    value >= low && value < high)
			return true;
	return false;
}

/* Whether the frames up to the rival may be old ones, and the rival the true caller. */
static bool has_rival(struct walk *walk, uint64_t slot, enum call_kind call,
		      const struct chain *chain)
{
	enum {
		START_UP_FRAMES = 2 /* above the one that calls main(), or a thread's function */
	};
	return chain->rival_slot && chain->frames_after_rival > START_UP_FRAMES &&
	       slot != walk->frame.sp && call != CALL_TO_MIDDLE &&
	       !is_pointed_into(walk, slot, chain->rival_slot);
}

/* False for a word that is plainly no address of code. */
static bool read_caller(const struct walk *walk, uint64_t slot, struct frame_state *ret)
{
	const struct snapshot *snapshot = walk->snapshot;
	frame_set_caller(ret, 0, slot + snapshot->architecture->word_size);
	return stack_peek(snapshot, slot, &ret->pc) && ret->pc > LOWEST_CODE &&
	       (int64_t)ret->pc > 0 && !in_one_copy(snapshot, ret->pc, slot);
}

bool x86_search_for_return(struct walk *walk)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	uint64_t end = walk->frame.sp + MAX_FRAME_BYTES, limit = end, compiled_slot = 0;
	for (uint64_t slot = walk->frame.sp; slot < limit; slot += word_size) {
		struct frame_state caller;
		struct site site;
		if (!read_caller(walk, slot, &caller))
			continue;
		enum call_kind call = guess_call_before(walk, &caller, &site);
		/*
		 * This may be a caller that we cannot verify. Where no call could have put it, it
		 * is one only in code so simple that it does not align its stack.
		 */
		if (site.status == REGION_ANONYMOUS || site.status == REGION_NO_FILE) {
			if (caller.sp % CALL_ALIGNMENT == 0)
				return false;
			compiled_slot = slot;
		}
		if (call == CALL_NONE)
			continue;

		struct chain chain = follow(walk, caller, end);
		if (chain.verdict == CHAIN_NEEDS_REGISTER)
			chain = follow_with_fp(walk, &caller, end);
		if (chain.verdict == CHAIN_BREAKS) {
			limit = MIN(limit, chain.wrong_call_slot ?: limit);
			continue;
		}
		if (chain.verdict != CHAIN_HOLDS || call == CALL_TO_COVERED ||
		    slot - compiled_slot < SMALL_FRAME_BYTES || has_rival(walk, slot, call, &chain))
			return false;
		walk->frame = caller;
		return true;
	}
	return false;
}

static enum verdict judge(struct walk *walk, struct frame_state *caller)
{
	uint64_t end = walk->frame.sp + MAX_FRAME_BYTES;
	enum verdict verdict = follow(walk, *caller, end).verdict;
	return verdict == CHAIN_NEEDS_REGISTER ? follow_with_fp(walk, caller, end).verdict
					       : verdict;
}

/*
 * Above code that only pushes there is no old frame to rule out, and a tail call that cannot be
 * followed must not count against the true caller.
 */
static enum verdict judge_above_pushes(struct walk *walk, struct frame_state *caller)
{
	unsigned number = walk->snapshot->architecture->fp;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	uint64_t fp;
	if (!frame_register(&walk->frame, &stack, number, &fp) ||
	    fp - walk->frame.sp < caller->sp - walk->frame.sp)
		return judge(walk, caller);
	frame_set_value(caller, number, fp);
	return follow(walk, *caller, 0).verdict;
}

/* Whether the call at @slot was of a shim: it starts a page, pushes some registers and calls on. */
static bool is_call_of_shim(struct walk *walk, uint64_t slot)
{
	enum {
		PAGE_BYTES = 4 * KIB,
		MAX_SHIM_BYTES = 64
	};
	size_t word_size = walk->snapshot->architecture->word_size;
	for (size_t n = 1; n <= MAX_SAVED_WORDS; n++) {
		struct frame_state shim;
		if (slot - n * word_size < walk->frame.sp)
			return walk->frame.pc % PAGE_BYTES < MAX_SHIM_BYTES;
		if (read_caller(walk, slot - n * word_size, &shim) &&
		    shim.pc % PAGE_BYTES < MAX_SHIM_BYTES &&
		    walk_locate(walk, &shim).status == REGION_ANONYMOUS)
			return true;
	}
	return false;
}

/* The shim is evidence enough, so here too no tail call counts against the caller. */
static enum verdict judge_above_shim(struct walk *walk, struct frame_state *caller)
{
	enum verdict verdict = follow(walk, *caller, 0).verdict;
	return verdict == CHAIN_NEEDS_REGISTER ? follow_with_fp(walk, caller, 0).verdict : verdict;
}

/*
 * Whether the code of a file other than @ignored, whose return address lies below @end, may have
 * called the current frame.
 */
static bool has_caller_below(struct walk *walk, uint64_t end, const struct unwind_table *ignored)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	for (uint64_t slot = walk->frame.sp; slot < end; slot += word_size) {
		struct frame_state caller;
		struct site site;
		if (read_caller(walk, slot, &caller) &&
		    guess_call_before(walk, &caller, &site) >= CALL_TO_ANY &&
		    site.region->table != ignored && judge(walk, &caller) != CHAIN_BREAKS)
			return true;
	}
	return false;
}

/* The frame of the function that jumps to compiled code, had @caller in @region called it. */
static bool find_shared_frame(struct walk *walk, const struct code_region *region,
			      const struct frame_state *caller, struct frame_state *ret)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	const struct jit_host *host = &region->table->jit_host;
	frame_set_caller(ret, host->jump + region->bias, 0);
	ret->is_return = false;
	struct site site = walk_locate(walk, ret);
	if (!site.entry || !is_ordinary(&site.entry->rule))
		return false;
	const struct rule rule = site.entry->rule;
	ret->sp = caller->sp - rule.offset;
	if (rule.base_register != architecture->fp)
		return rule.base_register == architecture->sp;
	frame_set_value(ret, architecture->fp, ret->sp);
	uint64_t size = x86_frame_size(site.region, host->function);
	ret->sp = caller->sp - architecture->word_size - size;
	return size;
}

/*
 * Whether the current frame may end at @end, where a shared one would begin. With more room than a
 * few pushes take, an old return address in the shared frame would fit too.
 */
static bool may_end_at(struct walk *walk, uint64_t end)
{
	enum {
		MAX_PUSHED_BYTES = 32,
		ALL_REGISTERS_BYTES = 256, /* which the exit from a trace saves */
	};
	uint64_t size = end - walk->frame.sp;
	if (size <= MAX_PUSHED_BYTES || size - ALL_REGISTERS_BYTES <= MAX_PUSHED_BYTES)
		return true;
	/* A stub that compiled code has called. */
	struct frame_state caller;
	return end > walk->frame.sp &&
	       read_caller(walk, end - walk->snapshot->architecture->word_size, &caller) &&
	       walk_locate(walk, &caller).status == REGION_ANONYMOUS;
}

static bool is_in(const struct code_region *region, const struct frame_state *caller,
		  uint64_t wanted)
{
	uint64_t function;
	return unwind_table_function(region->table, caller->pc - 1 - region->bias, &function) &&
	       function == wanted;
}

static bool try_matcher_below(struct walk *walk, uint64_t arguments)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	for (uint64_t slot = arguments - word_size;
	     slot >= walk->frame.sp && arguments - slot <= SMALL_FRAME_BYTES; slot -= word_size) {
		struct frame_state caller;
		if (!read_caller(walk, slot, &caller))
			continue;
		struct site site = walk_locate(walk, &caller);
		uint64_t matcher = site.entry ? site.region->table->pcre2_matcher : 0;
		if (matcher && is_in(site.region, &caller, matcher) &&
		    guess_call_before(walk, &caller, &site) == CALL_TO_ANY &&
		    judge(walk, &caller) == CHAIN_HOLDS) {
			walk->frame = caller;
			walk->frames[walk->n_frames - 1].is_pattern = true;
			return true;
		}
	}
	return false;
}

/* The code keeps a preserved register on its arguments, which are a variable of its caller. */
bool x86_search_for_matcher(struct walk *walk)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	struct stack_reader stack = { .snapshot = walk->snapshot };
	uint64_t value;
	for (size_t i = 0; i < architecture->n_preserved; i++)
		if (frame_register(&walk->frame, &stack, architecture->preserved[i], &value) &&
		    in_one_copy(walk->snapshot, value, walk->frame.sp) &&
		    try_matcher_below(walk, value))
			return true;
	return false;
}

bool x86_search_for_host(struct walk *walk)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	uint64_t sp = walk->frame.sp;
	for (uint64_t slot = sp; slot - sp < MAX_HOSTED_BYTES; slot += word_size) {
		struct frame_state caller, shared;
		if (!read_caller(walk, slot, &caller))
			continue;
		struct site site = walk_locate(walk, &caller);
		struct jit_host *host = site.entry ? &site.region->table->jit_host : NULL;
		if (!host || !host->entry || host->entry == JIT_FOR_GOOD ||
		    guess_call_before(walk, &caller, &site) != CALL_TO_ANY)
			continue;
		if (host->entry == JIT_JUMPED_TO && !host->jump)
			host->jump = x86_first_dispatch(site.region, host->function);
		bool is_shared = host->jump;
		bool fits =
			is_shared ? find_shared_frame(walk, site.region, &caller, &shared) &&
					    may_end_at(walk, shared.sp)
				  : !host->function || is_in(site.region, &caller, host->function);
		const struct unwind_table *with_shim =
			host->entry == JIT_CALLED_BY_SHIM ? site.region->table : NULL;
		if (with_shim && !host->function && !is_call_of_shim(walk, slot))
			continue;
		if (!fits || (with_shim		  ? judge_above_shim
			      : host->only_pushes ? judge_above_pushes
						  : judge)(walk, &caller) != CHAIN_HOLDS)
			continue;
		/* The interpreter may have called a library that has a compiler of its own. */
		if (has_caller_below(walk, is_shared ? shared.sp : slot, with_shim))
			return false;
		walk->frame = is_shared ? shared : caller;
		return true;
	}
	return false;
}

bool x86_search_finds_owner(struct walk *walk, uint64_t fp)
{
	const struct architecture *architecture = walk->snapshot->architecture;
	uint64_t end = MIN(fp, walk->frame.sp + MAX_FRAME_BYTES);
	for (uint64_t slot = walk->frame.sp; slot < end; slot += architecture->word_size) {
		struct frame_state caller;
		struct site site;
		if (!read_caller(walk, slot, &caller) ||
		    guess_call_before(walk, &caller, &site) < CALL_TO_ANY)
			continue;
		frame_set_value(&caller, architecture->fp, fp);
		struct chain chain = follow(walk, caller, end);
		if (chain.verdict != CHAIN_BREAKS && chain.uses_given_fp)
			return true;
	}
	return false;
}

/* libgcc's struct _Unwind_Context for the frame itself has its CFA, and then its return address. */
bool x86_search_for_thrower(struct walk *walk, const struct rule *rule)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	uint64_t cfa, value;
	if (!frame_register(&walk->frame, &walk->stack, rule->base_register, &cfa))
		return false;
	cfa += rule->offset;
	uint64_t end = MIN(cfa, walk->frame.sp + MAX_FRAME_BYTES);
	for (uint64_t slot = walk->frame.sp; slot < end; slot += word_size) {
		struct frame_state caller;
		struct site site;
		if (stack_peek(walk->snapshot, slot, &value) && value == cfa &&
		    read_caller(walk, slot + word_size, &caller) &&
		    guess_call_before(walk, &caller, &site) != CALL_NONE) {
			caller.sp = cfa;
			walk->frame = caller;
			return true;
		}
	}
	return step_fails(&walk->stack, UNWIND_NO_RULE);
}

/* The frame ends where its prologue says, or else where a call of this very function returns. */
bool x86_search_for_frame(struct walk *walk, const struct site *own)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	const struct rule rule = own->entry->rule;
	uint64_t function, bias = own->region->bias, sp = walk->frame.sp;
	if (!is_ordinary(&rule) ||
	    !unwind_table_function(own->region->table, walk->frame.pc - 1 - bias, &function))
		return false;
	uint64_t size = x86_frame_size(own->region, function);
	for (uint64_t slot = sp + size; slot - sp - size < MAX_FRAME_BYTES; slot += word_size) {
		struct frame_state caller;
		struct site site;
		enum call_kind call = read_caller(walk, slot, &caller)
					      ? guess_call_before(walk, &caller, &site)
					      : CALL_NONE;
		if ((call != CALL_NONE && size && slot == sp + size) ||
		    (call == CALL_TO_COVERED &&
		     may_have_called(&caller, site.region, function + bias)))
			return step_to_cfa(&walk->frame, &walk->stack, caller.sp, &rule);
	}
	return false;
}

/* Assembly may leave the frame pointer as its caller set it. V8's, which calls its like, does not.
 */
static bool try_frame_pointer(struct walk *walk)
{
	const struct rule rule = walk->snapshot->architecture->frame_pointer;
	struct frame_state caller;
	bool is_compiled;
	if (!guess_caller(walk, &rule, EVIDENCE_FRAME_POINTER, &caller, &is_compiled))
		return false;
	struct site site = walk_locate(walk, &caller);
	if (site.entry && !(site.entry->rule.flags & RULE_BEYOND_TRACKER) &&
	    x86_search_finds_owner(walk, caller.sp - rule.offset))
		return false;
	walk->frame = caller;
	return true;
}

/* Start-up code calls functions that never return, so their instructions tell nothing. */
static bool try_root_above(struct walk *walk)
{
	size_t word_size = walk->snapshot->architecture->word_size;
	for (size_t n = 1; n <= MAX_WORDS_TO_ROOT; n++) {
		struct frame_state caller;
		struct site site;
		frame_set_caller(&caller, 0, walk->frame.sp + n * word_size);
		if (!stack_read(&walk->stack, caller.sp - word_size, &caller.pc))
			return false;
		if (guess_call_before(walk, &caller, &site) == CALL_NONE)
			continue;
		if (!walk_is_root(walk, &caller, &site.entry->rule))
			return false;
		walk->frame = caller;
		return true;
	}
	return false;
}

bool x86_search_in_file(struct walk *walk)
{
	return try_frame_pointer(walk) || try_root_above(walk);
}
