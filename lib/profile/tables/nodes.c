#include "profile/tables/nodes.h"

#include "base/intern.h"

enum {
	MIN_SLOTS = 64
};

static uint64_t hash_node(struct profile_node node)
{
	return hash_u64(hash_u64((uint64_t)node.frame << 32 | node.parent));
}

/* With it, a search seldom reads a node that it does not want, which would miss the cache. */
static uint32_t tag_of(uint64_t hash)
{
	return (uint32_t)(hash >> 32) & ~(uint32_t)MAX_NODES;
}

static bool is_branch(const struct node_table *table, size_t id)
{
	return (size_t)table->items[id].parent + 1 != id;
}

static void index_node(struct node_table *table, size_t id)
{
	struct branch_index *index = &table->index;
	uint64_t hash = hash_node(table->items[id]);
	size_t mask = index->n_slots - 1, slot = hash & mask;
	while (index->slots[slot])
		slot = (slot + 1) & mask;
	index->slots[slot] = tag_of(hash) | (id + 1);
	index->n_branches++;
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
	for (size_t id = index->n_seen; index->n_branches < n_branches && id < table->n; id++)
		if (is_branch(table, id))
			index_node(table, id);
	index->n_seen = table->n;
	return 0;
}

int node_table_search(struct node_table *table, struct profile_node node)
{
	if (table->n >= MAX_NODES || update_index(table) < 0)
		return -ENOMEM;
	struct branch_index *index = &table->index;
	uint64_t hash = hash_node(node);
	size_t mask = index->n_slots - 1, slot = hash & mask;
	for (; index->slots[slot]; slot = (slot + 1) & mask) {
		uint32_t id = (index->slots[slot] ^ tag_of(hash)) - 1;
		if (id < MAX_NODES && memcmp(&table->items[id], &node, sizeof(node)) == 0)
			return (int)id;
	}
	if (ARRAY_PUSH(table, node) < 0)
		return -ENOMEM;
	index->slots[slot] = tag_of(hash) | table->n;
	index->n_branches++;
	index->n_seen = table->n;
	return (int)table->n - 1;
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
