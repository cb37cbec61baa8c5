#include "pipeline/labels/labels.h"

#include "base/clock.h"
#include "base/file_view.h"
#include "proc/cgroup_path.h"
#include "proc/process_table.h"
#include "profile/free_labels.h"

/* The two clocks are never read at quite one moment, which must not make for new labels. */
#define START_STEP_NS (10 * NS_PER_MS)

enum {
	N_CACHED_TASKS = 2048,
	MAX_CGROUPS = 4 * N_KNOWN_CGROUPS,
};

struct cgroup {
	uint64_t id;
	char *path;
	uint64_t path_id; /* a memo, which vouches for the other ids too */
	uint32_t unit_id, container_id;
	UT_hash_handle hh;
};

struct cached_task {
	struct sample_task task;
	struct run *run; /* a reference, so that no other gets its address */
	uint64_t labels; /* a memo */
};

struct labels {
	struct sampler_control *control;
	uint32_t host_id;
	struct containers *containers;
	struct cgroup *cgroups; /* the oldest first */
	struct cached_task tasks[N_CACHED_TASKS];
};

struct labels *labels_new(struct sampler_control *control, uint32_t host_id,
			  struct containers *containers)
{
	struct labels *labels = calloc(1, sizeof(*labels));
	if (!labels)
		return NULL;
	labels->control = control;
	labels->host_id = host_id;
	labels->containers = containers;
	/* They were known to an earlier worker. */
	memset(control->known_cgroups, 0, sizeof(control->known_cgroups));
	return labels;
}

static void ask_again(struct labels *labels, uint64_t id)
{
	__u64 *known = &labels->control->known_cgroups[id % N_KNOWN_CGROUPS];
	if (*known == id)
		*known = 0;
}

static void remove_cgroup(struct labels *labels, struct cgroup *cgroup)
{
	HASH_DEL(labels->cgroups, cgroup);
	free(cgroup->path);
	free(cgroup);
}

static struct cgroup *find_cgroup(const struct labels *labels, uint64_t id)
{
	struct cgroup *cgroup;
	HASH_FIND(hh, labels->cgroups, &id, sizeof(id), cgroup);
	return cgroup;
}

void labels_learn_cgroup(struct labels *labels, uint64_t id, const char *names, size_t size)
{
	if (find_cgroup(labels, id))
		return;
	if (HASH_COUNT(labels->cgroups) == MAX_CGROUPS) {
		ask_again(labels, labels->cgroups->id);
		remove_cgroup(labels, labels->cgroups);
	}
	CLEANUP(free) char *path = cgroup_path_from_names(names, size);
	CLEANUP(free) struct cgroup *cgroup = calloc(1, sizeof(*cgroup));
	if (!path || !cgroup)
		return;
	containers_see(labels->containers, path);
	cgroup->id = id;
	HASH_ADD(hh, labels->cgroups, id, sizeof(id), cgroup);
	if (cgroup->hh.tbl)
		TAKE(cgroup)->path = TAKE(path);
}

static int add_cgroup_strings(struct cgroup *cgroup, struct live_table *live)
{
	char unit[CGROUP_LABEL_SIZE], container[CGROUP_LABEL_SIZE];
	cgroup_path_unit(cgroup->path, unit);
	cgroup_path_container(cgroup->path, container);
	int path_id = profile_add_string(live->profile, cgroup->path);
	int unit_id = profile_add_string(live->profile, unit);
	int container_id = profile_add_string(live->profile, container);
	if (path_id < 0 || unit_id < 0 || container_id < 0)
		return -ENOMEM;
	cgroup->path_id = live_memo(live, 0, path_id);
	cgroup->unit_id = unit_id;
	cgroup->container_id = container_id;
	return 0;
}

static int add_task_name(struct profile *profile, const char name[TASK_NAME_SIZE])
{
	return string_table_add(&profile->strings, name, strnlen(name, TASK_NAME_SIZE));
}

static int add_programs(struct profile *profile, const struct sample_task *task,
			const struct run *run, struct profile_labels *record)
{
	char guess[PROGRAM_NAME_SIZE];
	if (!run)
		program_name_from_comm(task->comm, sizeof(task->comm), guess);
	int program = profile_add_string(profile, run ? run->program : guess);
	int parent = profile_add_string(profile, run ? run->parent : "");
	record->program = program;
	record->parent = parent;
	if (run && run->parent_owner != task->uid)
		record->flags |= LABELS_FOREIGN_PARENT;
	return MIN(program, parent);
}

/*
 * Without a pid they would keep a storm's starts from being summed. And if an exec was not heard
 * of, they may be another user's.
 */
static int add_with_arguments(struct profile *profile, struct profile_labels record,
			      const struct run *run)
{
	if (!run || !*run->arguments || !record.pid ||
	    (run->owner != record.uid && !(record.flags & LABELS_PRIVILEGED)))
		return profile_add_labels(profile, &record);
	char line[sizeof(ARGUMENTS_KEY) + ARGUMENTS_SIZE];
	snprintf(line, sizeof(line), ARGUMENTS_KEY "=%s", run->arguments);
	return profile_add_labels_with(profile, record, line);
}

int labels_get(struct labels *labels, struct live_table *live, const struct sample_task *task,
	       struct run *run, int64_t executed_ns)
{
	struct cached_task *cached = &labels->tasks[task->tid % N_CACHED_TASKS];
	int id = live_recall(live, 0, cached->labels);
	if (id >= 0 && cached->run == run && memcmp(&cached->task, task, sizeof(*task)) == 0)
		return id;

	struct cgroup *cgroup = find_cgroup(labels, task->cgroup_id);
	int comm = add_task_name(live->profile, task->comm),
	    thread = add_task_name(live->profile, task->thread);
	if (comm < 0 || thread < 0 ||
	    (cgroup && live_recall(live, 0, cgroup->path_id) < 0 &&
	     add_cgroup_strings(cgroup, live) < 0))
		return -ENOMEM;
	struct profile_labels record = { .pid = task->pid,
					 .tid = task->tid,
					 .uid = task->uid,
					 .flags = task->is_privileged ? LABELS_PRIVILEGED : 0,
					 .comm = comm,
					 .thread = thread,
					 .cgroup =
						 cgroup ? live_recall(live, 0, cgroup->path_id) : 0,
					 .unit = cgroup ? cgroup->unit_id : 0,
					 .container = cgroup ? cgroup->container_id : 0 };
	if (add_programs(live->profile, task, run, &record) < 0 ||
	    containers_name(labels->containers, live->profile, &record) < 0)
		return -ENOMEM;
	const struct script_context *scripts = &task->scripts;
	if (scripts->since_ns) {
		int64_t wall_ns =
			(executed_ns ?: (int64_t)scripts->since_ns) + live->wall_offset_ns;
		record.host = labels->host_id;
		record.root =
			root_id(scripts->mount_namespace, scripts->root_mount, scripts->root_inode);
		record.executed_ns = roundup(MAX(wall_ns, 0), START_STEP_NS);
	}
	id = add_with_arguments(live->profile, record, run);
	if (!cgroup) {
		ask_again(labels, task->cgroup_id);
	} else if (id >= 0) {
		struct run *old = cached->run;
		*cached = (struct cached_task){ *task, run_ref(run), live_memo(live, 0, id) };
		run_unref(old);
	}
	return id;
}
