#include "binary/files.h"

#include <sys/sysmacros.h>
#include <utlist.h>

#include "binary/file_jobs.h"

/* We never hear of a munmap, so a file may be in use no longer. It can be opened again. */
#define IDLE_NS (10 * NS_PER_MINUTE)
#define IDLE_WHEN_DELETED_NS (2 * NS_PER_S)
#define SWEEP_NS_PER_FILE (10 * NS_PER_MS)
#define MEMFD_PREFIX "/memfd:"

struct files *files_new(struct host *host, struct unwinder *unwinder, size_t max_open)
{
	struct files *files = malloc(sizeof(*files));
	if (files)
		*files = (struct files){ .host = host,
					 .binaries = { .unwinder = unwinder },
					 .now_ns = host->now_ns(host, CLOCK_BOOTTIME),
					 .max_open = max_open };
	return files;
}

void files_set_limit(struct files *files, uint64_t max_bytes)
{
	files->binaries.max_bytes = max_bytes;
}

static struct file *find_or_add(struct files *files, const struct file_key *key, const char *path,
				size_t length, struct file *first)
{
	struct file *file;
	HASH_FIND(hh, files->by_key, key, sizeof(*key), file);
	return file ?: file_table_add(files, key, path, length, first);
}

/* Until one of a family has been opened, it may turn out to be of either kind. */
static void refine_key(struct file_key *key, const struct file_family *family,
		       const struct reported_mapping *mapping, uint32_t pid)
{
	bool is_unsure = !family->is_known && mapping->path[0] == '/' &&
			 strncmp(mapping->path, MEMFD_PREFIX, strlen(MEMFD_PREFIX)) != 0;
	if ((family->is_archive || is_unsure) && !mapping->is_copy &&
	    mapping->file_offset != family->first_offset)
		key->offset = mapping->file_offset + 1;
	if ((family->has_subvolumes || (is_unsure && !major(mapping->identity.device))) &&
	    pid != family->first_pid)
		key->pid = pid;
}

static struct file *find_record(struct files *files, const struct reported_mapping *mapping,
				uint32_t pid, int64_t since_ns)
{
	const char *path = mapping->path;
	size_t length = length_undeleted(path);
	struct file_key key = { .identity = mapping->identity,
				.path_hash = hash_record(path, length) };
	if (strcmp(path, VDSO_PATH) == 0)
		key.identity =
			(struct file_identity){ .inode = mapping->start > UINT32_MAX ? 64 : 32 };
	struct file *first = find_or_add(files, &key, path, length, NULL);
	if (!first)
		return NULL;
	if (!first->family.first_pid) {
		first->family.first_pid = pid;
		first->family.first_offset = mapping->file_offset;
		files->counts.last_new_ns = MAX(files->counts.last_new_ns, since_ns);
	}
	refine_key(&key, &first->family, mapping, pid);
	return key.offset || key.pid ? find_or_add(files, &key, path, length, first) : first;
}

struct mapped_file *files_get(struct files *files, const struct reported_mapping *mapping,
			      const struct lineage *lineage, int64_t since_ns)
{
	struct file *file = path_is_anonymous(mapping->path)
				    ? NULL
				    : find_record(files, mapping, lineage->pids[0], since_ns);
	if (!file)
		return NULL;
	file->use =
		(struct file_use){ *lineage, mapping->start, mapping->end, mapping->file_offset };
	file->used_ns = files->now_ns;
	file->mapped_ns = MAX(file->mapped_ns, since_ns);
	file->retry_ns = 0;
	file_jobs_secure(files, file);
	return &file->counted;
}

/* A file that a sample needs comes before those that are open just in case. */
static void make_room(struct files *files)
{
	struct file *file;
	DL_FOREACH(files->all, file) {
		if (file_table_n_open(files) < files->max_open * 7 / 8)
			break;
		if (file->used_ns < files->now_ns)
			file_table_close(files, file);
	}
}

static bool has_been_closed(const struct file *file)
{
	return file->fd < 0 && !file->binary->is_copied;
}

static bool is_being_opened(const struct file *file)
{
	return file->is_opening || file->is_sought;
}

static bool is_being_loaded(const struct binary *binary)
{
	return binary && binary->state == BINARY_LOADING;
}

/* Returns REGION_FOUND if the file's tables can be used. */
static enum region_status fetch(struct files *files, struct file *file,
				const struct mapping *mapping, const struct lineage *lineage,
				struct wait_list **ret_awaited)
{
	bool is_checked = file_is_checked(file, mapping->since_ns);
	struct binary *binary = is_checked ? file->binary : NULL;
	bool is_loaded = binary && binary->state == BINARY_LOADED;
	if (is_loaded && (!has_been_closed(file) || file->successor))
		return REGION_FOUND;
	if (!is_being_opened(file) && !is_being_loaded(binary) && !file->successor &&
	    file->retry_ns <= files->now_ns) {
		if (file_table_n_open(files) >= files->max_open)
			make_room(files);
		file->use = (struct file_use){ *lineage, mapping->start, mapping->end,
					       mapping->file_offset };
		if (!binary || has_been_closed(file))
			file_jobs_open(files, file);
		else if (file->retry_load_ns <= files->now_ns)
			file_jobs_load(files, file);
	}
	if (is_being_loaded(binary)) {
		binary->is_spare = false;
		*ret_awaited = &binary->waiting;
		return REGION_PENDING;
	}
	*ret_awaited = &file->waiting;
	return is_being_opened(file) ? REGION_PENDING : is_loaded ? REGION_FOUND : REGION_NO_FILE;
}

