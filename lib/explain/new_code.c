#include "explain/new_code.h"

#include <pthread.h>

#include "debuginfo/dated_file.h"
#include "debuginfo/source_versions.h"

enum {
	MAX_SCRIPTS = 256,
	PATIENCE_S = 1,
};

static bool has_file(const struct profile *profile, const char *path, const char *build_id)
{
	ARRAY_FOR_EACH(file, &profile->files)
		if (!strcmp(profile_string(profile, file->path), path) &&
		    (!build_id || !strcmp(profile_string(profile, file->build_id), build_id)))
			return true;
	return false;
}

static bool has_new_binary(const struct profile *before, const struct profile *after)
{
	ARRAY_FOR_EACH(file, &after->files) {
		const char *path = profile_string(after, file->path);
		if (file->build_id && has_file(before, path, NULL) &&
		    !has_file(before, path, profile_string(after, file->build_id)))
			return true;
	}
	return false;
}

struct lookup {
	int root_fd;
	struct file_date date;
	char path[PATH_MAX];
};

static void *look_up(void *context)
{
	struct lookup *lookup = context;
	CLEANUP(close)
	UNUSED int fd = dated_file_open(lookup->root_fd, lookup->path, &lookup->date);
	return NULL;
}

/* When @path changed, or 0; -ETIME if its file system is stuck, which may be the very incident. */
static int64_t find_change_ns(int root_fd, const char *path)
{
	CLEANUP(free) struct lookup *lookup = calloc(1, sizeof(*lookup));
	pthread_t thread;
	if (!lookup)
		return 0;
	lookup->root_fd = root_fd;
	snprintf(lookup->path, sizeof(lookup->path), "%s", path);
	if (pthread_create(&thread, NULL, look_up, lookup) != 0)
		return 0;
	struct timespec deadline;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += PATIENCE_S;
	if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
		return lookup->date.changed_ns;
	pthread_detach(thread);
	lookup = NULL; /* the thread keeps it */
	return -ETIME;
}

/* What the earlier side has of the interpreter that a process of the later side runs. */
struct forebears {
	int64_t executed_ns; /* of the oldest, or INT64_MAX */
	bool has_process;    /* that very one */
};

static struct forebears find_forebears(const struct profile *before, const char *comm, uint32_t pid)
{
	struct forebears found = { .executed_ns = INT64_MAX };
	ARRAY_FOR_EACH(labels, &before->labels) {
		found.has_process |= labels->pid == pid;
		if (labels->executed_ns && !strcmp(profile_string(before, labels->comm), comm))
			found.executed_ns = MIN(found.executed_ns, labels->executed_ns);
	}
	return found;
}

/* The process with the most samples among those that run scripts, or NULL. */
static const struct profile_labels *find_busiest(const struct side sides[N_SIDES],
						 uint64_t *weights)
{
	const struct profile *after = sides[SIDE_MAIN].profile;
	ARRAY_FOR_EACH(sample, &after->samples)
		weights[sample->labels] += sample->weight;
	uint32_t best = 0;
	weights[0] = 0;
	for (uint32_t id = 1; id < after->labels.n; id++)
		if (after->labels.items[id].executed_ns && weights[id] > weights[best])
			best = id;
	return best ? &after->labels.items[best] : NULL;
}

static int has_new_script(const struct side sides[N_SIDES], struct time_range lead_up)
{
	const struct profile *after = sides[SIDE_MAIN].profile;
	CLEANUP(free) uint64_t *weights = calloc(after->labels.n, sizeof(*weights));
	CLEANUP(free) bool *is_seen = calloc(after->strings.offsets.n, sizeof(*is_seen));
	if (!weights || !is_seen)
		return -ENOMEM;
	const struct profile_labels *process = find_busiest(sides, weights);
	if (!process)
		return 0;
	struct forebears old = find_forebears(sides[SIDE_BASE].profile,
					      profile_string(after, process->comm), process->pid);
	struct time_range window = { old.executed_ns, process->executed_ns };
	if (range_is_empty(window) && !old.has_process)
		window = (struct time_range){ MAX(old.executed_ns, lead_up.start_ns),
					      lead_up.end_ns };
	CLEANUP(close)
	int root_fd = range_is_empty(window) ? -1 : open_root_of_scripts(after, process);

	size_t n_scripts = 0;
	ARRAY_FOR_EACH(frame, &after->frames) {
		const char *path = profile_string(after, frame->source);
		if (frame->kind != FRAME_INTERPRETED || *path != '/' || is_seen[frame->source])
			continue;
		is_seen[frame->source] = true;
		int64_t changed_ns = root_fd < 0 || n_scripts++ == MAX_SCRIPTS
					     ? -1
					     : find_change_ns(root_fd, path);
		if (changed_ns < 0)
			return 0;
		if (changed_ns > window.start_ns && changed_ns <= window.end_ns)
			return 1;
	}
	return 0;
}

int has_new_code(const struct side sides[N_SIDES], struct time_range lead_up)
{
	if (has_new_binary(sides[SIDE_BASE].profile, sides[SIDE_MAIN].profile))
		return 1;
	return has_new_script(sides, lead_up);
}
