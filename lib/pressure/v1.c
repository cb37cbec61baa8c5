#include "pressure/v1.h"

#include <sys/stat.h>

/* Listing a v1 cgroup that many units share is slow. */
#define RETRY_NS (30 * NS_PER_S)

typedef ARRAY(int) pid_array;

static void add_pids(const char *directory, pid_array *pids)
{
	CLEANUP(fclose) FILE *file = open_within(directory, "cgroup.procs");
	for (int pid; file && fscanf(file, "%d", &pid) == 1 && ARRAY_PUSH(pids, pid) == 0;)
		continue;
}

static void add_members(const struct cgroup *cgroup, pid_array *pids)
{
	add_pids(cgroup->directory, pids);
	ARRAY_FOR_EACH(child, &cgroup->children)
		if (cgroup->has_unit)
			add_members(*child, pids);
}

static int compare_pids(const void *left, const void *right)
{
	return COMPARE(*(const int *)left, *(const int *)right);
}

static bool has_pid(const pid_array *sorted, int pid)
{
	return sorted->n && bsearch(&pid, sorted->items, sorted->n, sizeof(pid), compare_pids);
}

/* A process that began or ended between the listings is in only one of the v1 cgroup's two. */
static size_t count_outsiders(const char *directory, const struct cgroup *cgroup)
{
	CLEANUP(array) pid_array before = { 0 }, members = { 0 }, after = { 0 };
	add_pids(directory, &before);
	add_members(cgroup, &members);
	ARRAY_SORT(&members, compare_pids);
	ARRAY_KEEP_IF(pid, &before, !has_pid(&members, *pid));
	if (before.n)
		add_pids(directory, &after);
	ARRAY_SORT(&after, compare_pids);
	ARRAY_KEEP_IF(pid, &before, has_pid(&after, *pid));
	return before.n;
}

/* Thousands of units may share one, and within a reading one listing of it serves them all. */
static bool is_shared(struct cgroup_tree *tree, const struct cgroup *cgroup, size_t n_members,
		      enum hierarchy hierarchy, const char *directory, ino_t inode)
{
	struct shared_v1 *last = &tree->last_shared[hierarchy];
	if (last->inode == inode && last->read_ns == tree->now_ns && last->n_outsiders > n_members)
		return true;
	size_t n_outsiders = count_outsiders(directory, cgroup);
	if (n_outsiders)
		*last = (struct shared_v1){ inode, tree->now_ns, n_outsiders };
	return n_outsiders;
}

/* From lines of ID:CONTROLLERS:PATH. False if the process has gone, or its cgroup is not mounted.
 */
static bool find_directory(const struct cgroup_tree *tree, int pid, enum hierarchy hierarchy,
			   char directory[PATH_MAX])
{
	const struct cgroup_mount *mount = &tree->mounts.of[hierarchy];
	char line[PATH_MAX];
	snprintf(line, sizeof(line), "%d/cgroup", pid);
	CLEANUP(fclose) FILE *file = open_within(tree->proc, line);
	while (file && fgets(line, sizeof(line), file)) {
		char *path = line;
		line[strcspn(line, "\n")] = '\0';
		strsep(&path, ":");
		const char *controllers = strsep(&path, ":");
		if (!path || !lists_controller(controllers, hierarchy))
			continue;
		/* Every task starts in the top one, and ends there while it exits. */
		const char *below = strcmp(path, "/") ? path_below(path, mount->root) : NULL;
		return below && !path_below(below, "/..") &&
		       snprintf(directory, PATH_MAX, "%s%s", mount->directory, below) < PATH_MAX;
	}
	return false;
}

static struct cgroup *find_holder(struct cgroup *cgroup, enum hierarchy hierarchy, ino_t inode)
{
	if (cgroup->v1[hierarchy].directory && cgroup->v1[hierarchy].inode == inode)
		return cgroup;
	struct cgroup *holder = NULL;
	for (size_t i = 0; !holder && i < cgroup->children.n; i++)
		holder = find_holder(cgroup->children.items[i], hierarchy, inode);
	return holder;
}

