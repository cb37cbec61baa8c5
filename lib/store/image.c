#include "store/image.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#if SQLITE_VERSION_NUMBER >= 3036000

int image_attach(sqlite3 *db, uint8_t *image, size_t size)
{
	return sqlite3_deserialize(db, "main", image, (int64_t)size, (int64_t)size,
				   SQLITE_DESERIALIZE_READONLY);
}

uint8_t *image_copy(sqlite3 *db, size_t *ret_size)
{
	sqlite3_int64 size;
	uint8_t *image = sqlite3_serialize(db, "main", &size, 0);
	if (image)
		*ret_size = size;
	return image;
}

#else

/* A file that has lost its name, and a connection to it. */
struct spool {
	FILE *file;
	sqlite3 *db;
};

static void spool_cleanup(struct spool *spool)
{
	sqlite3_close(spool->db);
	fclose_cleanup(&spool->file);
}

/* SQLite reads the size of a page as it opens a file, so the bytes have to be there by then. */
static int spool_open(struct spool *spool, const uint8_t *image, size_t size)
{
	const char *directory = getenv("TMPDIR");
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/profd.XXXXXX",
		 directory && *directory ? directory : P_tmpdir);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return SQLITE_CANTOPEN;
	int code = SQLITE_FULL;
	spool->file = fdopen(fd, "r+");
	if (!spool->file)
		close(fd);
	else if (!size || (fwrite(image, size, 1, spool->file) == 1 && fflush(spool->file) == 0))
		code = sqlite3_open_v2(path, &spool->db,
				       size ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE, NULL);
	unlink(path);
	return code;
}

static int copy_pages(sqlite3 *to, sqlite3 *from)
{
	sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");
	if (!backup)
		return sqlite3_errcode(to);
	int code = sqlite3_backup_step(backup, -1);
	return sqlite3_backup_finish(backup) ?: code == SQLITE_DONE ? SQLITE_OK : code;
}

int image_attach(sqlite3 *db, uint8_t *image, size_t size)
{
	CLEANUP(spool) struct spool spool = { 0 };
	return spool_open(&spool, image, size) ?: copy_pages(db, spool.db);
}

uint8_t *image_copy(sqlite3 *db, size_t *ret_size)
{
	CLEANUP(spool) struct spool spool = { 0 };
	struct stat status;
	if (spool_open(&spool, NULL, 0) ||
	    sqlite3_exec(spool.db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL,
			 NULL, NULL) ||
	    copy_pages(spool.db, db) || fstat(fileno(spool.file), &status) < 0)
		return NULL;
	uint8_t *image = sqlite3_malloc64(status.st_size);
	if (!image || fread(image, status.st_size, 1, spool.file) != 1) {
		sqlite3_free(image);
		return NULL;
	}
	*ret_size = status.st_size;
	return image;
}

#endif
