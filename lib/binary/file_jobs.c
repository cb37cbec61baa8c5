#include "binary/file_jobs.h"

#include <fcntl.h>

#define RETRY_NS (2 * NS_PER_S)
#define RETRY_LOAD_NS (60 * NS_PER_S)
/* A build maps the same old files without end. Beyond a burst, only samples have them opened. */
#define SETTLED_NS (10 * NS_PER_MINUTE)
#define EAGER_INTERVAL_NS (1 * NS_PER_S)
#define EAGER_BURST_NS (16 * EAGER_INTERVAL_NS)

enum {
	MAX_EAGER_JOBS = 4096,
	SMALL_BYTES = 512 * KIB,
	COPIES_SHARE = 2, /* of the limit: for one file's code, and for all that no sample needs */
};

/*
 * Of each device. A file may vanish while a large one is being loaded, and a user's files must not
 * hold up the system's.
 */
enum lane {
	LANE_QUICK,
	LANE_SYSTEM,
	LANE_USERS,
	N_LANES,
};

/* It counts as a use of its file, and a load as a file of its binary. */
struct file_job {
	struct job job;
	struct files *files;
	struct file *file;
	struct binary *binary; /* these three are the file's, from when the job began */
	struct file_facts facts;
	struct file_use use;
	int fd; /* a load's own, for a held file; or -1 */
	enum request_reach reach;
	bool is_awaited;
	bool with_code;
	uint64_t copy_bytes;
	int64_t asked_ns, opened_ns;
	int err;
	struct opened_file opened;
	struct loaded_file loaded;
};

bool file_is_checked(struct file *file, int64_t since_ns)
{
	struct file_version version;
	if (since_ns > file->checked_ns && file->fd >= 0 && !file->facts.has_subvolumes &&
	    file_get_version(file->fd, &version) >= 0 &&
	    !file_versions_differ(version, file->facts.version))
		file->checked_ns = since_ns;
	return file->binary && since_ns <= file->checked_ns;
}

static struct file_finder make_finder(const struct file_job *job)
{
	const struct file *file = job->file;
	struct file_finder finder = {
		.host = job->files->host,
		.request = { .kind = strcmp(file->path, VDSO_PATH) ? REQUEST_MAPPED_FILE
								   : REQUEST_VDSO,
			     .lineage = job->use.lineage,
			     .reach = job->reach,
			     .start = job->use.start,
			     .end = job->use.end,
			     .file_offset = job->use.file_offset,
			     .identity = file->key.identity },
		.since_ns = job->asked_ns,
		.asked_ns = job->asked_ns,
	};
	/* On overlayfs, only this number finds a copied-up file by its path. */
	finder.request.stat_inode = job->facts.inode;
	snprintf(finder.request.path, sizeof(finder.request.path), "%s", file->path);
	return finder;
}

static void run_open(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct file_finder finder = make_finder(job);
	job->err = file_open(&finder, job->binary ? &job->facts : NULL, false, &job->opened);
	job->opened_ns = finder.asked_ns;
}

static void run_load(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct file_finder finder = make_finder(job);
	job->err = file_load(&finder, job->fd, &job->facts, job->with_code, &job->loaded);
}

static void count_failure(struct file_counts *counts, int err)
{
	++*(err == -EOWNERDEAD ? &counts->n_crashing
	    : err == -ENOSPC   ? &counts->n_without_room
			       : &counts->n_unreadable);
}

static bool start_job(struct file_job wanted, enum lane lane)
{
	struct file_job *job = malloc(sizeof(*job));
	if (!job)
		return false;
	struct host *host = wanted.files->host;
	struct file *file = wanted.file;
	*job = wanted;
	job->job.lane = file->key.identity.device * N_LANES + lane;
	job->binary = file->binary;
	job->facts = file->facts;
	job->use = file->use;
	job->reach = file->first->family.has_twins ? REACH_NONE
		     : job->is_awaited		   ? REACH_ANY_MOUNT
						   : REACH_OWN_MOUNTS;
	job->asked_ns = host->now_ns(host, CLOCK_BOOTTIME);
	file->counted.n_uses++;
	job->files->n_jobs++;
	host->submit(host, JOB_READS_FILE, &job->job);
	return true;
}

