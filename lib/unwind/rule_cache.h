/*
 * The rule for each address met lately, per file and for all processes. It has a fixed size, and
 * an address has one cache line to be in, so a hit is one load from memory.
 */
#pragma once

#include "base/intern.h"
#include "unwind/row_cache.h"

enum {
	N_RULE_SETS = 1 << 16,
	N_RULE_WAYS = 2,
};

struct cached_rule {
	uint64_t key; /* 0 for a free entry */
	uint64_t note;
	struct rule rule;
};

struct rule_cache {
	struct cached_rule (*sets)[N_RULE_WAYS];
	struct row_cache *rows;
	struct tracker *tracker;
	struct cached_rule uncached; /* holds a rule that may be different next time */
	uint32_t n_tables;
	uint64_t n_misses;
};

int rule_cache_init(struct rule_cache *cache, struct tracker *tracker);
void rule_cache_release(struct rule_cache *cache);

static inline struct cached_rule *rule_cache_peek(const struct rule_cache *cache, uint64_t key)
{
	struct cached_rule *set = cache->sets[hash_u64(key) % N_RULE_SETS];
	return set[0].key == key ? &set[0] : set[1].key == key ? &set[1] : NULL;
}

struct cached_rule *rule_cache_fill(struct rule_cache *cache, uint64_t key, uint32_t pid,
				    const struct code_region *region, uint64_t address,
				    bool is_return);

static inline void rule_cache_number(struct rule_cache *cache, struct unwind_table *table)
{
	if (UNLIKELY(!table->serial))
		table->serial = ++cache->n_tables;
}

/* The entry for the program counter @address, of the file's own. Borrowed until the next call. */
static inline struct cached_rule *rule_cache_get(struct rule_cache *cache, uint32_t pid,
						 const struct code_region *region, uint64_t address,
						 bool is_return)
{
	rule_cache_number(cache, region->table);
	uint64_t key = unwind_table_key(region->table, address, is_return);
	return rule_cache_peek(cache, key)
		       ?: rule_cache_fill(cache, key, pid, region, address, is_return);
}
