/* One walk up one snapshot: what our walk and the tracker's share. */
#pragma once

#include "unwind/rule_cache.h"
#include "unwind/unwinder.h"

enum {
	N_RECENT_REGIONS = 4,
	MAX_LEAPS = 512,
};

/* The steps that did not simply go up a stack. A walk that loops repeats one of them. */
struct leaps {
	size_t n;
	size_t n_frames_before; /* the first */
	struct leap {
		uint64_t pc, sp;
	} targets[MAX_LEAPS];
};

struct walk {
	const struct snapshot *snapshot;
	const struct code_map *code;
	struct rule_cache *rules;
	struct stack_reader stack;
	struct frame_state frame;
	struct unwound_frame *frames; /* room for MAX_FRAMES */
	size_t n_frames;
	struct leaps *leaps;
	struct stepper_state *states; /* by runtime */
	uint32_t begun_states;	      /* a bit for each */
	enum unwind_stop stop;
	uint64_t return_depth; /* below the CFA, by the rule that the tracker took last; or 0 */
	bool is_pending;
	bool needs_tracker;
	struct code_region recent[N_RECENT_REGIONS]; /* a stack goes back and forth among a few */
	enum region_status recent_status[N_RECENT_REGIONS];
	size_t n_regions_found;
};

/* Where a program counter is. The pointers are borrowed until the next one is looked up. */
struct site {
	enum region_status status;
	const struct code_region *region;
	struct cached_rule *entry; /* only with REGION_FOUND */
};

enum region_status walk_find_region(struct walk *walk, uint64_t runtime_address,
				    const struct code_region **ret);

static inline struct site walk_locate(struct walk *walk, const struct frame_state *frame)
{
	struct site site = { REGION_FOUND, NULL, NULL };
	uint64_t inside = frame->pc - frame->is_return;
	for (size_t i = 0; i < N_RECENT_REGIONS && !site.region; i++)
		if (inside - walk->recent[i].start < walk->recent[i].end - walk->recent[i].start &&
		    walk->recent_status[i] <= REGION_ANONYMOUS)
			site = (struct site){ walk->recent_status[i], &walk->recent[i], NULL };
	if (!site.region)
		site.status = walk_find_region(walk, inside, &site.region);
	if (site.status == REGION_FOUND)
		site.entry = rule_cache_get(walk->rules, walk->snapshot->pid, site.region,
					    frame->pc - site.region->bias, frame->is_return);
	return site;
}

/* Whether @frame, at a site with @rule, is the outermost one. */
static inline bool walk_is_root(const struct walk *walk, const struct frame_state *frame,
				const struct rule *rule)
{
	enum {
		ENTRY_STACK_BYTES = 256
	};
	return rule->kind == RULE_ROOT ||
	       ((rule->flags & RULE_NEAR_ENTRY) &&
		frame->sp + ENTRY_STACK_BYTES - walk->snapshot->entry_sp <
			2ULL * ENTRY_STACK_BYTES);
}

/* A fiber's or a program's first function may have a null return address. Elsewhere it is wrong. */
static inline bool walk_is_past_root(const struct walk *walk, const struct frame_state *frame)
{
	return !frame->pc && frame->sp &&
	       (frame->sp == walk->snapshot->fiber_sp || frame->sp == walk->snapshot->entry_sp);
}

/* Whether the last frame has its own function's start for a return address. @site is of that. */
bool walk_returns_to_own_start(const struct walk *walk, const struct site *site);

/* Adds the current frame. False, with the reason set, if the walk cannot go on from it. */
static inline bool walk_add_frame(struct walk *walk, const struct site *site)
{
	if (UNLIKELY(walk->n_frames == MAX_FRAMES)) {
		walk->stop = UNWIND_TOO_DEEP;
		return false;
	}
	struct unwound_frame *added = &walk->frames[walk->n_frames];
	uint64_t inside = walk->frame.pc - walk->frame.is_return;
	if (LIKELY(site->entry)) {
		const struct cached_rule *entry = site->entry;
		/* A fiber that is started by a return leaves that address in the link register. */
		if (UNLIKELY(walk->frame.sp == walk->snapshot->fiber_sp) &&
		    walk_returns_to_own_start(walk, site)) {
			walk->stop = UNWIND_COMPLETE;
			return false;
		}
		if (UNLIKELY(entry->rule.kind == RULE_NO_RETURN) && walk->n_frames) {
			walk->stop = UNWIND_BAD_RULE;
			return false;
		}
		inside = entry->rule.flags & RULE_STARTS_HERE && walk->n_frames ? walk->frame.pc
										: inside;
		*added = (struct unwound_frame){ inside - site->region->bias,
						 walk->frame.sp,
						 site->region->owner,
						 entry->key,
						 entry->note,
						 STEP_NONE,
						 .has_table = true };
		walk->n_frames++;
		walk->stop = UNWIND_COMPLETE;
		return !walk_is_root(walk, &walk->frame, &entry->rule);
	}

	/* A caller that is nowhere is more likely a wrong address than a true frame. */
	bool is_mapped = site->status == REGION_ANONYMOUS || site->status == REGION_NO_FILE;
	*added = (struct unwound_frame){ .address = is_mapped ? inside - site->region->bias : 0,
					 .sp = walk->frame.sp,
					 .owner = is_mapped ? site->region->owner : NULL };
	walk->n_frames += is_mapped || !walk->n_frames;
	walk->stop = is_mapped				     ? UNWIND_NO_FILE
		     : walk_is_past_root(walk, &walk->frame) ? UNWIND_COMPLETE
							     : UNWIND_NO_MAPPING;
	return site->status == REGION_ANONYMOUS;
}

/*
 * Checks the step that led to the current frame. If the walk is going round, it is cut back to the
 * frames that are beyond doubt, and the reason is set.
 */
bool walk_is_looping(struct walk *walk);

/* Each leaves the frames and the reason in @walk. */
void walk_by_rules(struct walk *walk);
void walk_by_tracker(struct walk *walk, struct tracker *tracker);