static void end_job(struct file_job *job)
{
	job->file->counted.n_uses--;
	job->files->n_jobs--;
	free(job);
}

static struct file *add_successor(struct files *files, struct file *file)
{
	struct file *next = file_table_add(files, &file->key, file->path, strlen(file->path),
					   file->first == file ? NULL : file->first);
	if (!next)
		return NULL;
	next->family = file->family;
	next->use = file->use;
	next->mapped_ns = file->mapped_ns;
	next->used_ns = file->used_ns;
	file_table_close(files, file);
	return next;
}

static void learn_family(struct file *file, int64_t now_ns)
{
	const struct file *first = file->first;
	struct file_family *family = &file->first->family;
	family->is_known = true;
	family->is_archive = file->facts.start;
	family->has_subvolumes = file->facts.has_subvolumes;
	family->is_settled =
		now_ns - file->facts.changed_ns > SETTLED_NS || !file->facts.changed_ns;
	family->has_twins |= family->has_subvolumes && !family->is_archive && first->binary &&
			     first->facts.contents != file->facts.contents &&
			     first->facts.device != file->facts.device;
}

/* Returns the record that the opened file now belongs to, or NULL. */
static struct file *accept_opened(struct file_job *job)
{
	struct files *files = job->files;
	struct file *file = job->file;
	const struct file_facts *facts = &job->opened.facts;
	struct binary *binary = binaries_get(&files->binaries, &job->opened, file->path);
	bool is_other = file->binary && file->facts.contents != facts->contents;
	/*
	 * With no build ID, a touch makes another binary too. Earlier mappings keep their copy,
	 * since their process may be gone before another is read.
	 */
	bool has_copy =
		file->binary && file->binary->is_copied && file->binary->state != BINARY_UNLOADED;
	if (binary && (is_other || (has_copy && binary != file->binary)))
		file = add_successor(files, file);
	if (!binary || !file) {
		if (binary)
			binary->n_files--;
		return NULL;
	}
	/* A write may hide behind a time that was set by hand, and a new name behind an old time.
	 */
	bool is_suspect =
		is_other || (!file->binary && !facts->is_deleted &&
			     (uint32_t)facts->inode != (uint32_t)file->key.identity.inode);
	if (!file->binary || file_versions_differ(file->facts.version, facts->version)) {
		file->unsure_from_ns = file->checked_ns;
		file->unsure_until_ns = is_suspect ? facts->changed_ns : facts->written_ns;
	}
	if (file->binary)
		file->binary->n_files--;
	file->binary = binary;
	file->facts = *facts;
	file->checked_ns = job->opened_ns;
	file_table_close(files, file);
	file->fd = TAKE_FD(job->opened.fd);
	files->counts.n_open += file->fd >= 0;
	file->retry_ns = 0;
	learn_family(file, job->opened_ns);
	return file;
}

static bool has_gone(int err)
{
	return err == -ENOENT || err == -ESTALE;
}

/*
 * A container's files go with its last process, before the last mappings of them can be checked.
 * One that had long been the same, and still was a moment before, is taken to have stayed so.
 */
static bool went_unchanged(const struct file *file)
{
	return file->binary && file->facts.changed_ns && !file->facts.has_subvolumes &&
	       file->checked_ns - file->facts.changed_ns > SETTLED_NS &&
	       file->mapped_ns > file->checked_ns &&
	       file->mapped_ns - file->checked_ns < 2 * EAGER_INTERVAL_NS;
}