/* An earlier mapping whose copy has gone can be read again only through the successor. */
static bool is_for_successor(const struct file *file, const struct mapping *mapping)
{
	return mapping->since_ns > file->checked_ns ||
	       (file->binary->state == BINARY_UNLOADED &&
		file->facts.contents == file->successor->facts.contents);
}

/* A mapping that lasts through a write sees the new contents from then on. */
static bool predates_contents(const struct file *file, const struct mapping *mapping,
			      int64_t time_ns)
{
	return time_ns < file->unsure_until_ns && mapping->since_ns > file->unsure_from_ns;
}

enum region_status files_find_code(struct files *files, const struct mapping *mapping,
				   const struct lineage *lineage, uint64_t runtime_address,
				   int64_t time_ns, struct code_region *ret,
				   struct wait_list **ret_awaited)
{
	struct file *file = (struct file *)mapping->file;
	*ret = (struct code_region){ .start = mapping->start, .end = mapping->end, .fd = -1 };
	if (!file || file->has_no_code)
		return REGION_ANONYMOUS;
	while (UNLIKELY(file->successor) && is_for_successor(file, mapping))
		file = file->successor;
	file->used_ns = files->now_ns;
	ret->owner = file;
	ret->bias = mapping->start - mapping->file_offset;
	if (predates_contents(file, mapping, time_ns))
		return REGION_NO_FILE;
	struct binary *binary = file->binary;
	if (!binary || binary->state != BINARY_LOADED || mapping->since_ns > file->checked_ns ||
	    has_been_closed(file)) {
		enum region_status status = fetch(files, file, mapping, lineage, ret_awaited);
		if (status != REGION_FOUND || !binary)
			return status;
	}

	binary->used_ns = files->now_ns;
	binary->is_spare = false;
	ret->table = binary->table;
	ret->fd = binary->is_copied ? binary->code_fd : file->fd;
	if (UNLIKELY(ret->fd < 0) && binary == files->borrowed.binary) {
		ret->fd = files->borrowed.fd;
	} else if (ret->fd < 0 && binary->may_borrow && file->retry_borrow_ns <= files->now_ns) {
		file->use = (struct file_use){ *lineage, mapping->start, mapping->end,
					       mapping->file_offset };
		ret->lacking = &files->lacking;
	}
	if (code_region_place(ret, mapping->file_offset - file->facts.start, mapping->is_copy,
			      runtime_address))
		return REGION_FOUND;
	/* A file whose code comes first is mapped whole at first, so the rest may well be code. */
	*ret = (struct code_region){ .start = runtime_address,
				     .end = runtime_address + 1,
				     .fd = -1 };
	return REGION_ANONYMOUS;
}

struct wait_list *files_end_walk(struct files *files, bool may_wait)
{
	struct file *file = TAKE(files->lacking);
	if (!file || !may_wait)
		return NULL;
	if (!file->is_borrowing)
		file_jobs_borrow(files, file);
	return file->is_borrowing ? &file->waiting : NULL;
}

/* An open file that has been deleted keeps its blocks, and its mount from going read-only. */
static void let_go_if_deleted(struct files *files, struct file *file)
{
	struct file_version version;
	if (file->facts.is_deleted || file_get_version(file->fd, &version) != 0)
		return;
	file_table_close(files, file);
	if (file->binary->state == BINARY_UNLOADED)
		file_jobs_secure(files, file);
}

bool files_expire(struct files *files, int64_t now_ns)
{
	files->now_ns = now_ns;
	bool is_sweeping =
		now_ns - files->swept_ns > (int64_t)files->counts.n_open * SWEEP_NS_PER_FILE;
	if (is_sweeping)
		files->swept_ns = now_ns;
	struct file *file, *next;
	DL_FOREACH_SAFE(files->all, file, next) {
		int64_t idle_ns = file->fd < 0 ? 0 : now_ns - file->used_ns;
		if (!file->counted.n_uses)
			file_table_remove(files, file);
		else if (idle_ns > IDLE_NS)
			file_table_close(files, file);
		else if (idle_ns > IDLE_WHEN_DELETED_NS && is_sweeping)
			let_go_if_deleted(files, file);
	}
	return binaries_expire(&files->binaries, now_ns);
}

struct file_counts files_count(const struct files *files)
{
	struct file_counts counts = files->counts;
	counts.n_open = file_table_n_open(files);
	counts.n_jobs = files->n_jobs;
	counts.table_bytes = files->binaries.bytes + files->binaries.reserved_bytes;
	counts.copy_bytes = files->binaries.code_bytes + files->binaries.reserved_bytes -
			    MIN(files->record_bytes, files->binaries.reserved_bytes);
	return counts;
}
