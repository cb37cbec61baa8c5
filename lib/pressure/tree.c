#include "pressure/tree.h"

#include <dirent.h>

#include "proc/cgroup_path.h"

enum {
	MAX_DEPTH = 24, /* as for the labels of samples */
};

void cgroup_label_path(const struct cgroup_tree *tree, const struct cgroup *cgroup,
		       char path[PATH_MAX])
{
	const struct cgroup_mount *mount = &tree->mounts.of[HIERARCHY_V2];
	const char *below = cgroup->directory + strlen(mount->directory);
	if (snprintf(path, PATH_MAX, "%s%s", mount->root, below) == 0)
		snprintf(path, PATH_MAX, "/");
}

static bool delegates(const struct cgroup_tree *tree, const struct cgroup *parent)
{
	return parent->is_delegated || parent->owner != tree->top->owner;
}

struct cgroup *cgroup_new(struct cgroup_tree *tree, const struct cgroup *parent,
			  const char *directory)
{
	CLEANUP(free) struct cgroup *cgroup = calloc(1, sizeof(*cgroup));
	if (!cgroup || !(cgroup->directory = strdup(directory)))
		return NULL;
	char path[PATH_MAX], unit[CGROUP_LABEL_SIZE];
	cgroup_label_path(tree, cgroup, path);
	cgroup_path_unit(parent ? strrchr(path, '/') : path, unit);
	cgroup->starts_unit = *unit;
	cgroup->has_unit = *unit || (parent && parent->has_unit);
	/* One that an earlier listing left out may be old. */
	cgroup->is_from_zero = parent && parent->is_listed;
	cgroup->is_delegated = parent && delegates(tree, parent);
	tree->n_delegated += cgroup->is_delegated;
	tree->n_cgroups++;
	return TAKE(cgroup);
}

void cgroup_free(struct cgroup_tree *tree, struct cgroup *cgroup)
{
	if (!cgroup)
		return;
	ARRAY_FOR_EACH(child, &cgroup->children)
		cgroup_free(tree, *child);
	ARRAY_RELEASE(&cgroup->children);
	for (size_t i = 0; i < N_V1_HIERARCHIES; i++)
		free(cgroup->v1[i].directory);
	tree->n_delegated -= cgroup->is_delegated;
	free(cgroup->directory);
	free(cgroup);
	tree->n_cgroups--;
}

static int compare_cgroups(const void *left, const void *right)
{
	const struct cgroup *const *a = left, *const *b = right;
	return strcmp((*a)->directory, (*b)->directory);
}

static size_t depth_of(const struct cgroup_tree *tree, const struct cgroup *cgroup)
{
	size_t depth = 0;
	for (const char *c = cgroup->directory + strlen(tree->top->directory); *c; c++)
		depth += *c == '/';
	return depth;
}

/* The first @n_sorted children are those from before this listing. False if there is no room. */
static bool note_child(struct cgroup_tree *tree, struct cgroup *parent, size_t n_sorted,
		       const char *name)
{
	char directory[PATH_MAX];
	if (snprintf(directory, sizeof(directory), "%s/%s", parent->directory, name) >= PATH_MAX)
		return false;
	const struct cgroup *key = &(struct cgroup){ .directory = directory };
	struct cgroup **known = n_sorted ? bsearch(&key, parent->children.items, n_sorted,
						   sizeof(key), compare_cgroups)
					 : NULL;
	if (known) {
		(*known)->is_gone = false;
		return true;
	}
	/* Users must leave room for the system's units. */
	if (delegates(tree, parent) && tree->n_delegated >= tree->max_cgroups / 2)
		return false;
	if (tree->n_cgroups >= tree->max_cgroups || ARRAY_RESERVE(&parent->children, 1) < 0)
		return false;
	struct cgroup *child = cgroup_new(tree, parent, directory);
	return child && ARRAY_PUSH(&parent->children, child) == 0;
}

void cgroup_list_children(struct cgroup_tree *tree, struct cgroup *cgroup)
{
	ARRAY_FOR_EACH(child, &cgroup->children)
		(*child)->is_gone = true;
	/* A directory with no other in it has two links. */
	bool is_whole = cgroup->n_links == 2;
	DIR *listing =
		is_whole || depth_of(tree, cgroup) >= MAX_DEPTH ? NULL : opendir(cgroup->directory);
	if (listing) {
		size_t n_sorted = cgroup->children.n;
		is_whole = true;
		for (const struct dirent *entry; (entry = readdir(listing));)
			if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
			    strcmp(entry->d_name, ".."))
				is_whole &= note_child(tree, cgroup, n_sorted, entry->d_name);
		closedir(listing);
		if (cgroup->children.n > n_sorted)
			ARRAY_SORT(&cgroup->children, compare_cgroups);
	}
	cgroup->is_listed = is_whole;
}
