#include "format/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	WINDOW_WITH_GZIP_HEADER = MAX_WBITS + 16,
	LEVEL = 4, /* higher ones take twice as long for a few percent */
};

int gzip_compress(const void *bytes, size_t size, void **ret, size_t *ret_size)
{
	if (size > 2 * GIB)
		return -EFBIG;
	z_stream stream = { .next_in = bytes, .avail_in = size };
	if (deflateInit2(&stream, LEVEL, Z_DEFLATED, WINDOW_WITH_GZIP_HEADER, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	stream.avail_out = deflateBound(&stream, size);
	CLEANUP(free) uint8_t *packed = stream.next_out = malloc(stream.avail_out);
	bool is_done = packed && deflate(&stream, Z_FINISH) == Z_STREAM_END;
	deflateEnd(&stream);
	if (!is_done)
		return -ENOMEM;
	*ret = TAKE(packed);
	*ret_size = stream.total_out;
	return 0;
}
