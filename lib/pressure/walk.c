#include "pressure/walk.h"

#include <sys/stat.h>

#include "pressure/v1.h"

/* Idle children are read once this much CPU time for each is unexplained: a few times the cost. */
#define UNEXPLAINED_NS_PER_CHILD (50 * NS_PER_US)

enum {
	FEW_CHILDREN = 32, /* are always read when their parent has run */
};

static void visit(struct cgroup_tree *tree, struct cgroup *cgroup, bool may_have_run);

static void free_children(struct cgroup_tree *tree, struct cgroup *cgroup, bool only_gone)
{
	ARRAY_FOR_EACH(child, &cgroup->children)
		if (!only_gone || (*child)->is_gone)
			cgroup_free(tree, TAKE(*child));
	ARRAY_KEEP_IF(child, &cgroup->children, *child);
}

/* If it only cannot be read, its counts go on meanwhile, and must not come as one difference. */
static void forget(struct cgroup_tree *tree, struct cgroup *cgroup)
{
	free_children(tree, cgroup, false);
	memset(cgroup->own, 0, sizeof(cgroup->own));
	memset(cgroup->total, 0, sizeof(cgroup->total));
	cgroup->last = (struct counts){ 0 };
	cgroup->due_ns = 0;
	cgroup->is_listed = cgroup->is_from_zero = false;
}

/* For a cgroup that is new. Its links to v1 have their own lives, and so keep their counts. */
static void start_from_zero(struct cgroup_tree *tree, struct cgroup *cgroup)
{
	free_children(tree, cgroup, false);
	memset(cgroup->unexplained, 0, sizeof(cgroup->unexplained));
	cgroup->is_from_zero = cgroup->is_listed = true;
	uint32_t of_v1 = 0;
	for (enum hierarchy i = 0; i < N_V1_HIERARCHIES; i++)
		of_v1 |= *tree->mounts.of[i].directory ? controller_measures(i) : 0;
	for (size_t id = 0; id < N_MEASURES; id++) {
		if (of_v1 & 1U << id)
			continue;
		cgroup->last.values[id] = 0;
		cgroup->last.known |= 1U << id;
	}
}

/* A count that was not there before has no known start. One that fell has begun again. */
static uint64_t difference(const struct counts *last, const struct counts *now, enum measure_id id)
{
	if (id == MEASURE_MEMORY)
		return now->values[id];
	if (!counts_have(now, id) || !counts_have(last, id))
		return 0;
	return now->values[id] - (now->values[id] >= last->values[id] ? last->values[id] : 0);
}

static uint64_t sum_of_children(const struct cgroup *cgroup, enum measure_id id)
{
	uint64_t sum = 0;
	ARRAY_FOR_EACH(child, &cgroup->children)
		sum += (*child)->total[id];
	return sum;
}

static int64_t unexplained(const struct cgroup *cgroup, const struct counts *now,
			   enum measure_id id)
{
	return cgroup->unexplained[id] + (int64_t)difference(&cgroup->last, now, id) -
	       (int64_t)sum_of_children(cgroup, id);
}

/* A stall cannot be shared out, so it is told only where no cgroup of the same name tells it too.
 */
static bool tells_stalls(const struct cgroup *cgroup)
{
	return cgroup->has_unit ? cgroup->starts_unit : !cgroup->children.n;
}

/* Unless @has_read_all children, what is unexplained may be theirs, and waits. */
static void share_out(struct cgroup *cgroup, const struct counts *now, bool has_read_all)
{
	for (enum measure_id id = 0; id < N_MEASURES; id++) {
		uint64_t amount = difference(&cgroup->last, now, id);
		uint64_t below = sum_of_children(cgroup, id);
		cgroup->total[id] = amount;
		if (measures[id].is_stall) {
			cgroup->own[id] = tells_stalls(cgroup) ? amount : 0;
		} else if (!(now->inclusive & 1U << id)) {
			cgroup->own[id] = amount;
			cgroup->total[id] += below;
		} else if (id == MEASURE_MEMORY) {
			cgroup->own[id] = amount - MIN(below, amount);
		} else {
			int64_t rest = unexplained(cgroup, now, id);
			cgroup->own[id] = has_read_all ? MAX(rest, 0) : 0;
			cgroup->unexplained[id] =
				MAX(rest - (int64_t)cgroup->own[id], -(int64_t)below);
		}
	}
	cgroup->last = *now;
}

/* Nothing at or below it has moved, and the levels stay as they were. */
static void pass_over(struct cgroup *cgroup)
{
	ARRAY_FOR_EACH(child, &cgroup->children)
		pass_over(*child);
	struct counts same = cgroup->last;
	share_out(cgroup, &same, false);
}

/*
 * The children that were active mostly explain all of their parent's time, and then thousands of
 * idle ones need no look. Returns whether all were read.
 */
