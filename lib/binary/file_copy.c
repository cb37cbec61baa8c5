#include "binary/file_copy.h"

#include "object/parts.h"
#include "runtime/runtime.h"

#define TIME_TO_UNMOUNT_NS (100 * NS_PER_MS)

enum {
	BYTES_PER_OPENING = 1 * MIB,
	MAX_INTERPRETER_BYTES = 64 * MIB,
};

static int ask(struct file_finder *finder, const struct request *request)
{
	finder->asked_ns = finder->host->now_ns(finder->host, CLOCK_BOOTTIME);
	return finder->host->open(finder->host, request);
}

int file_find(struct file_finder *finder)
{
	struct host *host = finder->host;
	struct request request = finder->request;
	request.reach = MAX(request.reach, REACH_OWN_MOUNTS);
	int fd = ask(finder, &request);
	if (fd >= 0)
		finder->since_ns = host->now_ns(host, CLOCK_BOOTTIME);
	if (fd >= 0 || fd == -ENOEXEC || finder->request.reach != REACH_ANY_MOUNT)
		return fd;
	int64_t left_ns =
		finder->since_ns + TIME_TO_UNMOUNT_NS - host->now_ns(host, CLOCK_BOOTTIME);
	if (left_ns > 0)
		host->sleep(host, left_ns);
	return ask(finder, &finder->request);
}

struct copier {
	struct file_finder *finder;
	struct object_place source;
	struct file_version version;
	uint64_t n_left; /* before the source is closed */
	int copy_fd;
};

static void copier_cleanup(struct copier *copier)
{
	close_cleanup(&copier->source.fd);
	close_cleanup(&copier->copy_fd);
}

static bool is_unchanged(const struct copier *copier)
{
	struct file_version version;
	return file_get_version(copier->source.fd, &version) >= 0 &&
	       !file_versions_differ(version, copier->version);
}

static int reopen(struct copier *copier)
{
	close(TAKE_FD(copier->source.fd));
	copier->source.fd = file_find(copier->finder);
	copier->n_left = BYTES_PER_OPENING;
	return MIN(copier->source.fd, 0);
}

static int copy_ranges(struct copier *copier, const file_ranges *ranges)
{
	ARRAY_FOR_EACH(range, ranges) {
		for (uint64_t done = 0; done < range->size;) {
			int err = copier->n_left ? 0 : reopen(copier);
			struct file_range piece = { range->offset + done,
						    MIN(range->size - done, copier->n_left) };
			err = err ?: object_copy_range(copier->source, piece, copier->copy_fd);
			if (err < 0)
				return err;
			done += piece.size;
			copier->n_left -= piece.size;
		}
	}
	return !ranges->n || is_unchanged(copier) ? 0 : -ESTALE;
}

static int copy_tables(struct copier *copier, struct object_parts *parts, uint64_t max_bytes)
{
	int err = file_get_version(copier->source.fd, &copier->version);
	if (err < 0)
		return err;
	copier->copy_fd = object_copy_headers(copier->source);
	CLEANUP(object_file_close) struct object_file *object = NULL;
	err = MIN(copier->copy_fd, 0) ?: object_file_open(copier->copy_fd, "", &object)
				       ?: object_list_parts(object, parts);
	if (err < 0)
		return err;
	return file_ranges_size(&parts->tables) > max_bytes ? -E2BIG
							    : copy_ranges(copier, &parts->tables);
}

/* Only the tables tell that it is one. The extra bytes go as soon as they have been read. */
static int copy_rest_of_interpreter(struct copier *copier)
{
	CLEANUP(object_file_close) struct object_file *object = NULL;
	int err = object_file_open(copier->copy_fd, "", &object);
	if (err < 0 || !runtimes_need_whole(object))
		return err;
	struct image image;
	image_init(&image, object);
	struct file_range segments[MAX_IMAGE_SEGMENTS];
	for (size_t i = 0; i < image.n_segments; i++)
		segments[i] = (struct file_range){ image.segments[i].p_offset,
						   image.segments[i].p_filesz };
	file_ranges ranges = { .items = segments, .n = image.n_segments };
	return file_ranges_size(&ranges) > MAX_INTERPRETER_BYTES ? 0 : copy_ranges(copier, &ranges);
}

int file_copy(struct file_finder *finder, const struct file_facts *facts, bool *has_code)
{
	CLEANUP(copier)
	struct copier copier = { .finder = finder,
				 .source = { file_find(finder), facts->start },
				 .n_left = BYTES_PER_OPENING,
				 .copy_fd = -1 };
	CLEANUP(object_parts) struct object_parts parts = { 0 };
	int err = MIN(copier.source.fd, 0) ?: copy_tables(&copier, &parts, facts->table_bytes);
	if (err < 0)
		return err == -E2BIG ? -ESTALE : err;
	/* The names are safe, and there will be no other time to read the rest. */
	if (finder->request.reach == REACH_OWN_MOUNTS)
		finder->request.reach = REACH_ANY_MOUNT;
	err = copy_rest_of_interpreter(&copier);
	if (err < 0)
		return err;
	*has_code =
		!parts.code.n || (*has_code && file_ranges_size(&parts.code) <= facts->code_bytes &&
				  copy_ranges(&copier, &parts.code) == 0);
	return TAKE_FD(copier.copy_fd);
}

int file_copy_tables(int fd, uint64_t max_bytes)
{
	struct copier copier = { .source.fd = fd, .n_left = UINT64_MAX, .copy_fd = -1 };
	CLEANUP(object_parts) struct object_parts parts = { 0 };
	int err = copy_tables(&copier, &parts, max_bytes);
	if (err < 0)
		close_cleanup(&copier.copy_fd);
	return err ?: copier.copy_fd;
}
