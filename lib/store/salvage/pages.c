#include "store/salvage/pages.h"

#include <fcntl.h>
#include <sys/stat.h>

/* From SQLite's "Database File Format". */
enum {
	FORMAT_OFFSET = 16, /* the page size, the two journal kinds, and four constants */
	PAGE_COUNT_OFFSET = 28,
	LARGEST_ROOT_OFFSET = 52,

	LOG_HEADER_SIZE = 32,
	LOG_SALT_OFFSET = 16,
	LOG_SUM_OFFSET = 24,
	FRAME_HEADER_SIZE = 24,
	FRAME_COMMIT_OFFSET = 4, /* the store's pages after a commit, or 0 within a transaction */
	FRAME_SALT_OFFSET = 8,
	FRAME_SUM_OFFSET = 16,
	FRAME_SIZE = FRAME_HEADER_SIZE + STORE_PAGE_SIZE,
	SALT_SIZE = 8,
};

struct log_sum {
	uint32_t first, second;
};

/* In the words of the machine that wrote the log. */
static struct log_sum add_to_sum(struct log_sum sum, const uint8_t *bytes, size_t size)
{
	for (uint32_t words[2]; size; bytes += sizeof(words), size -= sizeof(words)) {
		memcpy(words, bytes, sizeof(words));
		sum.first += words[0] + sum.second;
		sum.second += words[1] + sum.first;
	}
	return sum;
}

static struct log_sum stored_sum(const uint8_t *bytes)
{
	return (struct log_sum){ big_endian(bytes, 4), big_endian(bytes + 4, 4) };
}

static bool same_sum(struct log_sum a, struct log_sum b)
{
	return a.first == b.first && a.second == b.second;
}

static off_t frame_offset(uint32_t frame)
{
	return LOG_HEADER_SIZE + (off_t)frame * FRAME_SIZE;
}

static bool read_frame(const struct pages *pages, uint32_t frame, uint8_t bytes[FRAME_SIZE])
{
	return pread(pages->log_fd, bytes, FRAME_SIZE, frame_offset(frame)) == FRAME_SIZE;
}

/*
 * How many frames there are up to the last whole commit. A bad frame after that is a write that was
 * cut off, and one before it is damage.
 */
static uint32_t count_frames(struct pages *pages)
{
	uint8_t header[LOG_HEADER_SIZE], frame[FRAME_SIZE];
	if (pread(pages->log_fd, header, sizeof(header), 0) != sizeof(header) ||
	    !read_frame(pages, 0, frame))
		return 0;
	struct log_sum sum = stored_sum(header + LOG_SUM_OFFSET);
	bool is_bad = !same_sum(add_to_sum((struct log_sum){ 0 }, header, LOG_SUM_OFFSET), sum);
	pages->has_damaged_log = is_bad;
	if (is_bad)
		memcpy(header + LOG_SALT_OFFSET, frame + FRAME_SALT_OFFSET, SALT_SIZE);

	uint32_t n_frames = 0, n_in_store = pages->n;
	for (uint32_t i = 0; i < UINT32_MAX && read_frame(pages, i, frame); i++) {
		sum = add_to_sum(add_to_sum(sum, frame, FRAME_SALT_OFFSET),
				 frame + FRAME_HEADER_SIZE, STORE_PAGE_SIZE);
		/* Another salt is that of a log from before the last checkpoint. */
		bool is_good =
			same_sum(sum, stored_sum(frame + FRAME_SUM_OFFSET)) &&
			!memcmp(frame + FRAME_SALT_OFFSET, header + LOG_SALT_OFFSET, SALT_SIZE);
		uint32_t n_pages = big_endian(frame + FRAME_COMMIT_OFFSET, 4);
		sum = stored_sum(frame + FRAME_SUM_OFFSET);
		is_bad |= !is_good;
		if (is_good && n_pages) {
			n_frames = i + 1;
			pages->n = MIN(n_pages, (uint64_t)n_in_store + n_frames + 1);
			pages->has_damaged_log = is_bad;
		}
	}
	return n_frames;
}

