/* Whether a script changed, by a real file's times. */
#include "explain/new_code.h"

#include <fcntl.h>

#include "base/file_view.h"
#include "history.h"

static char script[PATH_MAX];
static int64_t changed_ns;

static uint32_t own_root(void)
{
	struct stat namespace;
	struct statx root;
	assert_int_equal(stat("/proc/self/ns/mnt", &namespace), 0);
	assert_int_equal(statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &root), 0);
	return root_id(namespace.st_ino, root.stx_mnt_id, root.stx_ino);
}

/* It was executed so long after the script's change. */
static struct profile *interpreter(uint32_t pid, int executed_s, uint32_t host)
{
	struct profile *profile = profile_new();
	struct profile_labels labels = { .pid = pid,
					 .comm = profile_add_string(profile, "python3"),
					 .host = host,
					 .root = own_root(),
					 .executed_ns = changed_ns + executed_s * NS_PER_S };
	struct profile_frame frame = { .source = profile_add_string(profile, script),
				       .kind = FRAME_INTERPRETED };
	struct profile_sample sample = {
		.weight = 1,
		.stack = profile_add_node(profile, 0, profile_add_frame(profile, &frame)),
		.labels = profile_add_labels(profile, &labels),
	};
	assert_int_equal(ARRAY_PUSH(&profile->samples, sample), 0);
	return profile;
}

/* Takes the profiles. The trouble began @onset_s after the change. */
static int compare(struct profile *before, struct profile *after, int onset_s)
{
	struct side sides[N_SIDES] = {
		[SIDE_BASE] = { .profile = before }, [SIDE_MAIN] = { .profile = after }
	};
	int64_t onset_ns = changed_ns + onset_s * NS_PER_S;
	int result = has_new_code(sides, (struct time_range){ onset_ns - NS_PER_MINUTE, onset_ns });
	profile_free(before);
	profile_free(after);
	return result;
}

static void a_script_is_new_if_it_changed_between_the_two_processes(UNUSED void **state)
{
	snprintf(script, sizeof(script), "%s/profd-script-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	CLEANUP(close) int fd = mkstemp(script);
	struct stat status;
	assert_int_equal(fstat(fd, &status), 0);
	changed_ns = timespec_ns(status.st_ctim);
	uint32_t host = host_id();

	assert_int_equal(compare(interpreter(1, -500, host), interpreter(2, 300, host), 310), 1);
	/* A mere restart, and an edit after the incident. */
	assert_int_equal(compare(interpreter(1, 5, host), interpreter(2, 20, host), 30), 0);
	assert_int_equal(compare(interpreter(1, -500, host), interpreter(2, -100, host), -90), 0);
	/* A server reloads it into a new worker, or else goes on with the old code. */
	assert_int_equal(compare(interpreter(1, -500, host), interpreter(2, -500, host), 10), 1);
	assert_int_equal(compare(interpreter(1, -500, host), interpreter(1, -500, host), 10), 0);
	/* Another host's file of that name says nothing. */
	assert_int_equal(compare(interpreter(1, -500, ~host), interpreter(2, 300, ~host), 310), 0);
	assert_int_equal(unlink(script), 0);
	assert_int_equal(compare(interpreter(1, -500, host), interpreter(2, 300, host), 310), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_script_is_new_if_it_changed_between_the_two_processes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
