#include "profd/worker/files.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <utlist.h>

#include "base/clock.h"

#define RETRY_NS (2 * NS_PER_S)
#define RETRY_LOAD_NS (60 * NS_PER_S)
/* We never hear of a munmap, so a file may be in use no longer. It can be opened again. */
#define IDLE_NS (10 * NS_PER_MINUTE)
#define DELETED_SUFFIX " (deleted)"

enum {
	MAX_OPEN_FILES = 65536,
	MAX_FILES = 4 * MAX_OPEN_FILES,
	MAX_EAGER_JOBS = 4096,
	RESERVED_DESCRIPTORS = 192, /* for clients, the history and errands */
};

struct files {
	struct errands *errands;
	struct binaries binaries;
	void (*on_progress)(void *context, const void *awaited);
	void *context;
	struct file *by_key, *all;
	struct file_counts counts;
	size_t max_open;
	size_t n_jobs;
	int64_t now_ns;
};

/* It counts as a use of its file. */
struct file_job {
	struct job job;
	struct files *files;
	struct file *file;
	struct lineage lineage;
	uint64_t start, end;
	bool is_awaited;
	int err;
	struct opened_file opened;
	char identity[BUILD_ID_TEXT_SIZE];
	struct loaded_file loaded;
};

struct files *files_new(struct errands *errands, struct unwinder *unwinder,
			void (*on_progress)(void *context, const void *awaited), void *context)
{
	struct rlimit limit;
	CLEANUP(close) int first_free_fd = memfd_create("", MFD_CLOEXEC);
	struct files *files = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? malloc(sizeof(*files)) : NULL;
	if (!files)
		return NULL;
	size_t n_free = MIN(limit.rlim_cur - first_free_fd, MAX_OPEN_FILES);
	*files = (struct files){ .errands = errands,
				 .binaries = { .unwinder = unwinder },
				 .on_progress = on_progress,
				 .context = context,
				 .now_ns = clock_ns(CLOCK_BOOTTIME),
				 .max_open = n_free - MIN(n_free / 2, RESERVED_DESCRIPTORS) };
	return files;
}

void files_set_limit(struct files *files, uint64_t max_table_bytes)
{
	files->binaries.max_bytes = max_table_bytes;
}

static struct request make_request(const struct file_job *job)
{
	const struct file *file = job->file;
	struct request request = { .kind = strcmp(file->path, VDSO_PATH) ? REQUEST_MAPPED_FILE
									 : REQUEST_VDSO,
				   .lineage = job->lineage,
				   .start = job->start,
				   .end = job->end,
				   .identity = file->key.identity };
	snprintf(request.path, sizeof(request.path), "%s", file->path);
	return request;
}

static void run_open(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct request request = make_request(job);
	job->err = file_open(job->files->errands, &request, &job->opened, job->identity);
}

static void run_load(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct request request = make_request(job);
	job->err = file_load(job->files->errands, &request, &job->file->opened, &job->loaded);
}

static void note_failure(struct files *files, struct file *file, int err, int64_t pause_ns)
{
	struct file_counts *counts = &files->counts;
	++*(err == -EOWNERDEAD ? &counts->n_crashing
	    : err == -ENOSPC   ? &counts->n_without_room
			       : &counts->n_unreadable);
	file->retry_ns = files->now_ns + pause_ns;
}

static void end_job(struct file_job *job, const void *awaited)
{
	job->files->on_progress(job->files->context, awaited);
	job->file->counted.n_uses--;
	job->files->n_jobs--;
	free(job);
}

static void finish_open(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct files *files = job->files;
	struct file *file = job->file;
	if (!job->err) {
		file->binary =
			binaries_get(&files->binaries, job->identity, job->opened.version.size,
				     job->opened.owner, file->path);
		if (file->binary)
			file->opened = job->opened;
		else
			file_close(files->errands, &job->opened, file->key.identity.device);
	}
	file->state = file->binary ? FILE_OPEN : job->err == -ENOEXEC ? FILE_NO_CODE : FILE_CLOSED;
	files->counts.n_open -= !file->binary;
	/* The process that mapped it first may have gone, while the one in a sample has not. */
	if (file->state == FILE_CLOSED && job->is_awaited)
		note_failure(files, file, job->err, RETRY_NS);
	end_job(job, file);
}

static void finish_load(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct files *files = job->files;
	struct binary *binary = job->file->binary;
	int err = job->err
			  ?: binaries_install(&files->binaries, binary, job->loaded.table,
					      job->loaded.symbols, files->now_ns);
	binary->interpreter = job->loaded.interpreter;
	if (err < 0) {
		binary->state = BINARY_UNLOADED;
		note_failure(files, job->file, err, RETRY_LOAD_NS);
	}
	files->counts.n_loads++;
	end_job(job, binary);
}

static void start_job(struct files *files, struct file_job wanted)
{
	struct file_job *job = malloc(sizeof(*job));
	if (!job)
		return;
	struct file *file = wanted.file;
	bool is_load = file->binary;
	*job = wanted;
	job->files = files;
	job->job = (struct job){ .run = is_load ? run_load : run_open,
				 .finish = is_load ? finish_load : finish_open,
				 .lane = file_lane(file->key.identity.device,
						   is_load ? &file->opened : NULL) };
	if (is_load)
		file->binary->state = BINARY_LOADING;
	else
		file->state = FILE_OPENING;
	files->counts.n_open += !is_load;
	file->counted.n_uses++;
	files->n_jobs++;
	errands_submit_for_file(files->errands, &job->job);
}