static void unlink_v1(struct cgroup *cgroup, enum hierarchy hierarchy)
{
	free(TAKE(cgroup->v1[hierarchy].directory));
	cgroup->last.known &= ~controller_measures(hierarchy);
	if (hierarchy == HIERARCHY_MEMORY_V1)
		cgroup->last.values[MEASURE_MEMORY] = cgroup->own[MEASURE_MEMORY] = 0;
}

static void start_from_zero(struct cgroup *cgroup, enum hierarchy hierarchy)
{
	cgroup->last.known |= controller_measures(hierarchy);
	for (size_t id = 0; id < N_MEASURES; id++)
		if (controller_measures(hierarchy) & 1U << id)
			cgroup->last.values[id] = 0;
}

/* systemd makes a unit's cgroups together, with one path. Any other may be far older. */
static bool was_made_with(const struct cgroup_tree *tree, const struct cgroup *cgroup,
			  enum hierarchy hierarchy, const char *directory)
{
	return cgroup->is_from_zero &&
	       strcmp(directory + strlen(tree->mounts.of[hierarchy].directory),
		      cgroup->directory + strlen(tree->mounts.of[HIERARCHY_V2].directory)) == 0;
}

static void link_v1(struct cgroup_tree *tree, struct cgroup *cgroup, enum hierarchy hierarchy,
		    const char *directory, ino_t inode)
{
	struct v1_link *link = &cgroup->v1[hierarchy];
	bool is_new = (link->directory && strcmp(link->directory, directory) == 0) ||
		      was_made_with(tree, cgroup, hierarchy, directory);
	unlink_v1(cgroup, hierarchy);
	struct cgroup *holder = find_holder(tree->top, hierarchy, inode);
	/* Of a unit within a unit, the inner one is the better name. */
	if (holder && cgroup->has_unit && path_below(holder->directory, cgroup->directory))
		return;
	if (holder)
		unlink_v1(holder, hierarchy);
	*link = (struct v1_link){ .directory = strdup(directory), .inode = inode };
	if (is_new && !holder)
		start_from_zero(cgroup, hierarchy);
}

/* With no process left the link stays, for the kill that ended the last one is yet to be read. */
static void update_link(struct cgroup_tree *tree, struct cgroup *cgroup, enum hierarchy hierarchy,
			const pid_array *members)
{
	struct v1_link *link = &cgroup->v1[hierarchy];
	char directory[PATH_MAX];
	if (!members->n || !find_directory(tree, members->items[0], hierarchy, directory)) {
		if (!link->directory)
			return;
		snprintf(directory, sizeof(directory), "%s", link->directory);
	}
	struct stat status;
	if (stat(directory, &status) < 0) {
		unlink_v1(cgroup, hierarchy);
		return;
	}
	if (!link->directory && link->inode == status.st_ino && tree->now_ns < link->retry_ns)
		return;
	if (is_shared(tree, cgroup, members->n, hierarchy, directory, status.st_ino)) {
		unlink_v1(cgroup, hierarchy);
		*link = (struct v1_link){ .inode = status.st_ino,
					  .retry_ns = tree->now_ns + RETRY_NS };
	} else if (!link->directory || link->inode != status.st_ino) {
		link_v1(tree, cgroup, hierarchy, directory, status.st_ino);
	}
}

void v1_read(struct cgroup_tree *tree, struct cgroup *cgroup, struct counts *counts)
{
	const struct cgroup_mount *mounts = tree->mounts.of;
	if ((cgroup->has_unit && !cgroup->starts_unit) ||
	    (!*mounts[HIERARCHY_CPU_V1].directory && !*mounts[HIERARCHY_MEMORY_V1].directory))
		return;
	CLEANUP(array) pid_array members = { 0 };
	add_members(cgroup, &members);
	for (enum hierarchy i = 0; i < N_V1_HIERARCHIES; i++) {
		if (*mounts[i].directory)
			update_link(tree, cgroup, i, &members);
		if (cgroup->v1[i].directory)
			counts_read_v1(cgroup->v1[i].directory, i, counts);
	}
}
