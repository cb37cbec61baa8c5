#include "profd/worker/jit_source.h"

#include "base/clock.h"
#include "profd/worker/file_reading.h"

/* A file's time is that of the kernel's last tick. */
#define TICK_NS (10 * NS_PER_MS)

void jit_source_init(struct jit_source *source)
{
	*source = (struct jit_source){ .file = { .fd = -1, .gap = GAP_NO_JIT_MAP },
				       .gap = GAP_NO_JIT_MAP };
}

void jit_source_close(struct jit_source *source)
{
	close_cleanup(&source->file.fd);
	source->file.fd = -1;
	source->is_open = false;
}

void jit_source_reset(struct jit_source *source)
{
	jit_source_close(source);
	jit_map_release(&source->map);
	jit_source_init(source);
}

bool jit_source_has_changed(struct jit_source *source, int64_t now_ns)
{
	struct jit_file *file = &source->file;
	struct file_version version;
	if (file->fd < 0)
		return false;
	if (file->has_more || file_get_version(file->fd, &version) != 1 ||
	    version.size != file->size || version.modified_ns != file->modified_ns)
		return true;
	file->seen_ns = now_ns;
	return false;
}

static void open_file(struct jit_file *file, struct errands *errands, const struct request *request)
{
	int fd = errands_ask(errands, request);
	if (fd < 0) {
		if (fd == -EPERM && file->gap == GAP_NO_JIT_MAP)
			file->gap = GAP_FOREIGN_JIT_MAP;
		return;
	}
	close_cleanup(&file->fd);
	file->fd = fd;
}

void jit_file_update(struct jit_file *file, enum jit_format format, struct errands *errands,
		     const struct request *request, int64_t born_ns)
{
	struct file_version version;
	bool is_deleted = file->fd >= 0 && file_get_version(file->fd, &version) == 0;
	if (request && (file->fd < 0 || is_deleted))
		open_file(file, errands, request);
	int64_t now_ns = clock_ns(CLOCK_BOOTTIME);
	int n_names = file->fd < 0 ? -ENOENT : file_get_version(file->fd, &version);
	if (n_names < 0)
		return;

	int64_t written_ns = version.modified_ns + now_ns - clock_ns(CLOCK_REALTIME) + TICK_NS;
	struct jit_reading reading = {
		.format = format,
		.source.fd = file->fd,
		.size = version.size,
		.earliest_ns = file->seen_ns,
		.latest_ns = format == JIT_DUMP ? clock_ns(CLOCK_BOOTTIME)
						: MAX(MIN(written_ns, now_ns), file->seen_ns + 1),
		.monotonic_offset_ns = now_ns - clock_ns(CLOCK_MONOTONIC),
	};
	if (!jit_place_holds(&file->place, &reading)) {
		file->place = (struct jit_place){ 0 };
		file->was_begun_anew = true;
	}
	if (file->gap != GAP_NONE && written_ns < born_ns) {
		jit_place_skip(&file->place, &reading);
		file->gap = GAP_STALE_JIT_MAP;
	} else {
		file->gap = GAP_NONE;
	}
	file->has_more = jit_file_read(&file->place, &reading, &file->batch) > 0;
	file->size = version.size;
	file->modified_ns = version.modified_ns;
	if (file->has_more)
		return;
	file->seen_ns = now_ns;
	/* Its names stay, and another file may take its place. */
	if (!n_names)
		close(TAKE_FD(file->fd));
}

bool jit_source_absorb(struct jit_source *source, size_t max_bytes)
{
	struct jit_file *file = &source->file;
	bool is_replaced = file->was_begun_anew;
	if (is_replaced)
		jit_map_release(&source->map);
	/* With an entry missing, the one that it replaced would pass for the truth. */
	if (jit_map_append(&source->map, &file->batch, max_bytes) < 0)
		jit_map_release(&source->map);
	jit_batch_release(&file->batch);
	file->was_begun_anew = false;
	source->is_open = file->fd >= 0;
	source->gap = file->gap;
	source->last_entry_ns = file->place.last_entry_ns;
	return is_replaced;
}
