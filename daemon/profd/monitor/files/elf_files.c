#include "profd/monitor/files/elf_files.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "profd/monitor/files/process_files.h"
#include "profd/monitor/files/public_path.h"

#define ZIP_MAGIC "PK\3\4"

enum {
	MAX_BYTES_BEFORE_CODE = 256 * MIB
};

union elf_header {
	Elf32_Ehdr narrow;
	Elf64_Ehdr wide;
	char bytes[sizeof(Elf64_Ehdr)];
};

static bool is_elf(const union elf_header *header)
{
	return memcmp(header->bytes, ELFMAG, SELFMAG) == 0;
}

/* A core dump is ELF too, and holds a process's memory. */
static bool is_program(const union elf_header *header)
{
	return is_elf(header) &&
	       (header->narrow.e_type == ET_EXEC || header->narrow.e_type == ET_DYN);
}

static int read_header(int fd, uint64_t offset, union elf_header *ret)
{
	*ret = (union elf_header){ 0 };
	return pread(fd, ret, sizeof(*ret), (off_t)offset) < 0 ? -errno : 0;
}

/* Seeks to the nearest header before @offset whose file reaches that far. It starts a page. */
static int seek_member(int fd, uint64_t offset)
{
	for (uint64_t back = 0; back < MIN(offset, MAX_BYTES_BEFORE_CODE); back += getpagesize()) {
		union elf_header header;
		int err = read_header(fd, offset - back, &header);
		if (err < 0)
			return err;
		uint64_t sections = header.bytes[EI_CLASS] == ELFCLASS64 ? header.wide.e_shoff
									 : header.narrow.e_shoff;
		if (is_program(&header) && (!sections || sections > back))
			return lseek(fd, (off_t)(offset - back), SEEK_SET) < 0 ? -errno : 0;
	}
	return -ENOEXEC;
}

/*
 * A disk's image may hold programs too, so a file that no process is seen to map must be a zip.
 * With a @code_offset of 0 it is no archive.
 */
static int accept_elf(int regular_fd, uint64_t code_offset, bool is_mapped)
{
	CLEANUP(close) int fd = regular_fd;
	union elf_header header;
	int err = fd < 0 ? fd : read_header(fd, 0, &header);
	if (err < 0 || is_program(&header))
		return err ?: TAKE_FD(fd);
	if (is_elf(&header) || (!is_mapped && memcmp(header.bytes, ZIP_MAGIC, strlen(ZIP_MAGIC))))
		return -ENOEXEC;
	return seek_member(fd, code_offset) ?: TAKE_FD(fd);
}

/* The link has the whole path, and the mapping only that below its process's root. */
static bool links_to(int process_fd, const char *link, const char *path)
{
	char target[PATH_MAX] = "";
	if (readlinkat(process_fd, link, target, sizeof(target) - 1) < 0)
		return false;
	size_t length = length_undeleted(target), wanted = strlen(path);
	return length >= wanted && memcmp(target + length - wanted, path, wanted) == 0;
}

