#include "query/memory_file.h"

#include <sys/mman.h>

FILE *memory_file_new(void)
{
	CLEANUP(close) int fd = memfd_create("recording", MFD_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r+");
	if (file)
		TAKE_FD(fd);
	return file;
}

struct memory_path memory_file_path(FILE *file)
{
	struct memory_path path;
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fileno(file));
	return path;
}

int copy_stream(FILE *in, FILE *out, size_t limit)
{
	char chunk[64 * KIB];
	for (size_t total = 0; !feof(in);) {
		size_t size = fread(chunk, 1, sizeof(chunk), in);
		if (ferror(in) || fwrite(chunk, 1, size, out) != size)
			return -errno;
		total += size;
		if (total > limit)
			return -EFBIG;
	}
	return fflush(out) == 0 ? 0 : -errno;
}
