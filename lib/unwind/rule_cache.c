#include "unwind/rule_cache.h"

#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2 * MIB)
#define CACHE_BYTES (sizeof(struct cached_rule) * N_RULE_SETS * N_RULE_WAYS)
_Static_assert(sizeof(struct cached_rule) * N_RULE_WAYS == 64, "a set is one cache line");

int rule_cache_init(struct rule_cache *cache, struct tracker *tracker)
{
	/* It is read at random, so on small pages most hits would miss the TLB. */
	CLEANUP(free) void *sets = aligned_alloc(HUGE_PAGE_BYTES, CACHE_BYTES);
	CLEANUP(free) struct row_cache *rows = aligned_alloc(sizeof(*rows->sets), sizeof(*rows));
	if (!sets || !rows)
		return -ENOMEM;
	madvise(sets, CACHE_BYTES, MADV_HUGEPAGE);
	memset(sets, 0, CACHE_BYTES);
	memset(rows, 0, sizeof(*rows));
	*cache = (struct rule_cache){ .sets = TAKE(sets), .rows = TAKE(rows), .tracker = tracker };
	return 0;
}

void rule_cache_release(struct rule_cache *cache)
{
	free(cache->sets);
	free(cache->rows);
}

static struct rule rule_without_table(const struct code_region *region, uint64_t address,
				      bool is_return)
{
	const struct architecture *architecture = region->table->architecture;
	struct rule rule = { .kind = RULE_SIGNAL_STUB };
	if (!architecture->in_signal_stub(region, address - is_return))
		rule = architecture->infer_rule(region, address, is_return);
	rule.flags |= RULE_BEYOND_TRACKER;
	if (architecture->in_entry_code(region, address - is_return))
		rule.flags |= RULE_NEAR_ENTRY;
	return rule;
}

/* CFI is silent on a frame that is being overwritten, and in much assembly on all of its frame. */
static void correct_cfi(const struct code_region *region, uint64_t address, bool is_return,
			struct rule *rule)
{
	const struct architecture *architecture = region->table->architecture;
	struct rule from_code = { .kind = RULE_NONE };
	if ((rule->flags & RULE_THROWS) && architecture->is_landing(region, address)) {
		/* After its last call, it overwrites a return address further up too. */
		from_code = *rule;
		bool is_compact = rule->kind == RULE_OFFSET || rule->kind == RULE_WIDE;
		from_code.kind = is_return && is_compact ? RULE_LANDING : RULE_LEAVING;
	} else if (!is_return) {
		from_code = architecture->refute_rule(region, address, rule);
		if (!from_code.kind && (rule->flags & RULE_RESUMES) &&
		    code_region_is_readable(region))
			from_code.kind = RULE_LEAVING;
	}
	if (from_code.kind != RULE_NONE) {
		*rule = from_code;
		rule->flags |= RULE_BEYOND_TRACKER;
	}
}

/* A switch to a new coroutine returns into its first function. */
static bool is_uncalled_start(const struct code_region *region, uint64_t address)
{
	uint64_t function, target;
	uint8_t byte;
	return unwind_table_function(region->table, address, &function) && function == address &&
	       code_region_read(region, address - 1, &byte, 1) &&
	       !region->table->architecture->follows_call(region, address, &target);
}

/* Returns whether the rule is worth keeping. */
static bool derive_rule(struct rule_cache *cache, uint32_t pid, const struct code_region *region,
			uint64_t address, bool is_return, struct rule *ret)
{
	const struct unwind_table *table = region->table;
	uint64_t inside = address - is_return, function, next_function;
	*ret = table->stepper ? table->stepper->find_rule(table->stepper_table, inside)
			      : (struct rule){ .kind = RULE_NONE };
	const struct indexed_section *section =
		ret->kind == RULE_NONE ? cfi_image_find(&table->cfi, inside, &function) : NULL;
	if (section && !row_cache_find(cache->rows, cache->tracker, pid, region,
				       (struct cfi_place){ inside, function, section }, ret))
		return false;
	if (section)
		correct_cfi(region, address, is_return, ret);

	/* A return address at a function's edge may be a stub's, put there with no call. */
	bool is_at_edge =
		is_return && !(ret->flags & RULE_STARTS_HERE) &&
		(ret->kind == RULE_NONE || !unwind_table_function(table, address, &next_function) ||
		 next_function == address);
	struct rule stub =
		is_at_edge ? table->architecture->stub_rule(region, address) : (struct rule){ 0 };
	if (stub.kind != RULE_NONE)
		*ret = stub;
	else if (is_at_edge && ret->kind != RULE_ROOT && is_uncalled_start(region, address))
		*ret = (struct rule){ .kind = RULE_NO_RETURN, .flags = RULE_BEYOND_TRACKER };
	else if (ret->kind == RULE_NONE)
		*ret = rule_without_table(region, address, is_return);
	bool needs_code = ret->kind == RULE_NONE || (ret->flags & (RULE_THROWS | RULE_RESUMES));
	return (!needs_code || code_region_is_readable(region)) && !code_region_awaits_code(region);
}

struct cached_rule *rule_cache_fill(struct rule_cache *cache, uint64_t key, uint32_t pid,
				    const struct code_region *region, uint64_t address,
				    bool is_return)
{
	cache->n_misses++;
	cache->uncached = (struct cached_rule){ 0 };
	if (!derive_rule(cache, pid, region, address, is_return, &cache->uncached.rule))
		return &cache->uncached;

	/* Callers recur and leaves seldom do, so a leaf takes the place of a leaf where it can. */
	struct cached_rule *set = cache->sets[hash_u64(key) % N_RULE_SETS];
	if (!set[1].key || !(set[1].key & 1) || (set[0].key & 1))
		set[1] = set[0];
	set[0] = (struct cached_rule){ .key = key, .rule = cache->uncached.rule };
	return &set[0];
}
