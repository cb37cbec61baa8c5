/* A treap: a search tree by address, and a heap by a random priority, which keeps it shallow. */
#include "proc/mapping_tree.h"

#include "base/intern.h"

struct mapping_node {
	struct mapping_node *lower, *higher;
	struct mapping mapping;
	uint32_t n_references;
	uint32_t priority;
};

#define NODE_BYTES (sizeof(struct mapping_node) + sizeof(size_t)) /* with malloc's header */

static struct mapping_node *ref(struct mapping_node *node)
{
	if (node)
		node->n_references++;
	return node;
}

static void unref(struct mapping_pool *pool, struct mapping_node *node)
{
	if (!node || --node->n_references)
		return;
	unref(pool, node->lower);
	unref(pool, node->higher);
	if (node->mapping.file)
		node->mapping.file->n_uses--;
	pool->bytes -= NODE_BYTES;
	free(node);
}

static struct mapping_node *new_node(struct mapping_pool *pool, const struct mapping *mapping)
{
	struct mapping_node *node = malloc(sizeof(*node));
	if (!node)
		return NULL;
	*node = (struct mapping_node){ .mapping = *mapping,
				       .n_references = 1,
				       .priority = hash_u64(hash_u64(++pool->n_made)) };
	if (mapping->file)
		mapping->file->n_uses++;
	pool->bytes += NODE_BYTES;
	return node;
}

struct mapping_tree mapping_tree_copy(const struct mapping_tree *tree)
{
	return (struct mapping_tree){ tree->pool, ref(tree->root), tree->n };
}

void mapping_tree_release(struct mapping_tree *tree)
{
	unref(tree->pool, TAKE(tree->root));
	tree->n = 0;
}

/* Makes the nodes that a split at @address will change this tree's own. */
static int unshare_path(struct mapping_tree *tree, uint64_t address)
{
	for (struct mapping_node **link = &tree->root, *node; (node = *link);) {
		if (node->n_references > 1) {
			struct mapping_node *own = new_node(tree->pool, &node->mapping);
			if (!own)
				return -ENOMEM;
			own->lower = ref(node->lower);
			own->higher = ref(node->higher);
			own->priority = node->priority;
			node->n_references--;
			*link = node = own;
		}
		link = node->mapping.start < address ? &node->higher : &node->lower;
	}
	return 0;
}

/* Into those that start before @address, and the rest. */
static void split(struct mapping_node *node, uint64_t address, struct mapping_node **lower,
		  struct mapping_node **higher)
{
	while (node) {
		if (node->mapping.start < address) {
			*lower = node;
			lower = &node->higher;
			node = *lower;
		} else {
			*higher = node;
			higher = &node->lower;
			node = *higher;
		}
	}
	*lower = *higher = NULL;
}

/* It changes only the edges that face each other, which are the paths of earlier splits. */
static struct mapping_node *join(struct mapping_node *lower, struct mapping_node *higher)
{
	struct mapping_node *root, **link = &root;
	while (lower && higher) {
		if (lower->priority >= higher->priority) {
			*link = lower;
			link = &lower->higher;
			lower = *link;
		} else {
			*link = higher;
			link = &higher->lower;
			higher = *link;
		}
	}
	*link = lower ?: higher;
	return root;
}

static size_t count(const struct mapping_node *node)
{
	return node ? count(node->lower) + 1 + count(node->higher) : 0;
}

int mapping_tree_replace(struct mapping_tree *tree, uint64_t start, uint64_t end,
			 const struct mapping *replacement)
{
	if (start >= end)
		return 0;
	const struct mapping *first = mapping_tree_next(tree, start),
			     *last = mapping_tree_next(tree, end);
	struct mapping pieces[3];
	size_t n = 0;
	uint64_t low = start;
	if (first && first->start < start) {
		pieces[n++] = mapping_clipped(*first, 0, start);
		low = first->start;
	}
	if (replacement)
		pieces[n++] = *replacement;
	if (last && last->start < end)
		pieces[n++] = mapping_clipped(*last, end, UINT64_MAX);

	int err = unshare_path(tree, low) ?: unshare_path(tree, end);
	struct mapping_node *added = NULL;
	for (size_t i = 0; !err && i < n; i++) {
		struct mapping_node *node = new_node(tree->pool, &pieces[i]);
		err = node ? 0 : -ENOMEM;
		added = join(added, node);
	}
	if (err < 0) {
		unref(tree->pool, added);
		return err;
	}

	struct mapping_node *lower, *rest, *removed, *higher;
	split(tree->root, low, &lower, &rest);
	split(rest, end, &removed, &higher);
	tree->root = join(join(lower, added), higher);
	tree->n += n - count(removed);
	unref(tree->pool, removed);
	return 0;
}

const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address,
					uint64_t *low, uint64_t *high)
{
	uint64_t gap_start = *low, gap_end = *high;
	for (const struct mapping_node *node = tree->root; node;) {
		if (address < node->mapping.start) {
			gap_end = MIN(gap_end, node->mapping.start);
			node = node->lower;
		} else if (address >= node->mapping.end) {
			gap_start = MAX(gap_start, node->mapping.end);
			node = node->higher;
		} else {
			return &node->mapping;
		}
	}
	*low = gap_start;
	*high = gap_end;
	return NULL;
}

const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *next = NULL;
	for (const struct mapping_node *node = tree->root; node;) {
		bool ends_after = node->mapping.end > address;
		next = ends_after ? &node->mapping : next;
		node = ends_after ? node->lower : node->higher;
	}
	return next;
}
