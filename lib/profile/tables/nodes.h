/*
 * A tree of distinct nodes, with ids in order of first sight. It is an interned table that hashes
 * only where the tree branches: a stack's new nodes are made in a row, so most nodes lie right
 * after their parent and are found there. A zeroed table is empty. Not thread-safe.
 */
#pragma once

#include "base/intern.h"

/* A stack is the id of its leaf's node. The outermost frame's parent is 0. */
struct profile_node {
	uint32_t parent;
	uint32_t frame;
};

/* Open addressing over the nodes that do not follow their parent. */
struct branch_index {
	uint32_t *slots; /* id + 1 below some bits of the hash, or 0 for a free slot */
	size_t n_slots;	 /* a power of two */
	size_t n_branches;
	size_t n_seen; /* later nodes are indexed by the next search, so a decoder hashes nothing */
};

/* An ARRAY, and may be appended to as one. */
struct node_table {
	struct profile_node *items;
	size_t n;
	size_t capacity;
	struct branch_index index;
};

enum {
	NODE_ID_BITS = 28,
	MAX_NODES = (1 << NODE_ID_BITS) - 1,
};

static inline bool node_table_has_at(const struct node_table *table, size_t id,
				     struct profile_node node)
{
	return id < table->n && memcmp(&table->items[id], &node, sizeof(node)) == 0;
}

static inline uint64_t node_hash(struct profile_node node)
{
	return hash_u64(hash_u64((uint64_t)node.frame << 32 | node.parent));
}

/* Begins to fetch what a search for @node will read. */
static inline void node_table_prefetch(const struct node_table *table, struct profile_node node)
{
	if (!table->index.n_slots)
		return;
	prefetch(&table->items[node.parent + 1]);
	prefetch(&table->index.slots[node_hash(node) & (table->index.n_slots - 1)]);
}

/* node_table_add(), less its short cuts. */
int node_table_search(struct node_table *table, struct profile_node node);

/* The id of the node, which is added if new, or -ENOMEM. Only node 0 may lack its @parent. */
static inline int node_table_add(struct node_table *table, uint32_t parent, uint32_t frame)
{
	struct profile_node node = { .parent = parent, .frame = frame };
	size_t next = (size_t)parent + 1;
	if (node_table_has_at(table, next, node))
		return (int)next;
	/* The last node has no children yet. Node 0 is its own. */
	if (next == table->n && parent && next < MAX_NODES)
		return ARRAY_PUSH(table, node) ?: (int)next;
	return node_table_search(table, node);
}

/*
 * Sets @ret_ids to the id of each of the @n @nodes, or to -1 if it is absent, and rarely though it
 * is there. Their searches go in step, so that the cache misses overlap.
 */
void node_table_find_all(const struct node_table *table, const struct profile_node *nodes, size_t n,
			 int *ret_ids);

/* Frees what the next search would build again. */
void node_table_drop_index(struct node_table *table);

void node_table_release(struct node_table *table);

static inline size_t node_table_bytes(const struct node_table *table)
{
	return ARRAY_BYTES(table) + table->index.n_slots * sizeof(*table->index.slots);
}
