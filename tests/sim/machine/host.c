#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <utlist.h>

#include "sim.h"

/* Long after the libraries were built, so that no run depends on when that was. */
#define BOOT_WALL_NS (4100000000LL * NS_PER_S)

int64_t sim_wall_ns(const struct sim *sim)
{
	return BOOT_WALL_NS + sim->now_ns;
}

static int64_t now_ns(struct host *host, clockid_t clock)
{
	const struct sim *sim = (struct sim *)host;
	return clock == CLOCK_REALTIME ? sim_wall_ns(sim) : sim->now_ns;
}

static void sleep_ns(struct host *host, int64_t duration_ns)
{
	((struct sim *)host)->now_ns += duration_ns;
}

static bool is_running(struct host *host, uint32_t pid)
{
	return pid >= FIRST_PID && sim_process((struct sim *)host, pid)->is_alive;
}

static void submit(struct host *host, enum job_kind kind, struct job *job)
{
	struct sim *sim = (struct sim *)host;
	int64_t delay_ns = (int64_t)sim_random(sim, sim->max_job_delay_ns + 1);
	assert_int_equal(
		ARRAY_PUSH(&sim->jobs, (struct sim_job){ job, kind, sim->now_ns + delay_ns }), 0);
}

static bool is_first_in_lane(const struct sim_job *jobs, size_t n_before, const struct sim_job *job)
{
	for (size_t i = 0; i < n_before; i++)
		if (jobs[i].kind == job->kind && jobs[i].job->lane == job->job->lane)
			return false;
	return true;
}

void sim_run_jobs(struct sim *sim)
{
	size_t n_left = 0;
	for (size_t i = 0; i < sim->jobs.n; i++) {
		struct sim_job job = sim->jobs.items[i];
		if (MAX(job.due_ns, sim->stalled_until_ns[job.kind]) > sim->now_ns ||
		    !is_first_in_lane(sim->jobs.items, n_left, &job)) {
			sim->jobs.items[n_left++] = job;
			continue;
		}
		sim->now_ns += NS_PER_US;
		job.job->run(job.job);
		DL_APPEND(sim->jobs_run, job.job);
	}
	sim->jobs.n = n_left;
}

/* A copy in memory stands for a file that may not be held open. */
static int open_library(struct sim *sim, size_t library)
{
	if (sim->is_missing[library])
		return -ENOENT;
	char path[PATH_MAX + 32] = "";
	assert_true(readlink("/proc/self/exe", path, PATH_MAX) > 0);
	sprintf(basename(path), "lib%zu.so", library);
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	assert_true(fd >= 0);
	if (!sim->is_on_other_mount[library])
		return TAKE_FD(fd);
	int copy_fd = memfd_create("library", MFD_CLOEXEC);
	assert_true(sendfile(copy_fd, fd, NULL, MIB) > 0);
	assert_int_equal(futimens(copy_fd, (struct timespec[2]){ { 1, 0 }, { 1, 0 } }), 0);
	lseek(copy_fd, 0, SEEK_SET);
	return copy_fd;
}

static int open_text(struct sim *sim, const struct request *request)
{
	int fd = memfd_create("text", MFD_CLOEXEC);
	FILE *out = fdopen(dup(fd), "w");
	if (request->kind == REQUEST_MAPS)
		sim_write_maps(sim, request->lineage.pids[0], out);
	if (request->kind == REQUEST_KALLSYMS)
		sim_write_kallsyms(sim, out);
	for (uint32_t pid = FIRST_PID; request->kind == REQUEST_PIDS && pid < FIRST_PID + N_PIDS;
	     pid++)
		if (sim_process(sim, pid)->is_alive)
			fwrite(&pid, sizeof(pid), 1, out);
	fclose(out);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

static int open_requested(struct host *host, const struct request *request)
{
	struct sim *sim = (struct sim *)host;
	sim_log(sim, "a job opens %u of %u %s", request->kind, request->lineage.pids[0],
		request->path);
	switch (request->kind) {
	case REQUEST_MAPPED_FILE:
		return open_library(sim, request->identity.inode - 1);
	case REQUEST_PERF_MAP: {
		int fd = sim_process(sim, request->own_pid)->perf_map_fd;
		return fd < 0 ? -ENOENT : dup(fd);
	}
	case REQUEST_MAPS:
		return is_running(host, request->lineage.pids[0]) ? open_text(sim, request)
								  : -ESRCH;
	case REQUEST_PIDS:
	case REQUEST_KALLSYMS:
	case REQUEST_MODULES:
		return open_text(sim, request);
	case REQUEST_READER:
		sim->n_readers_requested++;
		return -EAGAIN;
	default:
		return -ENOENT;
	}
}

static volatile uint64_t *begin_parsing(struct host *host, UNUSED uint64_t tag)
{
	return &((struct sim *)host)->busy_tag;
}

void sim_host_init(struct sim *sim)
{
	sim->host = (struct host){ submit,	   is_running, now_ns,
				   open_requested, sleep_ns,   begin_parsing };
}
