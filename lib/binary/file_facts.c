#include "binary/file_facts.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "abi/file_systems.h"
#include "base/intern.h"
#include "object/parts.h"

#define MAY_BE_THE_SAME_WRITE_NS (20 * NS_PER_MS)
#define BCACHEFS_MAGIC 0xca451a4e

enum {
	MAX_REHASHED_BYTES = 256 * KIB
};

static int64_t statx_ns(struct statx_timestamp time)
{
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec);
}

static int examine(int fd, const char *path, struct statx *ret)
{
	return statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_MNT_ID,
		     ret) < 0
		       ? -errno
		       : 0;
}

int file_get_version(int fd, struct file_version *ret)
{
	struct statx status;
	int err = examine(fd, "", &status);
	if (err < 0)
		return err;
	*ret = (struct file_version){ status.stx_size, statx_ns(status.stx_mtime) };
	return (int)MIN(status.stx_nlink, INT_MAX);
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

static bool is_on_own_mount(const struct statx *status)
{
	static const char *const directories[] = { OWN_DIRECTORIES };
	struct statx own;
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (examine(AT_FDCWD, directories[i], &own) == 0 &&
		    (own.stx_mask & status->stx_mask & STATX_MNT_ID) &&
		    own.stx_mnt_id == status->stx_mnt_id)
			return true;
	return false;
}

/* Another machine's clock, or one that has been set back, says nothing. */
static int64_t boot_time_ns(struct host *host, int64_t wall_ns, const struct statfs *file_system)
{
	int64_t boot_ns = host->now_ns(host, CLOCK_BOOTTIME);
	int64_t now_ns = host->now_ns(host, CLOCK_REALTIME);
	return is_local(file_system) && wall_ns > 0 && wall_ns <= now_ns
		       ? boot_ns - (now_ns - wall_ns)
		       : 0;
}

int file_describe(struct host *host, int fd, struct file_facts *ret)
{
	struct statx status;
	struct statfs file_system;
	off_t start = lseek(fd, 0, SEEK_CUR);
	if (fstatfs(fd, &file_system) < 0 || examine(fd, "", &status) < 0)
		return -errno;
	int64_t modified_ns = statx_ns(status.stx_mtime), changed_ns = statx_ns(status.stx_ctime);
	start = MAX(start, 0);
	const uint64_t key[] = { status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
				 status.stx_size,      modified_ns,	     start };
	bool was_written = (__int128)changed_ns - modified_ns < MAY_BE_THE_SAME_WRITE_NS;
	*ret = (struct file_facts){
		.version = { status.stx_size, modified_ns },
		.device = makedev(status.stx_dev_major, status.stx_dev_minor),
		.inode = status.stx_ino,
		.start = start,
		.tag = hash_record(key, sizeof(key)) | 1,
		.changed_ns = boot_time_ns(host, changed_ns, &file_system),
		.written_ns = was_written ? boot_time_ns(host, modified_ns, &file_system) : 0,
		.owner = status.stx_uid,
		.is_deleted = !status.stx_nlink,
		.may_stall = !is_local(&file_system),
		.may_be_held = !start && status.stx_nlink && is_local(&file_system) &&
			       is_on_own_mount(&status),
		.has_subvolumes = (uint32_t)file_system.f_type == BTRFS_SUPER_MAGIC ||
				  (uint32_t)file_system.f_type == BCACHEFS_MAGIC,
	};
	return 0;
}

static uint64_t hash_contents(int fd, const struct object_file *object,
			      const struct object_parts *parts, const struct file_facts *facts)
{
	const uint64_t key[] = {
		object->size,
		object->build_id[0]
			? hash_record(object->build_id, strlen(object->build_id))
			: object_hash_tables((struct object_place){ fd, facts->start }, parts),
	};
	return hash_record(key, sizeof(key));
}

int file_identify(int fd, const struct file_facts *known, struct file_facts *facts,
		  char identity[BUILD_ID_TEXT_SIZE])
{
	/* libelf reads only a file that starts with its header. */
	CLEANUP(close)
	int headers_fd =
		facts->start ? object_copy_headers((struct object_place){ fd, facts->start }) : -1;
	if (facts->start && headers_fd < 0)
		return headers_fd;
	CLEANUP(object_file_close) struct object_file *object = NULL;
	CLEANUP(object_parts) struct object_parts parts = { 0 };
	int err = object_file_open(facts->start ? headers_fd : fd, "", &object)
			  ?: object_list_parts(object, &parts);
	if (err < 0)
		return err;
	facts->table_bytes = file_ranges_size(&parts.tables);
	facts->code_bytes = file_ranges_size(&parts.code);
	bool is_known = known && known->tag == facts->tag && !object->build_id[0] &&
			facts->table_bytes > MAX_REHASHED_BYTES &&
			llabs(known->changed_ns - facts->changed_ns) < NS_PER_MS;
	facts->contents = is_known ? known->contents : hash_contents(fd, object, &parts, facts);
	memcpy(identity, facts->start ? object->build_id : object->identity, BUILD_ID_TEXT_SIZE);
	return 0;
}
