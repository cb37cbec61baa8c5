/* What the monitor will open for a worker, and what it will not. Each request goes by a channel. */
#include "profd/monitor/files/file_service.h"

#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "profd/link.h"

#include <cmocka.h>

static char directory[] = "/tmp/profd-test.XXXXXX";
static int channels[N_CHANNELS];

static void write_elf(const char *name, uint16_t type)
{
	Elf64_Ehdr header = { .e_ident = ELFMAG, .e_type = type };
	CLEANUP(close) int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	assert_int_equal(write(fd, &header, sizeof(header)), sizeof(header));
}

static int ask(const struct request *request)
{
	assert_int_equal(send(channels[0], request, sizeof(*request), 0), sizeof(*request));
	return reply_receive(channels[0]);
}

/* A @name that is not absolute is in the test's directory. */
static struct request request_for(enum request_kind kind, const char *name)
{
	struct request request = { .kind = kind, .lineage.pids = { getpid() } };
	snprintf(request.path, sizeof(request.path), "%s/%s", name[0] == '/' ? "" : directory,
		 name);
	struct stat status;
	if (stat(name, &status) == 0)
		request.identity = (struct file_identity){ status.st_dev, status.st_ino, 0 };
	return request;
}

static void expect_refused(const char *name, int err)
{
	struct request mapped = request_for(REQUEST_MAPPED_FILE, name);
	struct request debug = request_for(REQUEST_DEBUG_FILE, name);
	assert_int_equal(ask(&mapped), err);
	assert_int_equal(ask(&debug), err);
}

static void expect_opened(const struct request *request, const char *name)
{
	CLEANUP(close) int fd = ask(request);
	struct stat got, wanted;
	assert_int_equal(fstat(fd, &got), 0);
	assert_int_equal(stat(name, &wanted), 0);
	assert_int_equal(got.st_ino, wanted.st_ino);
	assert_int_equal(fcntl(fd, F_GETFL) & O_ACCMODE, O_RDONLY);
}

static void opens_programs_and_libraries_for_reading(UNUSED void **state)
{
	write_elf("program", ET_EXEC);
	write_elf("library", ET_DYN);
	struct request mapped = request_for(REQUEST_MAPPED_FILE, "program");
	struct request debug = request_for(REQUEST_DEBUG_FILE, "library");
	expect_opened(&mapped, "program");
	expect_opened(&debug, "library");
}

