#include "managed/decoder.h"

#include <string.h>

void name_add(struct name *name, const char *bytes, size_t size)
{
	size_t n = MIN(size, sizeof(name->bytes) - name->size);
	memcpy(name->bytes + name->size, bytes, n);
	name->size += n;
}

void name_add_string(struct name *name, const char *string)
{
	name_add(name, string, strlen(string));
}

/* iconv would load a module, which a reader may not. */
void name_add_utf16(struct name *name, const uint16_t *units, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		uint32_t point = units[i];
		if (point >> 10 == 0x36 && i + 1 < n && units[i + 1] >> 10 == 0x37)
			point = 0x10000 + ((point & 0x3ff) << 10 | (units[++i] & 0x3ff));
		else if (!point || point >> 11 == 0x1b)
			point = 0xfffd;
		size_t size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
		if (size > sizeof(name->bytes) - name->size)
			return;
		char *bytes = name->bytes + name->size;
		for (size_t j = size - 1; j > 0; j--, point >>= 6)
			bytes[j] = (char)(0x80 | (point & 0x3f));
		bytes[0] = (char)(size > 1 ? 0xff00 >> size | point : point);
		name->size += size;
	}
}

struct found_frame *finding_add_frame(struct finding *finding)
{
	if (finding->answer.n_frames == MAX_PLACE_FRAMES)
		return NULL;
	struct found_frame *frame = &finding->frames[finding->answer.n_frames++];
	frame->line = frame->name.size = frame->file.size = 0;
	return frame;
}

void finding_set_range(struct finding *finding, uint64_t address, uint64_t start, uint64_t end)
{
	finding->answer.before = MIN(address - start, UINT16_MAX);
	finding->answer.after = MIN(end - 1 - address, UINT16_MAX);
}
