#include "object/source.h"

size_t source_read(const struct byte_source *source, uint64_t offset, void *buffer, size_t size)
{
	if (source->memory) {
		if (offset >= source->memory_size)
			return 0;
		size = MIN(size, source->memory_size - offset);
		memcpy(buffer, source->memory + offset, size);
		return size;
	}

	size_t done = 0;
	while (done < size) {
		ssize_t n = TEMP_FAILURE_RETRY(pread(source->fd, (char *)buffer + done, size - done,
						     (off_t)(offset + done)));
		if (n <= 0)
			break;
		done += n;
	}
	return done;
}

void cursor_open(struct cursor *cursor, const struct byte_source *source, uint64_t start,
		 uint64_t size)
{
	cursor->source = source;
	cursor->start = start;
	cursor->size = size;
	cursor->buffer_offset = 0;
	cursor->n_buffered = 0;
	cursor->n_refills = 0;
}

struct reader cursor_at(struct cursor *cursor, uint64_t offset, size_t wanted)
{
	if (offset >= cursor->size)
		return reader_over(cursor->buffer, 0);

	uint64_t left = cursor->size - offset, skip = offset - cursor->buffer_offset;
	if (skip > cursor->n_buffered || cursor->n_buffered - skip < MIN(wanted, left)) {
		size_t size = MIN(left, sizeof(cursor->buffer));
		cursor->buffer_offset = offset;
		cursor->n_refills++;
		cursor->n_buffered =
			source_read(cursor->source, cursor->start + offset, cursor->buffer, size);
		if (cursor->n_buffered < size)
			cursor->size = offset + cursor->n_buffered;
		skip = 0;
	}
	return reader_over(cursor->buffer + skip, cursor->n_buffered - skip);
}
