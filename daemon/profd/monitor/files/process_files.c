#include "profd/monitor/files/process_files.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

enum {
	MAX_CGROUP_DEPTH = 32,
	MAX_VDSO_BYTES = 32 * KIB,
};

static int checked(long result)
{
	return result < 0 ? -errno : (int)result;
}

DIR *open_directory(int parent_fd, const char *name)
{
	CLEANUP(close) int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	if (directory)
		TAKE_FD(fd);
	return directory;
}

static int open_task(unsigned long tid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%lu", tid);
	CLEANUP(close) int fd = checked(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
	/* A thread that has exited has no root. */
	return fd < 0 || readlinkat(fd, "root", path, sizeof(path)) >= 0 ? TAKE_FD(fd) : -ESRCH;
}

int open_process(uint32_t pid)
{
	int fd = open_task(pid);
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	CLEANUP(closedir) DIR *tasks = fd == -ESRCH ? opendir(path) : NULL;
	for (const struct dirent *task; fd < 0 && tasks && (task = readdir(tasks));)
		if (task->d_name[0] != '.')
			fd = open_task(strtoul(task->d_name, NULL, 10));
	return fd;
}

int open_process_maps(uint32_t pid)
{
	CLEANUP(close) int process_fd = open_process(pid);
	return process_fd < 0 ? process_fd
			      : checked(openat(process_fd, "maps", O_RDONLY | O_CLOEXEC));
}

/*
 * Btrfs and overlayfs give stat another device than they give a mapping, and overlayfs may number
 * its layers in an inode's high bits.
 */
static bool has_identity(const struct stat *status, const struct statfs *file_system,
			 const struct file_identity *identity)
{
	bool device_may_differ = file_system->f_type == BTRFS_SUPER_MAGIC ||
				 file_system->f_type == OVERLAYFS_SUPER_MAGIC;
	return (uint32_t)status->st_ino == (uint32_t)identity->inode &&
	       (device_may_differ || status->st_dev == identity->device);
}

/* These file systems give an inode's number to another file: later, or in another subvolume. */
static bool has_generation(int fd, const struct statfs *file_system, uint64_t expected)
{
	long generation = 0;
	return !expected ||
	       (file_system->f_type != EXT4_SUPER_MAGIC && file_system->f_type != XFS_SUPER_MAGIC &&
		file_system->f_type != BTRFS_SUPER_MAGIC) ||
	       ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 || (uint32_t)generation == expected;
}

int reopen_regular(int path_fd, const struct file_identity *identity)
{
	CLEANUP(close) int handle = path_fd;
	struct stat status;
	struct statfs file_system;
	if (handle < 0)
		return handle;
	if (fstat(handle, &status) < 0 || fstatfs(handle, &file_system) < 0)
		return -errno;
	if (identity && !has_identity(&status, &file_system, identity))
		return -ESTALE;
	if (!S_ISREG(status.st_mode) || file_system.f_type == PROC_SUPER_MAGIC ||
	    file_system.f_type == SYSFS_MAGIC)
		return -ENOEXEC;

	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	CLEANUP(close) int fd = checked(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	if (fd < 0)
		return fd;
	if (identity && !has_generation(fd, &file_system, identity->generation))
		return -ESTALE;
	return TAKE_FD(fd);
}

static uint32_t last_root_pid; /* or 0 for our own */

void take_first_process_as_last_root(void)
{
	last_root_pid = 1;
}

int open_lineage_root(const struct lineage *lineage, size_t index, struct stat *ret_pid_namespace)
{
	uint32_t pid = index < N_LINEAGE ? lineage->pids[index] : last_root_pid ?: (uint32_t)getpid();
	CLEANUP(close) int process_fd = pid ? open_process(pid) : -ESRCH;
	if (process_fd < 0)
		return process_fd;
	if (ret_pid_namespace && fstatat(process_fd, "ns/pid", ret_pid_namespace, 0) < 0)
		return -errno;
	return checked(openat(process_fd, "root", O_PATH | O_CLOEXEC));
}

int locate_in_root(int root_fd, const char *path, int flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	return checked(syscall(SYS_openat2, root_fd, path, &how, sizeof(how)));
}

/* The kernel says where it is, so that the worker cannot have us read any other memory. */
static uint32_t find_32_bit_vdso(int process_fd)
{
	Elf32_auxv_t vector[64] = { 0 };
	CLEANUP(close) int fd = openat(process_fd, "auxv", O_RDONLY | O_CLOEXEC);
	if (read(fd, vector, sizeof(vector)) < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(vector) && vector[i].a_type != AT_NULL; i++)
		if (vector[i].a_type == AT_SYSINFO_EHDR)
			return vector[i].a_un.a_val;
	return 0;
}

int copy_32_bit_vdso(uint32_t pid)
{
	CLEANUP(close) int process_fd = open_process(pid);
	uint32_t address = find_32_bit_vdso(process_fd);
	CLEANUP(close)
	int memory_fd = address ? openat(process_fd, "mem", O_RDONLY | O_CLOEXEC) : -1;
	union {
		Elf32_Ehdr header;
		char bytes[MAX_VDSO_BYTES];
	} vdso;
	ssize_t n = pread(memory_fd, &vdso, sizeof(vdso), address);
	if (n < (ssize_t)sizeof(vdso.header) || memcmp(vdso.bytes, ELFMAG, SELFMAG) != 0)
		return -ESRCH;
	size_t size =
		MIN((size_t)n, vdso.header.e_shoff + vdso.header.e_shnum * sizeof(Elf32_Shdr));
	CLEANUP(close) int fd = memfd_create("vdso", MFD_CLOEXEC);
	return fd < 0 || pwrite(fd, &vdso, size, 0) < 0 ? -errno : TAKE_FD(fd);
}

static void write_pid(const char *text, const volatile uint8_t *family, FILE *out)
{
	uint32_t pid = strtoul(text, NULL, 10);
	if (pid && (!family || family[pid]))
		fwrite(&pid, sizeof(pid), 1, out);
}

static void list_cgroup(int parent_fd, const char *name, int depth, const volatile uint8_t *family,
			FILE *out)
{
	CLEANUP(closedir)
	DIR *cgroup = depth < MAX_CGROUP_DEPTH ? open_directory(parent_fd, name) : NULL;
	if (!cgroup)
		return;
	CLEANUP(fclose)
	FILE *members = fdopen(openat(dirfd(cgroup), "cgroup.procs", O_RDONLY | O_CLOEXEC), "r");
	for (char line[32]; members && fgets(line, sizeof(line), members);)
		write_pid(line, family, out);
	for (const struct dirent *entry; (entry = readdir(cgroup));)
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, ".."))
			list_cgroup(dirfd(cgroup), entry->d_name, depth + 1, family, out);
}

int list_processes(struct process_scope scope)
{
	CLEANUP(close) int fd = checked(memfd_create("pids", MFD_CLOEXEC));
	CLEANUP(fclose) FILE *out = fd < 0 ? NULL : fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
	if (!out)
		return -errno;
	if (scope.cgroup_fd >= 0)
		list_cgroup(scope.cgroup_fd, ".", 0, scope.family, out);
	CLEANUP(closedir) DIR *all = scope.cgroup_fd < 0 ? opendir("/proc") : NULL;
	for (const struct dirent *entry; all && (entry = readdir(all));)
		write_pid(entry->d_name, scope.family, out);
	return fseek(out, 0, SEEK_SET) < 0 ? -errno : TAKE_FD(fd);
}
