#include "profctl/record/processes.h"

#include <poll.h>
#include <sys/syscall.h>

#include "abi/family.h"
#include "profctl/cli/message.h"

int watched_processes_open(struct watched_processes *watched, selector_numbers *pids)
{
	if (pids->n > MAX_NAMED_PIDS)
		return FAIL_USAGE(
			"-p takes at most %d processes; name their parent, or their unit with -u",
			MAX_NAMED_PIDS);
	if (ARRAY_RESERVE(&watched->fds, pids->n) < 0)
		return FAIL_NO_MEMORY();
	size_t n_named = pids->n;
	pids->n = 0;
	for (size_t i = 0; i < n_named; i++) {
		uint32_t pid = pids->items[i];
		if (!pid || pid > INT32_MAX)
			return FAIL_USAGE("-p: %u is no process id", pid);
		int fd = (int)syscall(SYS_pidfd_open, pid, 0);
		if (fd >= 0) {
			watched->fds.items[watched->fds.n++] = fd;
			pids->items[pids->n++] = pid;
		} else if (errno == ESRCH) {
			/* A list from pgrep is stale at once where workers come and go. */
			print_note("there is no process %u", pid);
		} else if (errno == EINVAL || errno == ENOENT) {
			return FAIL("%u is a thread; give its process, the Tgid in /proc/%u/status",
				    pid, pid);
		} else {
			return FAIL("cannot watch process %u: %s", pid, strerror(errno));
		}
	}
	return n_named && !pids->n ? EXIT_FAILURE : 0;
}

int watched_processes_next(struct watched_processes *watched)
{
	for (; watched->fds.n; watched->fds.n--) {
		struct pollfd last = { .fd = watched->fds.items[watched->fds.n - 1],
				       .events = POLLIN };
		if (poll(&last, 1, 0) <= 0)
			return last.fd;
		close(last.fd);
	}
	return -1;
}

void watched_processes_close(struct watched_processes *watched)
{
	ARRAY_FOR_EACH(fd, &watched->fds)
		close(*fd);
	ARRAY_RELEASE(&watched->fds);
}
