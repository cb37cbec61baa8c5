#include "profd/worker/file_reading.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"

#define MAY_BE_THE_SAME_WRITE_NS (20 * NS_PER_MS)

static int64_t statx_ns(struct statx_timestamp time)
{
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec);
}

static int examine(int fd, struct statx *ret)
{
	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, ret) < 0
		       ? -errno
		       : 0;
}

int file_get_version(int fd, struct file_version *ret)
{
	struct statx status;
	int err = examine(fd, &status);
	if (err < 0)
		return err;
	*ret = (struct file_version){ status.stx_size, statx_ns(status.stx_mtime) };
	return (int)MIN(status.stx_nlink, INT_MAX);
}

bool file_has_changed(const struct opened_file *file)
{
	struct file_version version;
	return file_get_version(file->fd, &version) < 0 || version.size != file->version.size ||
	       version.modified_ns != file->version.modified_ns;
}

uint64_t file_lane(uint64_t device, const struct opened_file *file)
{
	bool is_users = file && file->owner && !file->may_stall;
	return device << 2 | (file ? 1 + is_users : 0);
}

struct close_job {
	struct job job;
	int fd;
};

static void run_close(struct job *job)
{
	close(((struct close_job *)job)->fd);
}

static void finish_close(struct job *job)
{
	free(job);
}

void file_close(struct errands *errands, const struct opened_file *file, uint64_t device)
{
	struct close_job *job = file->may_stall ? malloc(sizeof(*job)) : NULL;
	if (!job) {
		close(file->fd);
		return;
	}
	*job = (struct close_job){ { run_close, finish_close, .lane = file_lane(device, NULL) },
				   file->fd };
	errands_submit_for_file(errands, &job->job);
}

/* Every 64-bit process has the same one as we do. */
static int copy_own_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return -ENOENT;
	CLEANUP(close) int fd = memfd_create("vdso", MFD_CLOEXEC);
	size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
	return fd < 0 || write(fd, header, size) < 0 ? -errno : TAKE_FD(fd);
}

static bool is_local(const struct statfs *file_system)
{
	static const uint32_t remote[] = { FUSE_SUPER_MAGIC, NFS_SUPER_MAGIC,  V9FS_MAGIC,
					   CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC };
	for (size_t i = 0; i < ARRAY_SIZE(remote); i++)
		if ((uint32_t)file_system->f_type == remote[i])
			return false;
	return true;
}

static int describe(int fd, struct opened_file *ret)
{
	struct statx status;
	struct statfs file_system;
	int err = fstatfs(fd, &file_system) < 0 ? -errno : examine(fd, &status);
	if (err < 0)
		return err;
	int64_t modified_ns = statx_ns(status.stx_mtime), now_ns = clock_ns(CLOCK_REALTIME);
	const uint64_t key[] = { status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
				 status.stx_size, modified_ns };
	bool was_written = is_local(&file_system) && modified_ns > 0 && modified_ns <= now_ns &&
			   statx_ns(status.stx_ctime) - modified_ns < MAY_BE_THE_SAME_WRITE_NS;
	*ret = (struct opened_file){
		.fd = fd,
		.version = { status.stx_size, modified_ns },
		.written_ns = was_written ? clock_ns(CLOCK_BOOTTIME) - (now_ns - modified_ns) : 0,
		.tag = hash_record(key, sizeof(key)) | 1,
		.owner = status.stx_uid,
		.may_stall = !is_local(&file_system),
	};
	return 0;
}

int file_open(struct errands *errands, const struct request *request, struct opened_file *ret,
	      char identity[BUILD_ID_TEXT_SIZE])
{
	bool is_vdso = request->kind == REQUEST_VDSO;
	CLEANUP(close)
	int fd = is_vdso && request->start > UINT32_MAX ? copy_own_vdso()
							: errands_ask(errands, request);
	struct opened_file file;
	int err = fd < 0 ? fd : describe(fd, &file);
	if (err < 0)
		return err;
	if (is_vdso)
		file.written_ns = 0;

	volatile uint64_t *busy = errands_begin_parsing(errands, file.tag);
	if (!busy)
		return -EOWNERDEAD;
	CLEANUP(object_file_close) struct object_file *object = NULL;
	err = object_file_open(fd, request->path, &object);
	*busy = 0;
	if (err < 0)
		return err;
	memcpy(identity, object->identity, BUILD_ID_TEXT_SIZE);
	*ret = file;
	TAKE_FD(fd);
	return 0;
}

struct debug_search {
	struct errands *errands;
	struct request request;
};

static int open_debug_file(void *context, const char *path)
{
	struct debug_search *search = context;
	snprintf(search->request.path, sizeof(search->request.path), "%s", path);
	return errands_ask(search->errands, &search->request);
}

static int read_tables(struct errands *errands, const struct request *request, int fd,
		       struct unwind_table **ret_table, struct symtab **ret_symbols,
		       struct interpreter *ret_interpreter)
{
	CLEANUP(object_file_close) struct object_file *object = NULL;
	int err = object_file_open(fd, request->path, &object);
	if (err < 0)
		return err;
	struct debug_search search = {
		errands, { .kind = REQUEST_DEBUG_FILE, .lineage = request->lineage }
	};
	object_file_find_debug(object, open_debug_file, &search);
	*ret_interpreter = interpreter_identify(object);
	return unwind_table_load(object, ret_table) ?: symtab_load(object, ret_symbols);
}

int file_load(struct errands *errands, const struct request *request,
	      const struct opened_file *file, struct loaded_file *ret)
{
	volatile uint64_t *busy = errands_begin_parsing(errands, file->tag);
	if (!busy)
		return -EOWNERDEAD;
	CLEANUP(unwind_table_free) struct unwind_table *table = NULL;
	CLEANUP(symtab_free) struct symtab *symbols = NULL;
	struct interpreter interpreter;
	int err = read_tables(errands, request, file->fd, &table, &symbols, &interpreter);
	*busy = 0;
	if (file_has_changed(file))
		return -ESTALE;
	if (err < 0)
		return err;
	table->tag = file->tag;
	*ret = (struct loaded_file){ TAKE(table), TAKE(symbols), interpreter };
	return 0;
}
