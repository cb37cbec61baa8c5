#include "pressure/pressure.h"

#include "pressure/walk.h"
#include "proc/cgroup_path.h"
#include "profile/fold/labels.h"
#include "profile/tables/sums.h"

struct pressure {
	struct cgroup_tree tree;
	size_t max_named;
	bool had_level;
};

static uint32_t find_measures(const struct cgroup_tree *tree)
{
	const char *top = tree->mounts.of[HIERARCHY_V2].directory;
	struct counts counts = { .known = 1U << MEASURE_CPU_USED };
	counts_read_stalls(tree->top->directory, &counts);
	if (tree->is_whole_machine)
		counts_read_machine(tree->proc, &counts);
	for (enum hierarchy i = 0; i < N_V1_HIERARCHIES; i++)
		if (*tree->mounts.of[i].directory || has_controller(top, i))
			counts.known |= controller_measures(i);
	return counts.known;
}

struct pressure *pressure_new(const struct pressure_setup *setup)
{
	CLEANUP(pressure_free) struct pressure *pressure = calloc(1, sizeof(*pressure));
	if (!pressure)
		return NULL;
	struct cgroup_tree *tree = &pressure->tree;
	pressure->max_named = setup->max_named;
	tree->max_cgroups = setup->max_cgroups;
	snprintf(tree->proc, sizeof(tree->proc), "%s", setup->proc);
	cgroup_mounts_find(setup->proc, setup->scope, &tree->mounts);
	const struct cgroup_mount *mount = &tree->mounts.of[HIERARCHY_V2];
	if (!*mount->directory || (mount->hides_top && !*setup->scope))
		return TAKE(pressure);

	const char *directory = *setup->scope ? setup->scope : mount->directory;
	tree->is_whole_machine =
		cgroup_mount_shows_top(mount) && strcmp(directory, mount->directory) == 0;
	tree->top = cgroup_new(tree, NULL, directory);
	if (!tree->top)
		return NULL;
	tree->measures_on = find_measures(tree);
	return TAKE(pressure);
}

void pressure_free(struct pressure *pressure)
{
	cgroup_free(&pressure->tree, pressure->tree.top);
	free(pressure);
}

uint32_t pressure_measures_on(const struct pressure *pressure)
{
	return pressure->tree.measures_on;
}

bool pressure_is_hidden(const struct pressure *pressure)
{
	return !pressure->tree.top && pressure->tree.mounts.of[HIERARCHY_V2].hides_top;
}

struct share {
	const struct cgroup *cgroup;
	uint64_t weight;
};

typedef ARRAY(struct share) share_array;

static int collect_shares(const struct cgroup *cgroup, enum measure_id id, share_array *shares)
{
	int err =
		cgroup->own[id] ? ARRAY_PUSH(shares, (struct share){ cgroup, cgroup->own[id] }) : 0;
	ARRAY_FOR_EACH(child, &cgroup->children)
		err = err ?: collect_shares(*child, id, shares);
	return err;
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;
	return COMPARE(b->weight, a->weight) ?: strcmp(a->cgroup->directory, b->cgroup->directory);
}

/* The samples of one measure in one reading. */
struct batch {
	struct profile *profile;
	struct profile_sample sample;
	uint32_t flags;
	struct sum_index *sums;
};

static int add_sample(const struct batch *batch, struct profile_labels labels, uint64_t weight)
{
	labels.flags |= batch->flags | (labels.uid ? 0 : LABELS_PRIVILEGED);
	int id = profile_add_labels(batch->profile, &labels);
	struct profile_sample sample = batch->sample;
	sample.labels = id;
	sample.weight = weight;
	sample.count = weight != 0;
	return id < 0 ? id : profile_add_to_sum(batch->profile, batch->sums, &sample);
}

static int add_share(const struct batch *batch, const struct cgroup_tree *tree,
		     const struct share *share, bool is_named)
{
	char path[PATH_MAX], unit[CGROUP_LABEL_SIZE], container[CGROUP_LABEL_SIZE];
	if (is_named) {
		cgroup_label_path(tree, share->cgroup, path);
		cgroup_path_unit(path, unit);
		cgroup_path_container(path, container);
	}
	int path_id = profile_add_string(batch->profile, is_named ? path : OTHER_NAME);
	int unit_id = is_named ? profile_add_string(batch->profile, unit) : path_id;
	int container_id = is_named ? profile_add_string(batch->profile, container) : 0;
	if (path_id < 0 || unit_id < 0 || container_id < 0)
		return -ENOMEM;
	return add_sample(batch,
			  (struct profile_labels){ .uid = share->cgroup->owner,
						   .cgroup = path_id,
						   .unit = unit_id,
						   .container = container_id },
			  share->weight);
}

static int add_measure(struct pressure *pressure, enum measure_id id, struct batch batch)
{
	const struct cgroup_tree *tree = &pressure->tree;
	CLEANUP(array) share_array shares = { 0 };
	int err = collect_shares(tree->top, id, &shares);
	uint64_t total = tree->top->total[id];
	/* Only an empty snapshot ends the one before. */
	bool tells_total = total || (id == MEASURE_MEMORY && pressure->had_level);
	if (err < 0 || (!tells_total && !shares.n))
		return err;
	int event = profile_add_event(batch.profile, measures[id].name, measures[id].unit, 0);
	if (event < 0)
		return event;
	batch.sample.event = event;
	if (id == MEASURE_MEMORY) {
		batch.flags |= LABELS_LEVEL;
		pressure->had_level = total;
	}
	if (tells_total)
		err = add_sample(&batch, (struct profile_labels){ .flags = LABELS_MACHINE }, total);
	if (shares.n > pressure->max_named)
		ARRAY_SORT(&shares, compare_shares);
	for (size_t i = 0; !err && i < shares.n; i++)
		err = add_share(&batch, tree, &shares.items[i], i < pressure->max_named);
	return err;
}

int pressure_read(struct pressure *pressure, int64_t now_ns, struct profile *profile)
{
	if (!pressure->tree.top)
		return 0;
	tree_read(&pressure->tree, now_ns);
	CLEANUP(sum_index_release) struct sum_index sums = { 0 };
	const struct batch batch = { .profile = profile,
				     .sample = { .time_ns = now_ns, .cpu = CPU_UNKNOWN },
				     .flags = LABELS_MEASURE,
				     .sums = &sums };
	int err = 0;
	for (enum measure_id id = 0; !err && id < N_MEASURES; id++)
		if (pressure->tree.measures_on & 1U << id)
			err = add_measure(pressure, id, batch);
	return err;
}
