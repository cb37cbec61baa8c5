#include "profd/worker/usage.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>

#include "base/clock.h"

enum {
	FIRST_LINE_SIZE = 256
};

static int read_start(int fd, char text[FIRST_LINE_SIZE])
{
	ssize_t n = pread(fd, text, FIRST_LINE_SIZE - 1, 0);
	text[MAX(n, 0)] = '\0';
	return n < 0 ? -errno : 0;
}

int64_t process_cpu_ns(pid_t pid)
{
	clockid_t clock;
	struct timespec time;
	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
		return -ESRCH;
	return timespec_ns(time);
}

static int64_t of_processes(const struct pid_list *pids)
{
	int64_t sum_ns = 0;
	for (size_t i = 0; i < pids->n; i++) {
		int64_t used_ns = process_cpu_ns((pid_t)pids->items[i]);
		sum_ns += MAX(used_ns, 0);
	}
	return sum_ns;
}

static int64_t of_cgroup(int fd)
{
	char text[FIRST_LINE_SIZE];
	int64_t usage_us;
	if (read_start(fd, text) < 0 || sscanf(text, "usage_usec %" SCNd64, &usage_us) != 1)
		return -ENOENT;
	return usage_us * NS_PER_US;
}

static int64_t of_machine(void)
{
	CLEANUP(close) int fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
	char text[FIRST_LINE_SIZE];
	int64_t user, nice, system, irq, softirq;
	if (read_start(fd, text) < 0 ||
	    sscanf(text, "cpu %" SCNd64 "%" SCNd64 "%" SCNd64 "%*s%*s%" SCNd64 "%" SCNd64, &user,
		   &nice, &system, &irq, &softirq) != 5)
		return -ENOENT;
	return (user + nice + system + irq + softirq) * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

int64_t cpu_usage_ns(const struct settings *settings, int cgroup_usage_fd)
{
	if (settings->pids.n)
		return of_processes(&settings->pids);
	return settings->cgroup[0] ? of_cgroup(cgroup_usage_fd) : of_machine();
}

/* The kernel adds a child's time to its parent's when that has waited for it. */
static int64_t ended_children_cpu_ns(pid_t pid)
{
	char text[4 * FIRST_LINE_SIZE];
	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	CLEANUP(fclose) FILE *file = fopen(text, "re");
	const char *fields = file && fgets(text, sizeof(text), file) ? strrchr(text, ')') : NULL;
	int64_t user, system;
	if (!fields || sscanf(fields, ")%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%*s%" SCNd64 "%" SCNd64,
			      &user, &system) != 2)
		return 0;
	return (user + system) * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

struct children_usage children_usage(pid_t pid)
{
	struct children_usage usage = { .cpu_ns = ended_children_cpu_ns(pid) };
	char pattern[64];
	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/children", pid);
	glob_t lists = { 0 };
	glob(pattern, GLOB_NOSORT, NULL, &lists);
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		CLEANUP(fclose) FILE *list = fopen(lists.gl_pathv[i], "re");
		for (pid_t child; list && fscanf(list, "%d", &child) == 1; usage.n++) {
			usage.cpu_ns += MAX(process_cpu_ns(child), 0);
			usage.private_bytes += process_resident_bytes(child).private;
		}
	}
	globfree(&lists);
	return usage;
}

struct resident_bytes process_resident_bytes(pid_t pid)
{
	char text[FIRST_LINE_SIZE];
	snprintf(text, sizeof(text), "/proc/%d/statm", pid);
	CLEANUP(close) int fd = open(text, O_RDONLY | O_CLOEXEC);
	read_start(fd, text);
	char *next = text + strcspn(text, " ");
	uint64_t n_resident = strtoull(next, &next, 10), n_shared = strtoull(next, NULL, 10);
	return (struct resident_bytes){ n_resident * getpagesize(),
					(n_resident - n_shared) * getpagesize() };
}
