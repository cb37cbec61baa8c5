/* Downloads debug files, through libdebuginfod's cache. */
#include <elfutils/debuginfod.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "profctl/cli/message.h"
#include "profctl/debug/jobs.h"

#define DEFAULT_LIMIT_NS (30 * NS_PER_S)
#define REDRAW_NS (100 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

struct session {
	debuginfod_client *client;
	struct notes *notes;
	bool is_hidden;
	int64_t left_ns;
	size_t n_asked, n_found, n_late;
	int error; /* the first that was not a plain "no such file" */

	/* Of the current download. */
	const char *path;
	int64_t deadline_ns;
	int64_t drawn_ns; /* 0 until it is announced */
	bool gave_up;
};

DEFINE_CLEANUP(debuginfod_client *, debuginfod_end)

/* Called at least once a second while the network is in use. Returns nonzero to give up. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	struct session *session = debuginfod_get_user_data(client);
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (now_ns >= session->deadline_ns) {
		session->gave_up = true;
		return 1;
	}
	if (now_ns - session->drawn_ns < REDRAW_NS)
		return 0;
	if (!session->drawn_ns)
		notes_add(session->notes, "asking debuginfod about %s", session->path);
	session->drawn_ns = now_ns;
	if (session->is_hidden)
		return 0;
	write_notes(stderr, session->notes);
	if (isatty(STDERR_FILENO))
		fprintf(stderr, CLEAR_LINE "  %.1f of %.1f MiB, %lld s left",
			total > 0 ? (double)done / MIB : 0, (double)MAX(total, 0) / MIB,
			(session->deadline_ns - now_ns) / NS_PER_S);
	return 0;
}

/* libdebuginfod 0.188 caches a download that we gave up as "no such file", with an empty one. */
static void forget_miss(const char *build_id)
{
	static const struct {
		const char *variable, *subdirectory;
	} caches[] = {
		{ DEBUGINFOD_CACHE_PATH_ENV_VAR, "." },
		{ "XDG_CACHE_HOME", "debuginfod_client" },
		{ "HOME", ".cache/debuginfod_client" },
		{ "HOME", ".debuginfod_client_cache" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		const char *base = getenv(caches[i].variable);
		char path[PATH_MAX];
		struct stat status;
		if (base &&
		    snprintf(path, sizeof(path), "%s/%s/%s/debuginfo", base, caches[i].subdirectory,
			     build_id) < PATH_MAX &&
		    stat(path, &status) == 0 && status.st_size == 0)
			unlink(path);
	}
}

/* Returns the path in the cache, or NULL. */
static char *download(struct session *session, const struct debug_job *job)
{
	session->path = job->request.path;
	session->deadline_ns = clock_ns(CLOCK_MONOTONIC) + session->left_ns;
	session->drawn_ns = 0;
	session->gave_up = false;
	char *path = NULL;
	int fd = session->left_ns <= 0
			 ? -ETIME
			 : debuginfod_find_debuginfo(session->client,
						     (const unsigned char *)job->missing, 0, &path);
	session->left_ns = session->deadline_ns - clock_ns(CLOCK_MONOTONIC);
	if (session->drawn_ns && !session->is_hidden && isatty(STDERR_FILENO))
		fputs(CLEAR_LINE, stderr);

	session->n_asked++;
	if (fd >= 0) {
		session->n_found++;
		close(fd);
		return path;
	}
	if (session->gave_up)
		forget_miss(job->missing);
	if (session->left_ns <= 0)
		session->n_late++;
	else if (fd != -ENOENT && !session->error)
		session->error = fd;
	return NULL;
}

static void download_missing(struct session *session, struct debug_job *jobs, size_t n)
{
	for (struct debug_job *job = jobs; job < jobs + n; job++) {
		char unused[PATH_MAX];
		if (job->state == JOB_FAILED || !build_id_debug_path(job->missing, unused))
			continue;
		char *path = download(session, job);
		job->missing[0] = '\0';
		if (!path)
			continue;
		job->request.downloads[job->request.downloads[0] ? 1 : 0] = path;
		job->state = JOB_PENDING;
	}
}

static void summarize(const struct session *session)
{
	if (session->error)
		notes_add(session->notes, "debuginfod failed: %s; check " DEBUGINFOD_URLS_ENV_VAR,
			  strerror(-session->error));
	if (session->n_late)
		notes_add(session->notes,
			  "debuginfod ran out of time with %zu of %zu files to go; "
			  "--debuginfod=TIME allows more",
			  session->n_late, session->n_asked);
	else if (session->n_asked)
		notes_add(session->notes, "debuginfod had %zu of %zu debug files", session->n_found,
			  session->n_asked);
}

int debuginfod_jobs_run(struct debug_job *jobs, size_t n, const struct debug_options *options,
			struct notes *notes)
{
	int err = debug_jobs_run(jobs, n, options, notes);
	/* The lookup of lines comes next, and names the frames too. */
	if (err < 0 || jobs->request.is_for_names)
		return err;
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
	if (!urls[strspn(urls, " ")]) {
		notes_add(notes, "--debuginfod has no server to ask; set " DEBUGINFOD_URLS_ENV_VAR);
		return 0;
	}
	CLEANUP(debuginfod_end) debuginfod_client *client = debuginfod_begin();
	if (!client)
		return -ENOMEM;
	struct session session = { .client = client,
				   .notes = notes,
				   .is_hidden = options->hides_downloads,
				   .left_ns = options->download_limit_ns ?: DEFAULT_LIMIT_NS };
	debuginfod_set_user_data(client, &session);
	debuginfod_set_progressfn(client, on_progress);

	for (int round = 0; !err && round < MAX_DOWNLOADS; round++) {
		download_missing(&session, jobs, n);
		err = debug_jobs_run(jobs, n, options, notes);
	}
	summarize(&session);
	return err;
}
