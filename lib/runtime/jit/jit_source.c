#include "runtime/jit/jit_source.h"

#include <sys/stat.h>

/* A file's time is that of the kernel's last tick. */
#define TICK_NS (10 * NS_PER_MS)

void jit_source_init(struct jit_source *source)
{
	*source = (struct jit_source){ .file.gap = GAP_NO_JIT_MAP, .gap = GAP_NO_JIT_MAP };
}

void jit_source_reset(struct jit_source *source)
{
	jit_map_release(&source->map);
	jit_source_init(source);
}

/* Returns whether the file is the writer's own. */
static bool read_changes(struct jit_file *file, struct jit_reading *reading, int64_t written_ns,
			 const struct jit_writer *writer)
{
	bool is_stale = written_ns < writer->born_ns;
	if (!jit_place_holds(&file->place, reading)) {
		/* Once a process has gone, its path is followed in another's root. */
		if (is_stale && file->gap == GAP_NONE)
			return false;
		file->place = (struct jit_place){ 0 };
		file->was_begun_anew = true;
		file->has_skipped_own = false;
	}
	if (file->gap != GAP_NONE && is_stale) {
		jit_place_skip(&file->place, reading);
		file->gap = GAP_STALE_JIT_MAP;
		file->has_skipped_own = writer->may_be_older;
	} else {
		file->gap = GAP_NONE;
	}
	file->has_more = jit_file_read(&file->place, reading, &file->batch) > 0;
	return true;
}

void jit_file_update(struct jit_file *file, enum jit_format format, struct host *host,
		     const struct request *request, const struct jit_writer *writer)
{
	file->has_more = file->is_found = false;
	CLEANUP(close) int fd = host->open(host, request);
	if (fd == -EPERM && file->gap == GAP_NO_JIT_MAP)
		file->gap = GAP_FOREIGN_JIT_MAP;
	int64_t now_ns = host->now_ns(host, CLOCK_BOOTTIME);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return;

	int64_t modified_ns =
		(int64_t)((uint64_t)status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec);
	int64_t written_ns = modified_ns + now_ns - host->now_ns(host, CLOCK_REALTIME) + TICK_NS;
	struct jit_reading reading = {
		.format = format,
		.source.fd = fd,
		.size = status.st_size,
		.earliest_ns = file->seen_ns,
		.latest_ns = format == JIT_DUMP ? host->now_ns(host, CLOCK_BOOTTIME)
						: MAX(MIN(written_ns, now_ns), file->seen_ns + 1),
		.monotonic_offset_ns =
			now_ns - host->now_ns(host, CLOCK_MONOTONIC) - writer->monotonic_offset_ns,
	};
	bool is_unchanged = reading.size == file->size && modified_ns == file->modified_ns;
	if (!is_unchanged && !read_changes(file, &reading, written_ns, writer))
		return;
	file->is_found = true;
	if (file->has_more)
		return;
	file->size = reading.size;
	file->modified_ns = modified_ns;
	file->seen_ns = now_ns;
}

bool jit_source_absorb(struct jit_source *source, size_t max_bytes)
{
	struct jit_file *file = &source->file;
	bool is_replaced = file->was_begun_anew;
	if (is_replaced)
		jit_map_release(&source->map);
	ARRAY_FOR_EACH(entry, &file->batch.entries)
		entry->is_successor = file->has_skipped_own;
	/* With an entry missing, the one that it replaced would pass for the truth. */
	if (jit_map_append(&source->map, &file->batch, max_bytes) < 0)
		jit_map_release(&source->map);
	jit_batch_release(&file->batch);
	file->was_begun_anew = false;
	source->is_found = file->is_found;
	source->gap = file->gap;
	source->last_entry_ns = file->place.last_entry_ns;
	return is_replaced;
}
