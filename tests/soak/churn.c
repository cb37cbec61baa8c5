/*
 * churn ROUND PROCESSES BINARIES: starts that many short processes, one after another. BINARIES of
 * them run a new copy of this program, with a build ID and a function's name of its own, which
 * works for long enough to be sampled and is soon deleted. The others only fork, or exec and exit.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../system/programs/burn.h"

/* It is in this function's name, and in the build ID that soak.bats gives. */
#define MARK "XXXXXXXX"

enum {
	N_KEPT_COPIES = 16,
	PATH_SIZE = 32,
};

FUNCTION void work_XXXXXXXX(void)
{
	burn(4);
}

/* With no @path it only forks. */
static void run(const char *path, const char *task)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(path ? execl(path, path, task, NULL) : 0);
	int status;
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0)
		errx(1, "a child failed");
}

static void run_new_copy(const char *self, size_t size, unsigned number)
{
	/* On a busy machine, a file that went at once would often go unread. */
	static char paths[N_KEPT_COPIES][PATH_SIZE];
	static unsigned n_copies;
	char *path = paths[n_copies++ % N_KEPT_COPIES];
	unlink(path);
	snprintf(path, PATH_SIZE, "./copy-%08x", number);
	char *copy = malloc(size);
	if (!copy)
		err(1, "malloc");
	memcpy(copy, self, size);
	for (char *at = copy; (at = memmem(at, copy + size - at, MARK, strlen(MARK)));)
		at = mempcpy(at, strchr(path, '-') + 1, strlen(MARK));
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0755);
	if (fd < 0 || write(fd, copy, size) != (ssize_t)size || close(fd) < 0)
		err(1, "%s", path);
	free(copy);
	run(path, "work");
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "work") == 0)
		work_XXXXXXXX();
	if (argc != 4)
		return argc == 2 ? 0 : 2;

	unsigned round = strtoul(argv[1], NULL, 10), n_processes = strtoul(argv[2], NULL, 10);
	unsigned n_binaries = strtoul(argv[3], NULL, 10);
	struct stat status;
	int fd = open(argv[0], O_RDONLY | O_CLOEXEC);
	const char *self = fstat(fd, &status) < 0
				   ? MAP_FAILED
				   : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (self == MAP_FAILED)
		err(1, "%s", argv[0]);
	for (unsigned i = 0; i < n_processes; i++) {
		if (i % (n_processes / n_binaries) == 0)
			run_new_copy(self, status.st_size, round * n_processes + i);
		else
			run(i % 2 ? argv[0] : NULL, "exit");
	}
	return 0;
}
