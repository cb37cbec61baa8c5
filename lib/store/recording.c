#include "store/recording.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "profile/import.h"
#include "store/history.h"
#include "store/query.h"
#include "store/salvage/salvage.h"

enum {
	READ_SIZE = 64 * KIB,
	/* Damage costs a whole block. */
	MAX_WRITTEN_BLOCKS = 32,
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
	char log[PATH_MAX + sizeof(LOG_SUFFIX)];
	struct stat status;
	snprintf(log, sizeof(log), "%s" LOG_SUFFIX, path);
	return stat(log, &status) == 0 && status.st_size > 0;
}

static int check_for_writer(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };
	return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? -EBUSY : 0;
}

/* Takes over @db. */
static int query_and_close(sqlite3 *db, const struct selector *selector, struct profile **ret)
{
	struct query query = { db, .selector = selector, .deadline_ns = INT64_MAX,
			       .max_bytes = UINT64_MAX };
	int err = query_run(&query, ret);
	sqlite3_close(db);
	return err;
}

/* Fails with @reason, why the file could not be read as it is, if nothing is left of it. */
static int query_remains(const struct pages *pages, const struct selector *selector, int reason,
			 struct profile **ret)
{
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	int found = database_new(&db) ?: store_salvage(pages, MAX_ID, db);
	if (found <= 0)
		return found ?: reason;
	int err = query_and_close(TAKE(db), selector, ret);
	/* What was cut off may have taken all mention of itself along. */
	if (err == 0 && pages_are_cut_short(pages))
		(*ret)->losses |= PROFILE_DAMAGED;
	return err;
}

int recording_query(const char *path, const struct selector *selector, struct profile **ret)
{
	CLEANUP(pages_release) struct pages pages = PAGES_NONE;
	CLEANUP(free) char *real_path = realpath(path, NULL);
	CLEANUP(array) byte_array image = { 0 };
	sqlite3 *db = NULL;
	int err;
	if (real_path && has_log(real_path)) {
		err = pages_open(real_path, &pages) ?: check_for_writer(pages.fd);
		err = err ?: database_open(real_path, DATABASE_VISITOR, &db);
	} else {
		err = read_image(path, &image);
		pages = pages_over(image.items, image.n);
		err = err ?: database_from_image(image.items, image.n, &db);
	}
	if (err == 0 && !pages_look_sound(&pages))
		err = -EBADMSG;
	err = err ?: query_and_close(TAKE(db), selector, ret);
	sqlite3_close(db);
	if (err == -EBADMSG || err == -EMEDIUMTYPE)
		err = query_remains(&pages, selector, err, ret);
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

/* Adds the samples, and the spans that start, in @range to the importer's target. */
static int import_range(struct importer *importer, struct time_range range)
{
	const struct profile *source = importer->source;
	int err = 0;
	ARRAY_FOR_EACH(sample, &source->samples)
		if (err == 0 && sample->time_ns >= range.start_ns && sample->time_ns < range.end_ns)
			err = import_sample(importer, *sample);
	ARRAY_FOR_EACH(span, &source->spans)
		if (err == 0 && span->start_ns >= range.start_ns && span->start_ns < range.end_ns)
			err = import_span(importer, *span);
	return err;
}

/* Writes @range as the block after @block, unless it is empty. */
static int write_range(sqlite3 *db, struct importer *importer, struct time_range range,
		       struct block *block)
{
	struct profile *written = importer->target;
	CLEANUP(block_encoder_free)
	struct block_encoder *encoder = block_encoder_new(profile_table_sizes(written));
	struct time_range covered = range_intersection(
		range, (struct time_range){ importer->source->start_ns, importer->source->end_ns });
	written->start_ns = covered.start_ns;
	written->end_ns = covered.end_ns;
	written->samples.n = written->spans.n = 0;
	int err = encoder ? import_range(importer, range) : -ENOMEM;
	err = err ?: block_encoder_add(encoder, written);
	if (err < 0 || range_is_empty(block_encoder_extent(encoder)))
		return err;
	block->id++;
	block->extent = block_encoder_extent(encoder);
	err = block_encoder_write(encoder, true, &block->bytes) ?: store_block(db, block);
	ARRAY_RELEASE(&block->bytes);
	return err;
}

/* Blocks end where spans do, so that one which is lost takes its sampled time along. */
static int write_blocks(sqlite3 *db, const struct profile *profile)
{
	CLEANUP(profile_free) struct profile *written = profile_new();
	if (!written)
		return -ENOMEM;
	written->losses = profile->losses;
	struct importer importer = { .target = written,
				     .keep_addresses = true,
				     .keep_threads = true };
	struct block block = { .segment = 1 };
	struct part whole = { .extent = RANGE_NONE, .records = profile->samples.n };
	size_t n_spans = profile->spans.n / MAX_WRITTEN_BLOCKS + 1;
	int err = importer_follow(&importer, profile);
	struct time_range range = { .end_ns = INT64_MIN };
	for (size_t next = n_spans; err == 0 && range.end_ns < INT64_MAX; next += n_spans) {
		range.start_ns = range.end_ns;
		range.end_ns = next < profile->spans.n
				       ? MAX(profile->spans.items[next].start_ns, range.start_ns)
				       : INT64_MAX;
		err = write_range(db, &importer, range, &block);
		if (block.id)
			whole.extent = range_union(whole.extent, block.extent);
	}
	importer_release(&importer);
	return err < 0 || !block.id ? err : store_exact_part(db, block.segment, &whole);
}

int recording_write(const struct profile *profile, const char *path)
{
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	return database_new(&db) ?: write_blocks(db, profile) ?: save(db, path);
}
