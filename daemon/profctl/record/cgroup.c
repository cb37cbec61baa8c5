#include "profctl/record/cgroup.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "profctl/cli/message.h"

/* A process that is exiting cannot be moved, and holds its cgroup until its memory is freed. */
#define REMOVE_TIMEOUT_NS (10 * NS_PER_S)

static char *read_own_cgroup(void)
{
	CLEANUP(fclose) FILE *file = fopen("/proc/self/cgroup", "re");
	char *path = NULL;
	for (char line[PATH_MAX + 64]; file && fgets(line, sizeof(line), file);)
		if (sscanf(line, "0::%m[^\n]", &path) == 1)
			break;
	return path;
}

/* mountinfo writes white space and backslashes in octal. */
static void unescape(char *text)
{
	char *out = text;
	for (unsigned char byte; *text; out++)
		if (sscanf(text, "\\%3hho", &byte) == 1) {
			*out = byte;
			text += strnlen(text, 4);
		} else {
			*out = *text++;
		}
	*out = '\0';
}

/* In a container, a mount may show only the part of the hierarchy that is below its root. */
static char *find_directory(const char *cgroup)
{
	CLEANUP(fclose) FILE *file = fopen("/proc/self/mountinfo", "re");
	CLEANUP(free) char *line = NULL;
	for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
		CLEANUP(free) char *root = NULL;
		CLEANUP(free) char *mount = NULL;
		if (!strstr(line, " - cgroup2 ") ||
		    sscanf(line, "%*s %*s %*s %ms %ms", &root, &mount) != 2)
			continue;
		unescape(root);
		unescape(mount);
		size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
		if (strncmp(cgroup, root, length) != 0 || (cgroup[length] && cgroup[length] != '/'))
			continue;
		const char *below = strcmp(cgroup, "/") == 0 ? "" : cgroup + length;
		char *directory;
		return asprintf(&directory, "%s%s", mount, below) < 0 ? NULL : directory;
	}
	return NULL;
}

int private_cgroup_create(struct private_cgroup *cgroup)
{
	CLEANUP(free) char *own = read_own_cgroup();
	CLEANUP(free) char *parent = own ? find_directory(own) : NULL;
	if (!parent)
		return FAIL(
			"a command is recorded through cgroup v2, which is not mounted where this process can find itself; mount it, or give -p or -a");

	CLEANUP(free) char *path = NULL;
	if (asprintf(&path, "%s/profd-record.XXXXXX", parent) < 0)
		return FAIL("out of memory");
	if (!mkdtemp(path))
		return FAIL("cannot make a cgroup in %s: %s; %s", parent, strerror(errno),
			    geteuid() ? "recording needs root, so run profctl with sudo"
				      : "in a container, cgroup v2 must be mounted writable");
	/* Runtimes read their own cgroup's limits, as whichever user the command becomes. */
	chmod(path, 0755);
	*cgroup = (struct private_cgroup){ .parent = TAKE(parent), .path = TAKE(path) };
	return 0;
}

static FILE *open_members(const char *directory, const char *mode)
{
	CLEANUP(free) char *path = NULL;
	return asprintf(&path, "%s/cgroup.procs", directory) < 0 ? NULL : fopen(path, mode);
}

static int move_process(const char *directory, pid_t pid)
{
	CLEANUP(fclose) FILE *members = open_members(directory, "we");
	return members && dprintf(fileno(members), "%d", pid) > 0 ? 0 : -errno;
}

int private_cgroup_enter(const struct private_cgroup *cgroup)
{
	return move_process(cgroup->path, getpid());
}

/* Sends each process @signal, or with none, moves it out and removes the directories. */
static void sweep(const struct private_cgroup *cgroup, int signal)
{
	FTS *tree = fts_open((char *[]){ cgroup->path, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	if (!tree)
		return;
	for (const FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_DP)
			continue;
		CLEANUP(fclose) FILE *members = open_members(entry->fts_path, "re");
		/* A member from another pid namespace is listed as 0. */
		for (pid_t pid; members && fscanf(members, "%d", &pid) == 1;)
			if (pid > 0 && signal)
				kill(pid, signal);
			else if (pid > 0)
				move_process(cgroup->parent, pid);
		if (!signal)
			rmdir(entry->fts_path);
	}
	fts_close(tree);
}

void private_cgroup_signal(const struct private_cgroup *cgroup, int signal)
{
	sweep(cgroup, signal);
}

void private_cgroup_remove(struct private_cgroup *cgroup)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + REMOVE_TIMEOUT_NS;
	while (cgroup->path && rmdir(cgroup->path) < 0 && errno != ENOENT) {
		if (errno != EBUSY || clock_ns(CLOCK_MONOTONIC) > deadline_ns) {
			print_note("cannot remove the cgroup %s: %s", cgroup->path,
				   strerror(errno));
			break;
		}
		sweep(cgroup, 0);
		usleep(1000);
	}
	free(TAKE(cgroup->path));
	free(TAKE(cgroup->parent));
}
