#include "base/buffer.h"

void put_raw(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size || !buffer_make_room(buffer, size))
		return;
	memcpy(buffer->bytes.items + buffer->bytes.n, bytes, size);
	buffer->bytes.n += size;
}
