#include "profd/monitor/sampling/heap_probes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/companion.h"
#include "profd/log.h"

#define HEAP_PROVIDER "profd_heap"

struct search {
	attachments *list;
	const struct settings *settings;
	const struct probe_programs *programs;
	uint32_t event;
	struct heap_files *files;
	struct statx installed;
	uint32_t n_tries; /* each parses a file that anyone may have made */
};

/* Without asking the file system, which may be stalled. */
static int identify(const char *path, struct statx *ret)
{
	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_UID, ret) < 0 ? -errno
											 : 0;
}

static int attach_file(struct search *search, const char *path, uint64_t inode)
{
	struct probe_name probe = { .group = HEAP_PROVIDER, .name = "release" };
	if ((size_t)snprintf(probe.file, sizeof(probe.file), "%s", path) >= sizeof(probe.file))
		return log_error(-ENAMETOOLONG, "cannot probe %s", path);
	search->n_tries++;
	int err =
		probes_attach_file(search->list, &probe, search->programs->release, search->event);
	snprintf(probe.name, sizeof(probe.name), "allocate");
	err = err
		      ?: probes_attach_file(search->list, &probe, search->programs->allocate,
					    search->event);
	if (!err)
		search->files->inodes[search->files->n++] = inode;
	return err;
}

/* A probe keeps its file system busy, and the service runs for ever and for no one user. */
static bool may_probe(const struct search *search, const struct statx *copy)
{
	return search->n_tries < MAX_HEAP_FILES &&
	       (search->settings->is_recording ||
		(copy->stx_uid == search->installed.stx_uid &&
		 copy->stx_dev_major == search->installed.stx_dev_major &&
		 copy->stx_dev_minor == search->installed.stx_dev_minor));
}

/* @line is one of /proc/PID/maps. By its range, the file is found even once it is deleted. */
static void attach_mapping(struct search *search, uint32_t pid, const char *line)
{
	char path[64], *rest;
	uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
	struct statx copy;
	if (identify(path, &copy) < 0)
		return;
	search->files->was_loaded = true;
	if (!heap_files_have(search->files, copy.stx_ino) &&
	    (!may_probe(search, &copy) || attach_file(search, path, copy.stx_ino) < 0))
		search->files->unprobed_pid = pid;
}

static FILE *open_stream(int fd)
{
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (!stream)
		close_cleanup(&fd);
	return stream;
}

static void search_process(struct search *search, uint32_t pid)
{
	CLEANUP(fclose) FILE *maps = open_stream(open_process_maps(pid));
	CLEANUP(free) char *line = NULL;
	for (size_t capacity = 0; maps && getline(&line, &capacity, maps) > 0;)
		if (strstr(line, " r-xp ") && is_heap_library(line))
			attach_mapping(search, pid, line);
}

static void search_scope(struct search *search, struct process_scope scope)
{
	CLEANUP(fclose) FILE *pids = open_stream(list_processes(scope));
	for (uint32_t pid; pids && fread(&pid, sizeof(pid), 1, pids) == 1;)
		search_process(search, pid);
	const struct pid_list *named = &search->settings->pids;
	if (named->n && !search->files->was_loaded)
		log_message("process %u has not loaded " HEAP_LIBRARY
			    "%s, so its heap cannot be sampled; start it with LD_PRELOAD=%s",
			    named->items[0], named->n > 1 ? ", nor have the others" : "",
			    search->files->installed);
}

int heap_probes_attach(attachments *list, const struct settings *settings,
		       struct process_scope scope, const struct probe_programs *programs,
		       struct heap_files *ret)
{
	const struct event_spec *heap = event_list_find(&settings->events, SOURCE_HEAP);
	if (!heap)
		return 0;
	struct search search = { .list = list,
				 .settings = settings,
				 .programs = programs,
				 .event = heap - settings->events.items,
				 .files = ret };
	if (companion_find(HEAP_LIBRARY, HEAP_LIBRARY_DIRECTORY, ret->installed) < 0 ||
	    identify(ret->installed, &search.installed) < 0) {
		log_message("the heap needs " HEAP_LIBRARY
			    ", which is neither beside profd nor in " HEAP_LIBRARY_DIRECTORY
			    "; install it");
		return -ENOENT;
	}
	int err = attach_file(&search, ret->installed, search.installed.stx_ino);
	if (!err)
		search_scope(&search, scope);
	return err;
}