static bool is_on_overlay(int fd)
{
	struct statfs file_system;
	return fstatfs(fd, &file_system) == 0 && file_system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/*
 * Of a file that overlayfs has copied up, the kernel's event may give the upper inode, while stat
 * keeps to the lower one. Then the name in the process's own link has to do.
 */
static int open_link(int process_fd, const char *link, const struct request *request)
{
	CLEANUP(close) int handle = openat(process_fd, link, O_PATH | O_CLOEXEC);
	if (handle < 0)
		return -errno;
	bool is_named = is_on_overlay(handle) && links_to(process_fd, link, request->path);
	return accept_elf(reopen_regular(TAKE_FD(handle), is_named ? NULL : &request->identity),
			  request->file_offset, true);
}

static bool is_final(int result)
{
	return result >= 0 || result == -ENOEXEC;
}

/* A link's name is its exact range, which changes when a part of it is remapped. */
static int open_overlapping(int process_fd, const struct request *request)
{
	CLEANUP(closedir) DIR *links = open_directory(process_fd, "map_files");
	int fd = -ENOENT;
	for (const struct dirent *link; !is_final(fd) && links && (link = readdir(links));) {
		char *rest;
		uint64_t start = strtoull(link->d_name, &rest, 16);
		if (start >= request->end)
			break;
		if (*rest == '-' && strtoull(rest + 1, NULL, 16) > request->start)
			fd = open_link(dirfd(links), link->d_name, request);
	}
	return fd;
}

static int open_in_process(const struct request *request)
{
	CLEANUP(close) int process_fd = open_process(request->lineage.pids[0]);
	if (process_fd < 0)
		return -ENOENT;
	char range[64];
	snprintf(range, sizeof(range), "map_files/%lx-%lx", request->start, request->end);
	int fd = open_link(process_fd, range, request);
	if (!is_final(fd))
		fd = open_link(process_fd, "exe", request);
	return is_final(fd) ? fd : open_overlapping(process_fd, request);
}

static int open_located(int handle, const struct request *request)
{
	struct file_identity identity = request->identity;
	if (handle >= 0 && request->stat_inode && is_on_overlay(handle))
		identity.inode = request->stat_inode;
	return accept_elf(reopen_regular(handle, &identity), request->file_offset, false);
}

/* It enters no other mount, and so can neither make one busy nor wait for one. */
static int open_on_own_mount(const struct request *request)
{
	static const char *const directories[] = { OWN_DIRECTORIES };
	const char *directory = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (strncmp(request->path, directories[i], strlen(directories[i])) == 0)
			directory = directories[i];
	CLEANUP(close) int directory_fd = directory ? open(directory, O_PATH | O_CLOEXEC) : -1;
	if (directory_fd < 0)
		return -ENOENT;
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve =
					RESOLVE_BENEATH | RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS };
	int handle = (int)syscall(SYS_openat2, directory_fd, request->path + strlen(directory),
				  &how, sizeof(how));
	return handle < 0 ? -ENOENT : open_located(handle, request);
}

/* A file that has been opened on another's mount is to be had from ours, which may be held. */
static int prefer_own_mount(int mapped_fd, const struct request *request)
{
	CLEANUP(close) int fd = mapped_fd;
	struct statx mapped, own;
	const unsigned wanted = STATX_INO | STATX_MNT_ID,
		       flags = AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
	if (statx(fd, "", flags, wanted, &mapped) < 0 ||
	    (statx(AT_FDCWD, "/", flags, wanted, &own) == 0 && own.stx_mnt_id == mapped.stx_mnt_id))
		return TAKE_FD(fd);
	CLEANUP(close) int own_fd = open_on_own_mount(request);
	bool is_same = own_fd >= 0 && statx(own_fd, "", flags, wanted, &own) == 0 &&
		       own.stx_ino == mapped.stx_ino && own.stx_dev_major == mapped.stx_dev_major &&
		       own.stx_dev_minor == mapped.stx_dev_minor;
	return is_same ? TAKE_FD(own_fd) : TAKE_FD(fd);
}

int open_mapped_file(const struct request *request)
{
	int fd = open_in_process(request);
	if (fd >= 0)
		return prefer_own_mount(fd, request);
	if (is_final(fd) || request->reach == REACH_NONE)
		return fd;
	if (request->reach == REACH_OWN_MOUNTS)
		return open_on_own_mount(request);
	fd = -ENOENT;
	for (size_t i = 0; i <= N_LINEAGE && !is_final(fd); i++) {
		CLEANUP(close) int root_fd = open_lineage_root(&request->lineage, i, NULL);
		if (root_fd >= 0)
			fd = open_located(locate_in_root(root_fd, request->path, 0), request);
	}
	return fd;
}

int open_debug_file(const struct request *request)
{
	int fd = -ENOENT;
	for (size_t i = 0; i <= N_LINEAGE && !is_final(fd); i++) {
		CLEANUP(close) int root_fd = open_lineage_root(&request->lineage, i, NULL);
		if (root_fd >= 0)
			fd = accept_elf(reopen_regular(locate_public(root_fd, request->path), NULL),
					0, false);
	}
	return fd;
}