static bool visit_children(struct cgroup_tree *tree, struct cgroup *cgroup,
			   const struct counts *now, bool must_list)
{
	if (!must_list && cgroup->children.n > FEW_CHILDREN) {
		ARRAY_FOR_EACH(child, &cgroup->children)
			visit(tree, *child, false);
		if (unexplained(cgroup, now, MEASURE_CPU_USED) <
			    (int64_t)cgroup->children.n * UNEXPLAINED_NS_PER_CHILD &&
		    unexplained(cgroup, now, MEASURE_OOM_KILLS) <= 0)
			return false;
	}
	cgroup_list_children(tree, cgroup);
	ARRAY_FOR_EACH(child, &cgroup->children)
		if ((*child)->read_ns != tree->now_ns)
			visit(tree, *child, true);
	return true;
}

/*
 * systemd removes a unit's cgroup as soon as a kill has emptied it, and only the slice still counts
 * the kill. No process runs in a slice, so if just one of its cgroups has ended, that was the one.
 */
static void blame_ended_child(const struct cgroup_tree *tree, struct cgroup *cgroup)
{
	const char *type = strrchr(cgroup->directory, '.');
	if (!cgroup->own[MEASURE_OOM_KILLS] || !type || strcmp(type, ".slice") != 0)
		return;
	struct cgroup *ended = NULL;
	ARRAY_FOR_EACH(child, &cgroup->children) {
		if (!(*child)->is_gone && (*child)->remade_ns != tree->now_ns)
			continue;
		if (ended)
			return;
		ended = *child;
	}
	if (!ended)
		return;
	ended->own[MEASURE_OOM_KILLS] += cgroup->own[MEASURE_OOM_KILLS];
	cgroup->own[MEASURE_OOM_KILLS] = 0;
}

static void read_counts(struct cgroup_tree *tree, struct cgroup *cgroup, struct counts *now)
{
	if (tree->measures_on & 1U << MEASURE_CPU_STALL)
		counts_read_stalls(cgroup->directory, now);
	if (!*tree->mounts.of[HIERARCHY_MEMORY_V1].directory)
		counts_read_memory(cgroup->directory, now);
	if (cgroup == tree->top && tree->is_whole_machine && !counts_have(now, MEASURE_MEMORY))
		counts_read_machine(tree->proc, now);
}

/* A task that is stalled or throttled throughout uses no CPU, so those keep a cgroup active too. */
static bool has_moved(const struct cgroup *cgroup)
{
	for (enum measure_id id = 0; id < N_MEASURES; id++)
		if (id != MEASURE_MEMORY && cgroup->total[id])
			return true;
	return false;
}

static void read_cgroup(struct cgroup_tree *tree, struct cgroup *cgroup, const struct stat *status,
			struct counts *now)
{
	bool is_first = cgroup->inode != status->st_ino;
	if (is_first && cgroup->inode)
		cgroup->remade_ns = tree->now_ns;
	if (is_first && (cgroup->inode || cgroup->is_from_zero))
		start_from_zero(tree, cgroup);
	bool is_stale = tree->now_ns >= cgroup->refresh_ns;
	bool must_list = is_first || is_stale || status->st_nlink != cgroup->n_links;
	cgroup->inode = status->st_ino;
	cgroup->n_links = status->st_nlink;
	cgroup->owner = status->st_uid;
	/* Those that are found together are not refreshed together. */
	if (is_first || is_stale)
		cgroup->refresh_ns =
			tree->now_ns + REFRESH_NS -
			(is_first ? hash_u64(cgroup->inode) % (REFRESH_NS / 10 * 9) : 0);

	read_counts(tree, cgroup, now);
	bool has_read_all = visit_children(tree, cgroup, now, must_list);
	if (cgroup != tree->top || !tree->is_whole_machine)
		v1_read(tree, cgroup, now);
	share_out(cgroup, now, has_read_all);
	blame_ended_child(tree, cgroup);
	cgroup->due_ns = has_moved(cgroup) ? 0 : cgroup->refresh_ns;
	ARRAY_FOR_EACH(child, &cgroup->children)
		cgroup->due_ns = MIN(cgroup->due_ns, (*child)->due_ns);
	cgroup->is_from_zero = false;
}

static void visit(struct cgroup_tree *tree, struct cgroup *cgroup, bool may_have_run)
{
	free_children(tree, cgroup, true);
	bool must_read = tree->now_ns >= cgroup->due_ns || cgroup == tree->top;
	if (!cgroup->is_gone && !must_read && !may_have_run) {
		pass_over(cgroup);
		return;
	}
	cgroup->read_ns = tree->now_ns;
	struct counts now = { 0 };
	counts_read_cpu(cgroup->directory, &now);
	bool is_there = counts_have(&now, MEASURE_CPU_USED);
	if (is_there && !must_read &&
	    now.values[MEASURE_CPU_USED] == cgroup->last.values[MEASURE_CPU_USED]) {
		pass_over(cgroup);
		return;
	}
	struct stat status;
	int err = stat(cgroup->directory, &status) < 0 ? -errno : 0;
	cgroup->is_gone = err == -ENOENT;
	if (is_there && !err)
		read_cgroup(tree, cgroup, &status, &now);
	else
		forget(tree, cgroup);
}

void tree_read(struct cgroup_tree *tree, int64_t now_ns)
{
	/* Readings are told apart by their times. */
	tree->now_ns = MAX(now_ns, tree->now_ns + 1);
	visit(tree, tree->top, true);
}