static int read_log(struct pages *pages)
{
	uint32_t n_frames = count_frames(pages);
	if (!n_frames)
		return 0;
	if (ARRAY_RESERVE(&pages->frames, (size_t)pages->n + 1) < 0)
		return -ENOMEM;
	memset(pages->frames.items, 0, ARRAY_BYTES(&pages->frames));
	pages->frames.n = (size_t)pages->n + 1;
	uint8_t frame[FRAME_SIZE];
	for (uint32_t i = 0; i < n_frames && read_frame(pages, i, frame); i++)
		if (big_endian(frame, 4) <= pages->n)
			pages->frames.items[big_endian(frame, 4)] = i + 1;
	return 0;
}

struct pages pages_over(const uint8_t *image, size_t size)
{
	struct pages pages = PAGES_NONE;
	pages.image = image;
	pages.size = size;
	pages.n = MIN((size + STORE_PAGE_SIZE - 1) / STORE_PAGE_SIZE, UINT32_MAX - 1);
	return pages;
}

int pages_open(const char *path, struct pages *ret)
{
	struct stat status;
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	*ret = pages_over(NULL, status.st_size);
	ret->fd = TAKE_FD(fd);
	CLEANUP(free) char *log = NULL;
	if (asprintf(&log, "%s" LOG_SUFFIX, path) < 0)
		return -ENOMEM;
	ret->log_fd = open(log, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (ret->log_fd < 0)
		return errno == ENOENT ? 0 : -errno;
	return read_log(ret);
}

void pages_release_cleanup(struct pages *pages)
{
	close_cleanup(&pages->fd);
	close_cleanup(&pages->log_fd);
	ARRAY_RELEASE(&pages->frames);
	*pages = PAGES_NONE;
}

void pages_read(const struct pages *pages, uint32_t number, uint8_t page[STORE_PAGE_SIZE])
{
	size_t offset = (size_t)(number - 1) * STORE_PAGE_SIZE;
	ssize_t size = 0;
	if (number < pages->frames.n && pages->frames.items[number]) {
		size = pread(pages->log_fd, page, STORE_PAGE_SIZE,
			     frame_offset(pages->frames.items[number] - 1) + FRAME_HEADER_SIZE);
	} else if (!pages->image) {
		size = pread(pages->fd, page, STORE_PAGE_SIZE, (off_t)offset);
	} else if (offset < pages->size) {
		size = (ssize_t)MIN(pages->size - offset, STORE_PAGE_SIZE);
		memcpy(page, pages->image + offset, size);
	}
	memset(page + MAX(size, 0), 0, STORE_PAGE_SIZE - MAX(size, 0));
}

bool pages_are_cut_short(const struct pages *pages)
{
	uint8_t header[STORE_PAGE_SIZE];
	pages_read(pages, 1, header);
	return big_endian(header + PAGE_COUNT_OFFSET, 4) > pages->n ||
	       (!pages->frames.n && pages->size % STORE_PAGE_SIZE);
}

bool pages_look_sound(const struct pages *pages)
{
	uint8_t header[STORE_PAGE_SIZE];
	pages_read(pages, 1, header);
	uint8_t journal = header[FORMAT_OFFSET + 2] == 1 ? 1 : 2;
	const uint8_t format[] = { STORE_PAGE_SIZE >> 8, 0, journal, journal, 0, 64, 32, 32 };
	return !pages->has_damaged_log && !pages_are_cut_short(pages) &&
	       memcmp(header + FORMAT_OFFSET, format, sizeof(format)) == 0 &&
	       big_endian(header + PAGE_COUNT_OFFSET, 4) == pages->n &&
	       big_endian(header + LARGEST_ROOT_OFFSET, 4);
}
