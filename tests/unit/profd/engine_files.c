/* Which files may name a container, in a made-up root. Giving files away needs root. */
#include "profd/monitor/files/engine_files.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "../../support/engine_files.h"

#include <cmocka.h>

#define ROOTS_CGROUP "/machine.slice/libpod-" WEB_ID ".scope"
#define ANNS_CGROUP "/user.slice/user-1000.slice/user@1000.service/libpod-" WEB_ID ".scope"
#define ROOTS_LIST "var/lib/containers/storage/overlay-containers/containers.json"
#define ANNS_LIST "home/ann/.local/share/containers/storage/vfs-containers/containers.json"

enum {
	ANN = 1000,
	BOB = 1001,
};

static char root[PATH_MAX];
static int root_fd;
static struct container_names names;
static unsigned n_read;

static const char *make_parents(const char *path)
{
	for (const char *end = path; (end = strchr(end + 1, '/'));)
		mkdirat(root_fd, strndupa(path, end - path), 0755);
	return path;
}

static void give(const char *path, uid_t owner)
{
	assert_int_equal(fchownat(root_fd, path, owner, owner, AT_SYMLINK_NOFOLLOW), 0);
}

static void put(const char *path, uid_t owner, const char *text)
{
	CLEANUP(close)
	int fd = openat(root_fd, make_parents(path), O_WRONLY | O_CREAT | O_TRUNC, 0600);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	give(path, owner);
}

static int read_names(enum engine_format format, const char *id, int fd)
{
	char text[1024];
	ssize_t size = pread(fd, text, sizeof(text), 0);
	n_read++;
	return size > 0 && container_names_parse(format, id, text, size, &names) ? 0 : -ENOENT;
}

static const char *name_of(const char *cgroup)
{
	n_read = 0;
	return engine_files_search(root_fd, cgroup, read_names) < 0 ? "" : names.name;
}

static void make_users(void)
{
	if (geteuid())
		skip();
	put("etc/passwd", 0,
	    "bob:x:1001:1001::/home/bob:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n");
}

static int set_up(UNUSED void **state)
{
	snprintf(root, sizeof(root), "%s/engine-files.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	root_fd = mkdtemp(root) ? open(root, O_PATH) : -1;
	return MIN(root_fd, 0);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int tear_down(UNUSED void **state)
{
	close(root_fd);
	return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void each_engine_is_found_where_it_keeps_its_files(UNUSED void **state)
{
	static const char *const files[][2] = {
		{ "run/containerd/io.containerd.runtime.v2.task/k8s.io/" WEB_ID "/config.json",
		  BUNDLE(CONTAINERD_API) },
		{ "run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/" WEB_ID "/config.json",
		  BUNDLE(CONTAINERD_API) },
		{ "run/containers/storage/overlay-containers/" WEB_ID "/userdata/config.json",
		  BUNDLE(KUBELET_LABELS) },
		{ "var/lib/docker/containers/" WEB_ID "/config.v2.json", DOCKER_CONFIG("api", "") },
		{ "var/lib/docker/231072.231072/containers/" WEB_ID "/config.v2.json",
		  DOCKER_CONFIG("api", "") },
		{ "var/lib/containers/storage/btrfs-containers/volatile-containers.json",
		  PODMAN_LIST("api") },
	};
	make_users();
	/* Docker's bundle has no names, and must not end the search. */
	put("run/containerd/io.containerd.runtime.v2.task/moby/" WEB_ID "/config.json", 0,
	    BUNDLE(""));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		put(files[i][0], 0, files[i][1]);
		assert_string_equal(name_of(ROOTS_CGROUP), "api");
		assert_int_equal(unlinkat(root_fd, files[i][0], 0), 0);
		assert_string_equal(name_of(ROOTS_CGROUP), "");
	}
	assert_int_equal(symlinkat("/gone", root_fd,
				   make_parents("var/log/containers/web_shop_job-" WEB_ID ".log")),
			 0);
	assert_string_equal(name_of(ROOTS_CGROUP), "job");
}

static void only_the_files_of_whoever_made_the_cgroup_count(UNUSED void **state)
{
	make_users();
	put(ROOTS_LIST, 0, PODMAN_LIST("roots"));
	assert_string_equal(name_of(ANNS_CGROUP), "");
	put(ANNS_LIST, ANN, PODMAN_LIST("anns"));
	assert_string_equal(name_of(ANNS_CGROUP), "anns");
	assert_string_equal(name_of(ROOTS_CGROUP), "roots");
	assert_string_equal(name_of("/user@1001.service/user@1000.service/" WEB_ID), "");
	give(ROOTS_LIST, ANN);
	assert_string_equal(name_of(ROOTS_CGROUP), "");
}

static void a_service_that_was_handed_to_a_user_is_that_users(UNUSED void **state)
{
	const char *cgroup = "/system.slice/app.service/libpod-payload-" WEB_ID;
	make_users();
	put(ROOTS_LIST, 0, PODMAN_LIST("roots"));
	put(ANNS_LIST, ANN, PODMAN_LIST("anns"));
	assert_string_equal(name_of(cgroup), "");
	put("sys/fs/cgroup/system.slice/app.service/cgroup.procs", 0, "");
	assert_string_equal(name_of(cgroup), "roots");
	give("sys/fs/cgroup/system.slice/app.service", ANN);
	assert_string_equal(name_of(cgroup), "anns");
}

static void a_link_is_followed_only_to_the_users_own_file(UNUSED void **state)
{
	make_users();
	put("data/list", ANN, PODMAN_LIST("moved"));
	assert_int_equal(symlinkat("/data/list", root_fd, make_parents(ANNS_LIST)), 0);
	give(ANNS_LIST, ANN);
	assert_string_equal(name_of(ANNS_CGROUP), "moved");
	for (uid_t owner = 0; owner <= BOB; owner += BOB) {
		give("data/list", owner);
		assert_string_equal(name_of(ANNS_CGROUP), "");
		assert_int_equal(n_read, 0);
	}
}

static void a_pipe_or_a_huge_file_is_not_read(UNUSED void **state)
{
	make_users();
	put(ANNS_LIST, ANN, PODMAN_LIST("anns"));
	CLEANUP(close) int fd = openat(root_fd, ANNS_LIST, O_WRONLY);
	assert_int_equal(ftruncate(fd, MAX_ENGINE_FILE_BYTES + 1), 0);
	name_of(ANNS_CGROUP);
	assert_int_equal(n_read, 0);

	assert_int_equal(unlinkat(root_fd, ANNS_LIST, 0), 0);
	assert_int_equal(mkfifoat(root_fd, ANNS_LIST, 0666), 0);
	give(ANNS_LIST, ANN);
	name_of(ANNS_CGROUP);
	assert_int_equal(n_read, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_engine_is_found_where_it_keeps_its_files),
		TEST(only_the_files_of_whoever_made_the_cgroup_count),
		TEST(a_service_that_was_handed_to_a_user_is_that_users),
		TEST(a_link_is_followed_only_to_the_users_own_file),
		TEST(a_pipe_or_a_huge_file_is_not_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
