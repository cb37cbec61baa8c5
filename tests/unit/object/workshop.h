/* For tests that build real programs, in a temporary directory that is the current one. */
#pragma once

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "object/object_file.h"

PRINTF(1) static inline void shell(const char *format, ...)
{
	char command[4096];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	if (system(command) != 0)
		fail_msg("this failed: %s", command);
}

static inline int workshop_enter(void **state)
{
	static char directory[PATH_MAX];
	snprintf(directory, sizeof(directory), "%s/profd-test.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	*state = mkdtemp(directory);
	return *state ? chdir(directory) : -1;
}

static inline int workshop_leave(void **state)
{
	shell("rm -rf '%s'", (const char *)*state);
	return chdir("/");
}

static inline void write_bytes(const char *path, const void *bytes, size_t size)
{
	CLEANUP(fclose) FILE *file = fopen(path, "w");
	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
}

static inline void write_text(const char *path, const char *text)
{
	write_bytes(path, text, strlen(text));
}

/* The caller frees the result. */
static inline uint8_t *read_bytes(const char *path, size_t *ret_size)
{
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	assert_true(fd >= 0);
	*ret_size = lseek(fd, 0, SEEK_END);
	uint8_t *bytes = malloc(*ret_size + 1);
	assert_int_equal(pread(fd, bytes, *ret_size, 0), *ret_size);
	bytes[*ret_size] = '\0';
	return bytes;
}

/* Where nm says that @name is. */
static inline uint64_t address_of(const char *path, const char *name)
{
	shell("nm '%s' | awk '$3 == \"%s\" { print $1; found = 1 } END { exit !found }' >address",
	      path, name);
	size_t size;
	CLEANUP(free) char *text = (char *)read_bytes("address", &size);
	return strtoull(text, NULL, 16);
}

static inline struct object_file *open_object(const char *path)
{
	char absolute[PATH_MAX];
	assert_non_null(realpath(path, absolute));
	struct object_file *file = NULL;
	assert_int_equal(object_file_open(open(path, O_RDONLY | O_CLOEXEC), absolute, &file), 0);
	return file;
}

static inline void close_object(struct object_file *file)
{
	close(file->fd);
	object_file_close(file);
}
DEFINE_CLEANUP(struct object_file *, close_object)

/* An object_opener for which /usr is ./usr. */
static inline int open_in_workshop(void *context UNUSED, const char *path)
{
	return open(path + (strncmp(path, "/usr/", strlen("/usr/")) == 0), O_RDONLY | O_CLOEXEC);
}

/* Changes a few of the @size bytes, to values that counts and offsets are likely to trip on. */
static inline void damage(uint8_t *bytes, size_t size, unsigned *seed)
{
	for (int n = 1 + rand_r(seed) % 8; n > 0; n--) {
		size_t at = rand_r(seed) % size, length = 1 << rand_r(seed) % 4;
		int values[] = { 0, 0xff, 0x7f, rand_r(seed) };
		memset(bytes + at, values[rand_r(seed) % 4], MIN(length, size - at));
	}
}
