#include "profctl/debug/jobs.h"

#include <sys/sysinfo.h>

#include "base/clock.h"
#include "profctl/debug/child.h"

enum {
	MAX_SECONDS = 60,
	MAX_SEARCH_SECONDS = 2 * STALL_SECONDS,
	MAX_STALLS = 4,
};

/* A source map follows, unless there is an error. */
struct reply_header {
	int32_t error;
	char missing[BUILD_ID_TEXT_SIZE];
};

struct job_list {
	struct debug_job *items;
	size_t n;
	unsigned n_stalls;
	struct notes *notes;
};

static void note_failure(struct notes *notes, const struct debug_job *job, int error)
{
	char reason[128];
	if (error == -ETIME)
		snprintf(reason, sizeof(reason), "it took over %d s; --no-inline skips it",
			 MAX_SECONDS);
	else
		snprintf(reason, sizeof(reason), "%s",
			 error == -EBADMSG     ? "it is damaged, or of an unknown kind"
			 : error == -ETIMEDOUT ? "its file system does not answer"
					       : strerror(-error));
	notes_add(notes, "cannot read the debug information of %s: %s", job->request.path, reason);
}

static bool is_beside(const char *path, const char *other)
{
	size_t length = (strrchr(path, '/') ?: path) - path;
	return strncmp(path, other, length + 1) == 0;
}

/* A file system that stalls holds many files, and each would cost the same wait. */
static void fail(struct job_list *jobs, struct debug_job *failed, int error)
{
	note_failure(jobs->notes, failed, error);
	failed->state = JOB_FAILED;
	if (error != -ETIMEDOUT)
		return;
	if (++jobs->n_stalls == MAX_STALLS)
		notes_add(jobs->notes, "no more debug files are read, since %d have stalled",
			  MAX_STALLS);
	for (struct debug_job *job = jobs->items; job < jobs->items + jobs->n; job++)
		if (job->state == JOB_PENDING &&
		    (jobs->n_stalls >= MAX_STALLS ||
		     is_beside(failed->request.path, job->request.path)))
			job->state = JOB_FAILED;
}

static void search_all(const void *context, FILE *reply)
{
	const struct job_list *jobs = context;
	for (const struct debug_job *job = jobs->items; job < jobs->items + jobs->n; job++) {
		fputc(job->state == JOB_PENDING && has_debug_file(&job->request), reply);
		fflush(reply);
	}
}

/* Most files have no debug file, and one child can tell that for all of them. */
static void settle_missing(struct job_list *jobs, scmp_filter_ctx filter)
{
	struct debug_child child;
	debug_child_start(&child, filter, MAX_SEARCH_SECONDS * NS_PER_S, search_all, jobs);
	while (child.pid)
		debug_children_wait(&child, 1);
	for (size_t i = 0; i < MIN(jobs->n, child.reply.n); i++) {
		struct debug_job *job = &jobs->items[i];
		if (job->state != JOB_PENDING || child.reply.items[i])
			continue;
		job->state = JOB_MISSING;
		snprintf(job->missing, sizeof(job->missing), "%s", job->request.identity);
	}
	if (child.error == -ETIMEDOUT && child.reply.n < jobs->n)
		fail(jobs, &jobs->items[child.reply.n], child.error);
	ARRAY_RELEASE(&child.reply);
}

static void answer(const void *request, FILE *reply)
{
	struct reply_header header;
	memset(&header, 0, sizeof(header));
	struct source_map map = { 0 };
	header.error = read_debug_files(request, &map, header.missing);
	fwrite(&header, sizeof(header), 1, reply);
	if (!header.error)
		source_map_write(&map, reply);
}

static int take_reply(struct debug_job *job, const char *bytes, size_t size)
{
	struct reply_header header;
	if (size < sizeof(header))
		return -EBADMSG;
	memcpy(&header, bytes, sizeof(header));
	memcpy(job->missing, header.missing, sizeof(job->missing) - 1);
	if (header.error == -ENOENT) {
		job->state = JOB_MISSING;
		return 0;
	}
	if (header.error)
		return header.error < 0 && header.error > INT16_MIN ? header.error : -EBADMSG;
	job->state = JOB_ANSWERED;
	source_map_release(&job->map);
	return source_map_read(&job->map, bytes + sizeof(header), size - sizeof(header),
			       job->request.addresses.n);
}

static void collect(struct job_list *jobs, struct debug_job *job, struct debug_child *child)
{
	int err = child->error ?: take_reply(job, child->reply.items, child->reply.n);
	if (err)
		fail(jobs, job, err);
	ARRAY_RELEASE(&child->reply);
}

int debug_jobs_run(struct debug_job *jobs, size_t n, UNUSED const struct debug_options *options,
		   struct notes *notes)
{
	CLEANUP(seccomp_release) scmp_filter_ctx filter = debug_child_filter();
	if (!filter)
		return -ENOMEM;
	struct job_list list = { .items = jobs, .n = n, .notes = notes };
	settle_missing(&list, filter);

	struct debug_child children[MAX_CHILDREN] = { 0 };
	struct debug_job *running[MAX_CHILDREN] = { 0 };
	size_t n_slots = MIN((size_t)get_nprocs() + 1, MAX_CHILDREN), next = 0, n_running = 0;
	while (next < n || n_running) {
		for (size_t slot = 0; slot < n_slots; slot++) {
			for (; !running[slot] && next < n; next++) {
				if (jobs[next].state != JOB_PENDING)
					continue;
				running[slot] = &jobs[next];
				n_running++;
				debug_child_start(&children[slot], filter, MAX_SECONDS * NS_PER_S,
						  answer, &jobs[next].request);
			}
		}
		debug_children_wait(children, n_slots);
		for (size_t slot = 0; slot < n_slots; slot++) {
			if (running[slot] && !children[slot].pid) {
				collect(&list, TAKE(running[slot]), &children[slot]);
				n_running--;
			}
		}
	}
	return 0;
}
