#include "profd/worker/cpu_usage.h"

#include <fcntl.h>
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

static int64_t of_process(pid_t pid)
{
	clockid_t clock;
	struct timespec time;
	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
		return -ESRCH;
	return timespec_ns(time);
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
	if (settings->only_pid)
		return of_process((pid_t)settings->only_pid);
	return settings->cgroup[0] ? of_cgroup(cgroup_usage_fd) : of_machine();
}