static void refuses_text_core_dumps_and_directories(UNUSED void **state)
{
	CLEANUP(close) int fd = open("text", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	dprintf(fd, "%100s\n", "a password");
	write_elf("core", ET_CORE);
	expect_refused("text", -ENOEXEC);
	expect_refused("core", -ENOEXEC);
	expect_refused(".", -ENOEXEC);
}

static void expect_debug_file(const char *name, int err)
{
	struct request request = request_for(REQUEST_DEBUG_FILE, name);
	CLEANUP(close) int fd = ask(&request);
	assert_int_equal(MIN(fd, 0), err);
}

static void refuses_a_debug_file_whose_modes_shut_anyone_out(UNUSED void **state)
{
	assert_int_equal(mkdir("outer", 0755) | mkdir("outer/inner", 0755), 0);
	write_elf("outer/inner/debug", ET_DYN);
	static const struct {
		const char *name;
		mode_t mode;
		int err;
	} changes[] = {
		{ "outer", 0711, 0 },
		{ "outer", 0754, -EACCES },
		{ "outer", 0705, -EACCES },
		{ "outer/inner", 0700, -EACCES },
		{ "outer/inner/debug", 0640, -EACCES },
		{ "outer/inner/debug", 0604, -EACCES },
		{ "outer/inner/debug", 0444, 0 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		assert_int_equal(chmod(changes[i].name, changes[i].mode), 0);
		expect_debug_file("outer/inner/debug", changes[i].err);
		assert_int_equal(chmod(changes[i].name, 0755), 0);
	}
}

static void refuses_a_debug_file_by_way_of_a_private_directory(UNUSED void **state)
{
	assert_int_equal(mkdir("private", 0700) | mkdir("public", 0755), 0);
	write_elf("private/debug", ET_DYN);
	write_elf("public/debug", ET_DYN);
	assert_int_equal(symlink("private/debug", "in") |
				 symlink("../public/debug", "private/out") |
				 symlink("private/out", "through") | symlink("public", "alias") |
				 symlink("loop", "loop"),
			 0);
	expect_debug_file("in", -EACCES);
	expect_debug_file("through", -EACCES);
	expect_debug_file("private/../public/debug", -EACCES);
	expect_debug_file("alias/.././alias//debug", 0);
	expect_debug_file("loop", -ELOOP);
}

/* Everyone may do anything, but for one user. */
static void set_acl(const char *name, uint16_t users_rights)
{
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = { { POSIX_ACL_XATTR_VERSION },
		  { { ACL_USER_OBJ, 7, 0 },
		    { ACL_USER, users_rights, 4002 },
		    { ACL_GROUP_OBJ, 7, 0 },
		    { ACL_MASK, 7, 0 },
		    { ACL_OTHER, 7, 0 } } };
	if (setxattr(name, "system.posix_acl_access", &acl, sizeof(acl), 0) < 0)
		skip();
}

static void refuses_a_debug_file_whose_acls_shut_anyone_out(UNUSED void **state)
{
	assert_int_equal(mkdir("listed", 0755), 0);
	write_elf("listed/debug", ET_DYN);
	set_acl("listed/debug", ACL_EXECUTE);
	expect_debug_file("listed/debug", -EACCES);
	set_acl("listed/debug", ACL_READ);
	expect_debug_file("listed/debug", 0);
	set_acl("listed", ACL_READ);
	expect_debug_file("listed/debug", -EACCES);
}

/* An ELF file of three pages is at its second page. */
static struct request request_for_member(const char *name, const char *magic)
{
	Elf64_Ehdr header = { .e_ident = ELFMAG "\2", .e_type = ET_DYN, .e_shoff = 3 * 4096 };
	CLEANUP(close) int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	assert_int_equal(write(fd, magic, 4), 4);
	assert_int_equal(pwrite(fd, &header, sizeof(header), 4096), sizeof(header));
	/* It carries a smaller one as data. */
	header.e_shoff = 100;
	assert_int_equal(pwrite(fd, &header, sizeof(header), 2 * 4096), sizeof(header));
	struct request request = request_for(REQUEST_MAPPED_FILE, name);
	request.file_offset = 3 * 4096;
	return request;
}

static void opens_an_archive_only_at_a_library_within_it(UNUSED void **state)
{
	struct request request = request_for_member("archive", "PK\3\4");
	CLEANUP(close) int fd = ask(&request);
	assert_int_equal(lseek(fd, 0, SEEK_CUR), 4096);
	request.file_offset = 5 * 4096;
	assert_int_equal(ask(&request), -ENOEXEC);
	request = request_for_member("disk", "boot");
	assert_int_equal(ask(&request), -ENOEXEC);
}

static void refuses_a_pipe(UNUSED void **state)
{
	assert_int_equal(mkfifo("pipe", 0600), 0);
	expect_refused("pipe", -ENOEXEC);
}

static void refuses_devices_and_the_files_of_proc(UNUSED void **state)
{
	expect_refused("/dev/null", -ENOEXEC);
	expect_refused("/proc/version", -ENOEXEC);
	const char *secrets[] = { "environ", "mem" };
	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++) {
		char path[64];
		snprintf(path, sizeof(path), "/proc/%d/%s", getpid(), secrets[i]);
		struct request mapped = request_for(REQUEST_MAPPED_FILE, path);
		assert_int_equal(ask(&mapped), -ENOEXEC);
		expect_debug_file(path, -EACCES);
	}
	/* Such a link would lead out of a process's root. */
	struct request request = request_for(REQUEST_DEBUG_FILE, "/proc/self/exe");
	assert_int_equal(ask(&request), -ELOOP);
}

static void refuses_another_file_at_the_mapped_path(UNUSED void **state)
{
	write_elf("old", ET_DYN);
	write_elf("new", ET_DYN);
	struct request request = request_for(REQUEST_MAPPED_FILE, "old");
	assert_int_equal(rename("new", "old"), 0);
	assert_int_equal(ask(&request), -ESTALE);
}

static void resolves_paths_and_links_in_the_root_of_the_process(UNUSED void **state)
{
	if (geteuid() != 0)
		skip();
	assert_int_equal(mkdir("jail", 0755), 0);
	write_elf("target", ET_DYN);
	write_elf("jail/target", ET_DYN);
	write_elf("outside", ET_DYN);
	assert_int_equal(symlink("/target", "jail/absolute") | symlink("../target", "jail/upward") |
				 symlink("../outside", "jail/escape"),
			 0);
	pid_t pid = fork();
	if (pid == 0)
		_exit(chroot("jail") || raise(SIGSTOP));
	assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);

	const char *paths[] = { "/target", "/absolute", "/upward", "/../target", "/escape" };
	int fds[ARRAY_SIZE(paths)];
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct request request = request_for(REQUEST_DEBUG_FILE, paths[i]);
		request.lineage.pids[0] = pid;
		fds[i] = ask(&request);
	}
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);

	struct stat got, wanted;
	assert_int_equal(stat("jail/target", &wanted), 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths) - 1; i++) {
		assert_int_equal(fstat(fds[i], &got), 0);
		assert_int_equal(got.st_ino, wanted.st_ino);
		close(fds[i]);
	}
	assert_int_equal(fds[ARRAY_SIZE(paths) - 1], -ENOENT);
}