static void note_failed_open(struct file_job *job)
{
	struct file *file = job->file;
	if (job->err == -ENOEXEC && !file->binary) {
		file->has_no_code = file->first->family.is_known = true;
	} else if (has_gone(job->err) && job->is_awaited && went_unchanged(file)) {
		file->checked_ns = file->mapped_ns;
	} else if (job->is_awaited) {
		/* Only then: the process that mapped it may have gone, while a sample's has not. */
		count_failure(&job->files->counts, job->err);
		file->retry_ns = job->files->now_ns + RETRY_NS;
	}
}

static void finish_open(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct files *files = job->files;
	struct file *file = job->file, *heir = NULL;
	bool is_overtaken =
		file->successor || file->checked_ns > (job->err ? job->asked_ns : job->opened_ns);
	if (!job->err && !is_overtaken && !(heir = accept_opened(job)))
		job->err = -ENOMEM;
	if (job->err && !is_overtaken)
		note_failed_open(job);
	close_cleanup(&job->opened.fd);

	bool was_mapped = !job->is_awaited && file->was_mapped_while_opening;
	if (job->is_awaited)
		file->is_sought = false;
	else
		file->is_opening = file->was_mapped_while_opening = false;
	wait_list_wake(&file->waiting);
	if (heir || was_mapped)
		file_jobs_secure(files, file->successor ?: file);
	end_job(job);
}

static void finish_load(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct files *files = job->files;
	struct file *file = job->file;
	files->binaries.reserved_bytes -= job->copy_bytes;
	files->eager_bytes -= job->is_awaited ? 0 : job->copy_bytes;
	int err = job->err
			  ?: binaries_install(&files->binaries, job->binary, &job->loaded,
					      files->now_ns);
	if (err < 0)
		job->binary->state = BINARY_UNLOADED;
	if (err < 0 && job->is_awaited)
		count_failure(&files->counts, err);
	if (has_gone(err) && job->is_awaited)
		file->retry_ns = files->now_ns + RETRY_NS;
	else if (err < 0 && !has_gone(err) && (job->is_awaited || err == -ENOEXEC))
		file->retry_load_ns = files->now_ns + RETRY_LOAD_NS;
	files->counts.n_loads++;
	close_cleanup(&job->fd);
	wait_list_wake(&job->binary->waiting);
	job->binary->n_files--;
	end_job(job);
}

static void run_borrow(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct file_finder finder = make_finder(job);
	job->err = file_open(&finder, &job->facts, true, &job->opened);
}

/* The samples that wait read what they need, which the rule cache then keeps. */
static void finish_borrow(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct files *files = job->files;
	struct file *file = job->file;
	if (!job->err && job->opened.facts.contents == job->facts.contents &&
	    !job->opened.facts.start)
		files->borrowed = (struct borrowed_file){ job->binary, job->opened.fd };
	else
		file->retry_borrow_ns = files->now_ns + RETRY_NS;
	file->is_borrowing = false;
	wait_list_wake(&file->waiting);
	files->borrowed.binary = NULL;
	close_cleanup(&job->opened.fd);
	end_job(job);
}

void file_jobs_borrow(struct files *files, struct file *file)
{
	file->is_borrowing =
		start_job((struct file_job){ .job = { .run = run_borrow, .finish = finish_borrow },
					     .files = files,
					     .file = file,
					     .is_awaited = true,
					     .opened.fd = -1 },
			  LANE_SYSTEM);
}

static void start_open(struct files *files, struct file *file, bool is_awaited)
{
	*(is_awaited ? &file->is_sought : &file->is_opening) =
		start_job((struct file_job){ .job = { .run = run_open, .finish = finish_open },
					     .files = files,
					     .file = file,
					     .is_awaited = is_awaited,
					     .opened.fd = -1 },
			  is_awaited ? LANE_SYSTEM : LANE_QUICK);
}

