#include "pipeline/labels/containers.h"

#include <utlist.h>

#include "proc/cgroup_path.h"
#include "proc/container_names.h"

#define PATIENCE_NS (2 * NS_PER_S)
#define RETRY_NS (1 * NS_PER_S) /* kubelet links to a container's log only once it has started */
#define LATE_RETRY_NS (5 * NS_PER_MINUTE)
#define REFRESH_NS (10 * NS_PER_S)

/* A user's home may stall, and must not hold up the names of the system's containers. */
#define SYSTEM_LANE (UINT64_MAX - 1)
#define USERS_LANE (UINT64_MAX - 2)

struct container {
	struct job job;
	struct containers *owner;
	struct container *prev, *next; /* while it is looked up */
	struct container_names names;  /* then they are the job's */
	int64_t asked_ns, used_ns;
	unsigned n_tries;
	UT_hash_handle hh;
	char cgroup[]; /* its topmost */
};

static bool is_in_lookup(const struct container *container)
{
	return container->prev;
}

static void run_lookup(struct job *job)
{
	struct container *container = (struct container *)job;
	struct host *host = container->owner->host;
	struct request request = { .kind = REQUEST_CONTAINER_NAMES };
	snprintf(request.path, sizeof(request.path), "%s", container->cgroup);
	CLEANUP(close) int fd = host->open(host, &request);
	struct container_names names;
	if (fd >= 0 && pread(fd, &names, sizeof(names), 0) == sizeof(names) &&
	    container_names_are_valid(&names))
		container->names = names;
}

static void finish_lookup(struct job *job)
{
	struct container *container = (struct container *)job;
	DL_DELETE(container->owner->in_lookup, container);
	container->prev = NULL;
}

static bool spend_allowance(struct containers *containers)
{
	int64_t next_ns = MAX(containers->spent_until_ns, containers->now_ns) + USER_LOOKUP_GAP_NS;
	if (next_ns > containers->now_ns + USER_LOOKUP_BURST * USER_LOOKUP_GAP_NS)
		return false;
	containers->spent_until_ns = next_ns;
	return true;
}

static void look_up(struct containers *containers, struct container *container)
{
	bool is_users = strstr(container->cgroup, "/user@");
	if (is_in_lookup(container) || (is_users && !spend_allowance(containers)))
		return;
	container->job = (struct job){ .run = run_lookup,
				       .finish = finish_lookup,
				       .lane = is_users ? USERS_LANE : SYSTEM_LANE };
	container->asked_ns = containers->now_ns;
	container->n_tries++;
	DL_APPEND(containers->in_lookup, container);
	containers->host->submit(containers->host, JOB_READS_FILE, &container->job);
}

static bool make_room(struct containers *containers)
{
	if (HASH_COUNT(containers->by_cgroup) < MAX_CONTAINERS)
		return true;
	struct container *stalest = NULL;
	for (struct container *each = containers->by_cgroup; each; each = each->hh.next)
		if (!is_in_lookup(each) && (!stalest || each->used_ns < stalest->used_ns))
			stalest = each;
	if (!stalest)
		return false;
	HASH_DEL(containers->by_cgroup, stalest);
	free(stalest);
	return true;
}

static struct container *add(struct containers *containers, const char *cgroup, size_t length)
{
	CLEANUP(free)
	struct container *container =
		make_room(containers) ? calloc(1, sizeof(*container) + length + 1) : NULL;
	if (!container)
		return NULL;
	container->owner = containers;
	memcpy(container->cgroup, cgroup, length);
	// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's lists
	HASH_ADD_KEYPTR(hh, containers->by_cgroup, container->cgroup, length, container);
	if (!container->hh.tbl)
		return NULL;
	look_up(containers, container);
	return TAKE(container);
}

/* NULL if @cgroup is in no container. */
static struct container *get(struct containers *containers, const char *cgroup)
{
	size_t length = cgroup_path_container_top(cgroup);
	if (!length)
		return NULL;
	struct container *container;
	HASH_FIND(hh, containers->by_cgroup, cgroup, length, container);
	container = container ?: add(containers, cgroup, length);
	if (container)
		container->used_ns = containers->now_ns;
	return container;
}

void containers_see(struct containers *containers, const char *cgroup)
{
	struct container *container = get(containers, cgroup);
	/* Within a container, systemd may make cgroups all the time. */
	if (container && (strcmp(cgroup, container->cgroup) == 0 ||
			  containers->now_ns - container->asked_ns >= REFRESH_NS))
		look_up(containers, container);
}

int containers_name(struct containers *containers, struct profile *profile,
		    struct profile_labels *labels)
{
	const struct container *container =
		labels->container ? get(containers, profile_string(profile, labels->cgroup)) : NULL;
	if (!container || is_in_lookup(container))
		return 0;
	int name = profile_add_string(profile, container->names.name);
	int pod = profile_add_string(profile, container->names.pod);
	int namespace = profile_add_string(profile, container->names.namespace);
	if (name < 0 || pod < 0 || namespace < 0)
		return -ENOMEM;
	labels->container_name = name;
	labels->pod = pod;
	labels->namespace = namespace;
	return 0;
}

void containers_name_samples(struct containers *containers, struct profile *profile)
{
	CLEANUP(free)
	int *new_ids = containers->by_cgroup ? calloc(profile->labels.n, sizeof(*new_ids)) : NULL;
	if (!new_ids)
		return;
	ARRAY_FOR_EACH(sample, &profile->samples) {
		struct profile_labels labels = profile->labels.items[sample->labels];
		if (!labels.container || labels.container_name)
			continue;
		int *id = &new_ids[sample->labels];
		if (!*id)
			*id = containers_name(containers, profile, &labels)
				      ?: profile_add_labels(profile, &labels);
		if (*id > 0)
			sample->labels = *id;
	}
}

bool containers_have_settled(const struct containers *containers, int64_t time_ns)
{
	/* What was heard of just before a question is looked up just after it. */
	for (const struct container *each = containers->in_lookup; each; each = each->next)
		if (containers->now_ns - MIN(each->asked_ns, time_ns) < PATIENCE_NS)
			return false;
	return true;
}

static bool is_retry_due(const struct container *container, int64_t now_ns)
{
	int64_t n = container->n_tries;
	if (n < MAX_CONTAINER_TRIES)
		return now_ns - container->asked_ns >= n * n * RETRY_NS;
	return container->used_ns - container->asked_ns >= LATE_RETRY_NS;
}

void containers_retry(struct containers *containers)
{
	for (struct container *each = containers->by_cgroup; each; each = each->hh.next)
		if (!is_in_lookup(each) && !*each->names.name &&
		    is_retry_due(each, containers->now_ns))
			look_up(containers, each);
}

struct container_counts containers_count(const struct containers *containers)
{
	struct container_counts counts = { 0 };
	for (const struct container *each = containers->by_cgroup; each; each = each->hh.next)
		if (!is_in_lookup(each))
			++*(*each->names.name ? &counts.n_named : &counts.n_unnamed);
	return counts;
}