/* A process's exit is just when the worker looks for the names that it wrote last. */
static void finds_a_jit_file_at_every_moment_of_an_exit(UNUSED void **state)
{
	write_elf("jit-1.dump", ET_NONE);
	struct request request = request_for(REQUEST_JIT_DUMP, "jit-1.dump");
	struct stat namespace;
	assert_int_equal(stat("/proc/self/ns/pid", &namespace), 0);
	request.pid_namespace = namespace.st_ino;
	for (int i = 0; i < 500; i++) {
		pid_t pid = fork();
		if (pid == 0)
			_exit(usleep(i));
		request.lineage.pids[0] = pid;
		do
			expect_opened(&request, "jit-1.dump");
		while (waitpid(pid, NULL, WNOHANG) == 0);
	}
}

static void gives_no_memory_but_a_32_bit_vdso(UNUSED void **state)
{
	struct request request = request_for(REQUEST_VDSO, ".");
	request.start = (uintptr_t)&request;
	request.end = request.start + sizeof(request);
	assert_int_equal(ask(&request), -ESRCH);
}

static void survives_malformed_requests(UNUSED void **state)
{
	struct request request = request_for(REQUEST_DEBUG_FILE, ".");
	memset(request.path, 'x', sizeof(request.path));
	assert_int_equal(ask(&request), -ENAMETOOLONG);
	request.kind = UINT32_MAX;
	assert_int_equal(ask(&request), -EINVAL);

	assert_int_equal(send(channels[1], &request, 8, 0), 8);
	assert_int_equal(reply_receive(channels[1]), -ECONNRESET);
}

static int set_up(UNUSED void **state)
{
	umask(022);
	return file_service_start((struct process_scope){ .cgroup_fd = -1 }, channels) < 0 ||
	       !mkdtemp(directory) || chmod(directory, 0755) || chdir(directory);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int tear_down(UNUSED void **state)
{
	return nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(opens_programs_and_libraries_for_reading),
		cmocka_unit_test(refuses_text_core_dumps_and_directories),
		cmocka_unit_test(refuses_a_debug_file_whose_modes_shut_anyone_out),
		cmocka_unit_test(refuses_a_debug_file_by_way_of_a_private_directory),
		cmocka_unit_test(refuses_a_debug_file_whose_acls_shut_anyone_out),
		cmocka_unit_test(opens_an_archive_only_at_a_library_within_it),
		cmocka_unit_test(refuses_a_pipe),
		cmocka_unit_test(refuses_devices_and_the_files_of_proc),
		cmocka_unit_test(refuses_another_file_at_the_mapped_path),
		cmocka_unit_test(resolves_paths_and_links_in_the_root_of_the_process),
		cmocka_unit_test(finds_a_jit_file_at_every_moment_of_an_exit),
		cmocka_unit_test(gives_no_memory_but_a_32_bit_vdso),
		cmocka_unit_test(survives_malformed_requests),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
