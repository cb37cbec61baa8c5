#include "profile/tables/nodes.h"

enum {
	MIN_SLOTS = 64,
	NODES_AT_ONCE = 128,
};

/* With it, a search seldom reads a node that it does not want, which would miss the cache. */
static uint32_t tag_of(uint64_t hash)
{
	return (uint32_t)(hash >> 32) & ~(uint32_t)MAX_NODES;
}

static bool is_branch(const struct node_table *table, size_t id)
{
	return (size_t)table->items[id].parent + 1 != id;
}

/* Indexes the branches among the next few nodes, together so that their cache misses overlap. */
static void index_more(struct node_table *table)
{
	struct branch_index *index = &table->index;
	uint32_t ids[NODES_AT_ONCE];
	uint64_t hashes[NODES_AT_ONCE];
	size_t n = 0, mask = index->n_slots - 1, end = MIN(index->n_seen + NODES_AT_ONCE, table->n);
	for (size_t id = index->n_seen; id < end; id++) {
		ids[n] = id;
		n += is_branch(table, id);
	}
	for (size_t i = 0; i < n; i++) {
		hashes[i] = node_hash(table->items[ids[i]]);
		prefetch(&index->slots[hashes[i] & mask]);
	}
	for (size_t i = 0; i < n; i++) {
		size_t slot = hashes[i] & mask;
		while (index->slots[slot])
			slot = (slot + 1) & mask;
		index->slots[slot] = tag_of(hashes[i]) | (ids[i] + 1);
	}
	index->n_branches += n;
	index->n_seen = end;
}

/* Indexes every branch, and leaves room for one more. */
static int update_index(struct node_table *table)
{
	struct branch_index *index = &table->index;
	size_t n_branches = index->n_branches;
	for (size_t id = index->n_seen; id < table->n; id++)
		n_branches += is_branch(table, id);
	if (UNLIKELY(n_branches >= index->n_slots / 2)) {
		size_t n_slots = MIN_SLOTS;
		while (n_branches >= n_slots / 2)
			n_slots *= 2;
		node_table_drop_index(table);
		index->slots = calloc(n_slots, sizeof(*index->slots));
		if (!index->slots)
			return -ENOMEM;
		index->n_slots = n_slots;
	}
	while (index->n_branches < n_branches && index->n_seen < table->n)
		index_more(table);
	index->n_seen = table->n;
	return 0;
}

int node_table_search(struct node_table *table, struct profile_node node)
{
	if (table->n >= MAX_NODES || update_index(table) < 0)
		return -ENOMEM;
	struct branch_index *index = &table->index;
	uint64_t hash = node_hash(node);
	size_t mask = index->n_slots - 1, slot = hash & mask;
	for (; index->slots[slot]; slot = (slot + 1) & mask) {
		uint32_t id = (index->slots[slot] ^ tag_of(hash)) - 1;
		if (node_table_has_at(table, id, node))
			return (int)id;
	}
	if (ARRAY_PUSH(table, node) < 0)
		return -ENOMEM;
	index->slots[slot] = tag_of(hash) | table->n;
	index->n_branches++;
	index->n_seen = table->n;
	return (int)table->n - 1;
}

/* The first node in the index that may have @hash, or 0. */
static uint32_t likely_branch(const struct branch_index *index, uint64_t hash)
{
	size_t mask = index->n_slots - 1;
	for (size_t slot = hash & mask; index->slots[slot]; slot = (slot + 1) & mask) {
		uint32_t id = (index->slots[slot] ^ tag_of(hash)) - 1;
		if (id < MAX_NODES)
			return id;
	}
	return 0;
}

void node_table_find_all(const struct node_table *table, const struct profile_node *nodes, size_t n,
			 int *ret_ids)
{
	const struct branch_index *index = &table->index;
	if (!index->n_slots) {
		memset(ret_ids, -1, n * sizeof(*ret_ids));
		return;
	}
	for (size_t i = 0; i < n; i++)
		node_table_prefetch(table, nodes[i]);
	for (size_t i = 0; i < n; i++) {
		uint32_t id = nodes[i].parent + 1;
		if (!node_table_has_at(table, id, nodes[i]))
			id = likely_branch(index, node_hash(nodes[i]));
		ret_ids[i] = (int)id;
		prefetch(&table->items[id]);
	}
	for (size_t i = 0; i < n; i++)
		ret_ids[i] = node_table_has_at(table, ret_ids[i], nodes[i]) ? ret_ids[i] : -1;
}

void node_table_drop_index(struct node_table *table)
{
	free(table->index.slots);
	table->index = (struct branch_index){ 0 };
}

void node_table_release(struct node_table *table)
{
	node_table_drop_index(table);
	ARRAY_RELEASE(table);
}
