#include "profd/worker/heap_watch.h"

#include <ctype.h>

#include "profd/log.h"

/* Anyone may read the status, so only the log has the @path, which may be NULL. */
static void complain(struct heap_watch *watch, uint32_t pid, const char *path)
{
	if (watch->complaint[0])
		return;
	snprintf(
		watch->complaint, sizeof(watch->complaint),
		"The heap of process %u is not sampled: it has another file than the %.300s that was "
		"there when profd started. Preload that one, or run 'profctl record -e heap -p %u', "
		"which probes the process's own.",
		pid, watch->setup->heap_files.installed, pid);
	log_message("%s%s%s", watch->complaint, path ? " It loaded " : "", path ?: "");
	for (char *c = watch->complaint; *c; c++)
		if (!isascii(*c))
			*c = '?';
}

void heap_watch_init(struct heap_watch *watch, const struct worker_setup *setup)
{
	*watch = (struct heap_watch){ .setup = setup, .was_loaded = setup->heap_files.was_loaded };
	if (setup->heap_files.unprobed_pid)
		complain(watch, setup->heap_files.unprobed_pid, NULL);
}

void heap_watch_see(struct heap_watch *watch, const struct side_event *event)
{
	const struct heap_files *files = &watch->setup->heap_files;
	const struct reported_mapping *mapping = &event->mapping;
	if (!files->n || event->kind != SIDE_MAP || !event->pid || !is_heap_library(mapping->path))
		return;
	watch->was_loaded = true;
	if (!heap_files_have(files, mapping->identity.inode))
		complain(watch, event->pid, mapping->path);
}

const char *heap_watch_warning(const struct heap_watch *watch, const struct totals *totals)
{
	const struct settings *settings = &watch->setup->settings;
	const struct event_spec *heap = event_list_find(&settings->events, SOURCE_HEAP);
	/* A recording's log is its terminal, which has shown the complaint already. */
	if (!settings->is_recording)
		return watch->complaint[0] ? watch->complaint : NULL;
	if (!heap || watch->complaint[0] || totals->kept_by_event[heap - settings->events.items])
		return NULL;
	if (watch->was_loaded)
		return "The heap library was loaded, and little went through it. Static and Go programs, "
		       "mmap and an allocator that is linked into the program pass it by.";
	return "No process had the heap library. It must be in LD_PRELOAD when a process starts, "
	       "and static, setuid and 32-bit programs do not load it.";
}
