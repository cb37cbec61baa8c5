/* What the monitor will open for a worker, and what it will not. Each request goes by a channel. */
#include "profd/monitor/file_service.h"

#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "profd/link.h"

#include <cmocka.h>

static char directory[] = "/tmp/profd-test.XXXXXX";
static int channel;

static void write_elf(const char *name, uint16_t type)
{
	Elf64_Ehdr header = { .e_ident = ELFMAG, .e_type = type };
	CLEANUP(close) int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	assert_int_equal(write(fd, &header, sizeof(header)), sizeof(header));
}

static int ask(const struct request *request)
{
	assert_int_equal(send(channel, request, sizeof(*request), 0), sizeof(*request));
	return reply_receive(channel);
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
	CLEANUP(close) int fd = open("text", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	dprintf(fd, "%100s\n", "a password");
	write_elf("core", ET_CORE);
	expect_refused("text", -ENOEXEC);
	expect_refused("core", -ENOEXEC);
	expect_refused(".", -ENOEXEC);
}

static void refuses_a_pipe(UNUSED void **state)
{
	assert_int_equal(mkfifo("pipe", 0600), 0);
	expect_refused("pipe", -ENOEXEC);
}

static void refuses_devices_and_the_files_of_proc(UNUSED void **state)
{
	expect_refused("/dev/null", -ENOEXEC);
	expect_refused("/proc/self/environ", -ENOEXEC);
	expect_refused("/proc/self/mem", -ENOEXEC);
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

	CLEANUP(close) int other = file_service_start(-1);
	assert_int_equal(send(other, &request, 8, 0), 8);
	assert_int_equal(reply_receive(other), -ECONNRESET);
}

static int set_up(UNUSED void **state)
{
	channel = file_service_start(-1);
	return channel < 0 || !mkdtemp(directory) || chdir(directory);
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