static struct file *add_file(struct files *files, const struct file_key *key, const char *path,
			     size_t length)
{
	struct file *file =
		files->counts.n_files < MAX_FILES ? calloc(1, sizeof(*file) + length + 1) : NULL;
	if (!file)
		return NULL;
	file->key = *key;
	memcpy(file->path, path, length);
	HASH_ADD(hh, files->by_key, key, sizeof(*key), file);
	if (!file->hh.tbl) {
		free(file);
		return NULL;
	}
	DL_APPEND(files->all, file);
	files->counts.n_files++;
	return file;
}

struct mapped_file *files_get(struct files *files, const struct reported_mapping *mapping,
			      const struct lineage *lineage)
{
	const char *path = mapping->path;
	if (path_is_anonymous(path))
		return NULL;
	size_t length = strlen(path), suffix_length = strlen(DELETED_SUFFIX);
	if (length > suffix_length && strcmp(path + length - suffix_length, DELETED_SUFFIX) == 0)
		length -= suffix_length;
	struct file_key key = { mapping->identity, hash_record(path, length) };
	if (strcmp(path, VDSO_PATH) == 0)
		key.identity =
			(struct file_identity){ .inode = mapping->start > UINT32_MAX ? 64 : 32 };

	struct file *file;
	HASH_FIND(hh, files->by_key, &key, sizeof(key), file);
	if (file && file->state == FILE_OPEN && file_has_changed(&file->opened)) {
		HASH_DEL(files->by_key, file);
		TAKE(file)->is_replaced = true;
	}
	file = file ?: add_file(files, &key, path, length);
	if (!file)
		return NULL;
	file->used_ns = files->now_ns;
	if (file->state == FILE_CLOSED && files->counts.n_open < files->max_open * 3 / 4 &&
	    files->n_jobs < MAX_EAGER_JOBS)
		start_job(files, (struct file_job){ .file = file,
						    .lineage = *lineage,
						    .start = mapping->start,
						    .end = mapping->end });
	return &file->counted;
}

static bool is_being_loaded(const struct file *file)
{
	return file->binary && file->binary->state == BINARY_LOADING;
}

static void close_file(struct files *files, struct file *file)
{
	if (!file->binary)
		return;
	file_close(files->errands, &file->opened, file->key.identity.device);
	TAKE(file->binary)->n_files--;
	file->state = FILE_CLOSED;
	files->counts.n_open--;
}

/* A file that a sample needs comes before those that are open just in case. */
static void make_room(struct files *files)
{
	struct file *file;
	DL_FOREACH(files->all, file) {
		if (files->counts.n_open < files->max_open * 7 / 8)
			break;
		if (file->used_ns < files->now_ns && !file->is_replaced && !is_being_loaded(file))
			close_file(files, file);
	}
}

static enum region_status fetch(struct files *files, struct file *file,
				const struct mapping *mapping, const struct lineage *lineage,
				const void **ret_awaited)
{
	if (file->state != FILE_OPENING && !is_being_loaded(file) &&
	    file->retry_ns <= files->now_ns) {
		if (files->counts.n_open >= files->max_open)
			make_room(files);
		start_job(files, (struct file_job){ .file = file,
						    .lineage = *lineage,
						    .start = mapping->start,
						    .end = mapping->end,
						    .is_awaited = true });
	}
	*ret_awaited = file->state == FILE_OPENING ? (const void *)file : file->binary;
	return file->state == FILE_OPENING || is_being_loaded(file) ? REGION_PENDING
								    : REGION_NO_FILE;
}

enum region_status files_find_code(struct files *files, const struct mapping *mapping,
				   const struct lineage *lineage, uint64_t runtime_address,
				   struct code_region *ret, const void **ret_awaited)
{
	struct file *file = (struct file *)mapping->file;
	const struct code_region anonymous = { .start = mapping->start,
					       .end = mapping->end,
					       .fd = -1 };
	*ret = anonymous;
	if (!file || file->state == FILE_NO_CODE)
		return REGION_ANONYMOUS;
	file->used_ns = files->now_ns;
	ret->owner = file;
	ret->bias = mapping->start - mapping->file_offset;
	/* It was rewritten between the mapping and our opening it. */
	if (file->state == FILE_OPEN && mapping->since_ns &&
	    mapping->since_ns < file->opened.written_ns)
		return REGION_NO_FILE;
	if (!file->binary || file->binary->state != BINARY_LOADED)
		return fetch(files, file, mapping, lineage, ret_awaited);

	file->binary->used_ns = files->now_ns;
	ret->table = file->binary->table;
	ret->fd = file->is_replaced ? -1 : file->opened.fd;
	ret->fd_may_stall = file->opened.may_stall;
	if (code_region_place(ret, mapping->file_offset, mapping->is_copy, runtime_address))
		return REGION_FOUND;
	*ret = anonymous;
	return REGION_ANONYMOUS;
}

void files_expire(struct files *files, int64_t now_ns)
{
	files->now_ns = now_ns;
	struct file *file, *next;
	DL_FOREACH_SAFE(files->all, file, next) {
		if (now_ns - file->used_ns > IDLE_NS && !file->is_replaced &&
		    !is_being_loaded(file))
			close_file(files, file);
		if (file->counted.n_uses)
			continue;
		close_file(files, file);
		if (!file->is_replaced)
			// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the table
			HASH_DEL(files->by_key, file);
		DL_DELETE(files->all, file);
		free(file);
		files->counts.n_files--;
	}
	binaries_expire(&files->binaries, now_ns);
}

struct file_counts files_count(const struct files *files)
{
	struct file_counts counts = files->counts;
	counts.table_bytes = files->binaries.bytes;
	return counts;
}
