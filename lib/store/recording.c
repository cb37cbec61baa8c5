#include "store/recording.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "store/history.h"
#include "store/query.h"

#define MAX_RECORDING_BYTES (2 * GIB)
#define MAX_ANSWER_BYTES (8 * GIB)

enum {
	READ_SIZE = 64 * KIB
};

/* Stops early at a file that is plainly something else, for it may have no end. */
static int read_image(const char *path, byte_array *image)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	if (!file)
		return -errno;
	while (!feof(file)) {
		if (ARRAY_RESERVE(image, READ_SIZE) < 0)
			return -ENOMEM;
		image->n += fread(image->items + image->n, 1, READ_SIZE, file);
		if (ferror(file))
			return -errno;
		if (!database_has_magic(image->items, image->n))
			return -EMEDIUMTYPE;
		if (image->n > MAX_RECORDING_BYTES)
			return -EFBIG;
	}
	return 0;
}

/* The newest blocks of a history that was not closed are in its log. */
static bool has_log(const char *path)
{
	char log[PATH_MAX];
	struct stat status;
	return snprintf(log, sizeof(log), "%s-wal", path) < (int)sizeof(log) &&
	       stat(log, &status) == 0 && status.st_size > 0;
}

int recording_query(const char *path, const struct selector *selector, struct profile **ret)
{
	struct query query = { .selector = selector,
			       .deadline_ns = INT64_MAX,
			       .max_bytes = MAX_ANSWER_BYTES };
	byte_array image = { 0 };
	int err;
	if (has_log(path))
		err = database_open(path, DATABASE_VISITOR, &query.db);
	else
		err = read_image(path, &image)
			      ?: database_from_image(image.items, image.n, &query.db);
	if (err == 0)
		err = query_run(&query, ret);
	sqlite3_close(query.db);
	ARRAY_RELEASE(&image);
	return err;
}

static int write_all(int fd, const uint8_t *bytes, size_t size)
{
	while (size) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, bytes, size));
		if (n < 0)
			return -errno;
		bytes += n;
		size -= n;
	}
	return 0;
}

static int replace_file(const char *path, const uint8_t *bytes, size_t size)
{
	/* A device or a pipe must be written to, and never replaced. */
	struct stat status;
	if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || !status.st_nlink)) {
		CLEANUP(close) int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
		return fd < 0 ? -errno : write_all(fd, bytes, size);
	}

	CLEANUP(free) char *target = realpath(path, NULL);
	path = target ?: path;
	const char *slash = strrchr(path, '/');
	CLEANUP(free) char *temporary = NULL;
	if (asprintf(&temporary, "%.*s.profd-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path) <
	    0)
		return -ENOMEM;
	CLEANUP(close) int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	int err = write_all(fd, bytes, size);
	if (err == 0 && (fsync(fd) < 0 || rename(temporary, path) < 0))
		err = -errno;
	if (err < 0)
		unlink(temporary);
	return err;
}

static int save(sqlite3 *db, const char *path)
{
	uint8_t *image = NULL;
	size_t size;
	int err = database_to_image(db, &image, &size) ?: replace_file(path, image, size);
	sqlite3_free(image);
	return err;
}

int recording_from_history(const char *directory, const char *path)
{
	CLEANUP(free) char *source = NULL;
	if (asprintf(&source, "%s/" HISTORY_FILE, directory) < 0)
		return -ENOMEM;
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	return database_open(source, DATABASE_READER, &db) ?: save(db, path);
}

int recording_write(const struct profile *profile, const char *path)
{
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	struct block block = { .id = 1, .segment = 1 };
	int err = database_new(&db) ?: block_encode(profile, true, &block.bytes, &block.extent);
	if (err == 0 && !range_is_empty(block.extent))
		err = ARRAY_PUSH(&block.parts, (struct part){ .extent = block.extent,
							      .records = profile->samples.n })
			      ?: store_block(db, &block);
	block_release(&block);
	return err ?: save(db, path);
}