static void start_load(struct files *files, struct file *file, bool is_awaited, bool with_code)
{
	const struct file_facts *facts = &file->facts;
	uint64_t copy_bytes =
		file->fd >= 0 ? 0 : facts->table_bytes + (with_code ? facts->code_bytes : 0);
	bool is_quick = !is_awaited && !facts->code_bytes && facts->table_bytes < SMALL_BYTES;
	CLEANUP(close) int fd = file->fd < 0 ? -1 : fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 && file->fd >= 0) {
		count_failure(&files->counts, -errno);
		return;
	}
	if (!start_job((struct file_job){ .job = { .run = run_load, .finish = finish_load },
					  .files = files,
					  .file = file,
					  .is_awaited = is_awaited,
					  .fd = fd,
					  .with_code = with_code,
					  .copy_bytes = copy_bytes },
		       facts->may_stall ? LANE_SYSTEM
		       : is_quick	? LANE_QUICK
		       : facts->owner	? LANE_USERS
					: LANE_SYSTEM))
		return;
	TAKE_FD(fd);
	file->binary->state = BINARY_LOADING;
	file->binary->n_files++;
	file->binary->is_spare = !is_awaited;
	files->binaries.reserved_bytes += copy_bytes;
	files->eager_bytes += is_awaited ? 0 : copy_bytes;
}

static bool may_keep_code(const struct files *files, const struct file *file)
{
	return file->facts.code_bytes <= files->binaries.max_bytes / COPIES_SHARE &&
	       files->binaries.n_code_fds + files->n_jobs < files->max_open / 2;
}

void file_jobs_open(struct files *files, struct file *file)
{
	start_open(files, file, true);
}

void file_jobs_load(struct files *files, struct file *file)
{
	struct binaries *binaries = &files->binaries;
	const struct file_facts *facts = &file->facts;
	bool with_code = file->fd < 0 && may_keep_code(files, file) &&
			 binaries_make_room(binaries, facts->table_bytes + facts->code_bytes,
					    !file->binary->may_borrow, files->now_ns);
	if (file->fd >= 0 || with_code ||
	    binaries_make_room(binaries, facts->table_bytes, true, files->now_ns)) {
		start_load(files, file, true, with_code);
		return;
	}
	count_failure(&files->counts, -ENOSPC);
	file->retry_ns = files->now_ns + RETRY_NS;
}

static bool take_turn(struct file *file, int64_t now_ns)
{
	struct file_family *family = &file->first->family;
	if (!family->is_settled && file->mapped_ns)
		return true;
	if (family->eager_ns > now_ns + EAGER_BURST_NS)
		return false;
	family->eager_ns = MAX(family->eager_ns, now_ns) + EAGER_INTERVAL_NS;
	return true;
}

/* A process that was there before us is likely to stay, and its files with it. */
static void load_spare(struct files *files, struct file *file)
{
	struct binaries *binaries = &files->binaries;
	bool with_code = may_keep_code(files, file);
	uint64_t bytes = file->facts.table_bytes + (with_code ? file->facts.code_bytes : 0);
	uint64_t limit = file->mapped_ns || file->facts.is_deleted
				 ? binaries->max_bytes / COPIES_SHARE
				 : KEPT_SPARE_BYTES;
	if (file->retry_load_ns <= files->now_ns &&
	    binaries->spare_bytes + files->eager_bytes + bytes <= limit &&
	    binaries_make_room(binaries, bytes, false, files->now_ns))
		start_load(files, file, false, with_code);
}

void file_jobs_secure(struct files *files, struct file *file)
{
	if (file->has_no_code || file->successor || files->n_jobs >= MAX_EAGER_JOBS)
		return;
	struct binary *binary = file->binary;
	if (!file_is_checked(file, file->mapped_ns) || (!binary->is_copied && file->fd < 0)) {
		if (file->is_opening)
			file->was_mapped_while_opening = true;
		else if (file_table_n_open(files) + files->n_jobs < files->max_open * 3 / 4 &&
			 take_turn(file, files->host->now_ns(files->host, CLOCK_BOOTTIME)))
			start_open(files, file, false);
	} else if (binary->is_copied && binary->state == BINARY_UNLOADED) {
		load_spare(files, file);
	} else if (binary->is_spare) {
		binary->used_ns = files->now_ns;
	}
}
