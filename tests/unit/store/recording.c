#include <dirent.h>
#include <sys/wait.h>

#include "rig.h"

static void assert_recording_is(const char *path, const struct profile *expected)
{
	CLEANUP(profile_free) struct profile *found = NULL;
	assert_ok(recording_query(path, &SELECTOR_EXACT, &found));
	assert_same(found, expected, BY_EVERYTHING);
	assert_same_spans(found, expected);
}

static int query_error(const char *path)
{
	CLEANUP(profile_free) struct profile *found = NULL;
	return recording_query(path, &SELECTOR_EXACT, &found);
}

static struct rig *rig_with_samples(void)
{
	struct rig *rig = rig_new(1);
	generate(&rig->generator, rig->fed, (struct time_range){ T0, T0 + NS_PER_HOUR }, 3000);
	return rig;
}

static size_t count_files(const char *path)
{
	DIR *directory = opendir(path);
	assert_non_null(directory);
	size_t n = 0;
	while (readdir(directory))
		n++;
	closedir(directory);
	return n - 2;
}

static void a_profile_comes_back_with_its_range_and_losses(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_with_samples();
	rig->fed->start_ns = T0 - NS_PER_S;
	rig->fed->end_ns = T0 + 2 * NS_PER_HOUR;
	rig->fed->losses = PROFILE_FOLDED_STACKS;
	const char *path = rig_file(rig, "file:odd name?mode=ro#%41");
	write_file(path, "older", 5);
	assert_ok(recording_write(rig->fed, path));
	assert_recording_is(path, rig->fed);

	CLEANUP(profile_free) struct profile *found = NULL;
	assert_ok(recording_query(path, &SELECTOR_ALL, &found));
	assert_int_equal(found->start_ns, rig->fed->start_ns);
	assert_int_equal(found->end_ns, rig->fed->end_ns);
	assert_int_equal(found->losses, PROFILE_FOLDED_STACKS);
	assert_int_equal(count_files(rig->directory), 1);
}

static void an_empty_profile_is_a_recording(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	assert_ok(recording_write(rig->fed, rig->path));
	assert_recording_is(rig->path, rig->fed);
}

static void a_history_becomes_one_file_that_needs_no_log(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(2);
	rig_open(rig, (struct history_limits){ .keep_everything = true });
	rig_run(rig, 100, TICK_NS, 20);
	rig_close(rig);
	assert_recording_is(rig->path, rig->fed);

	const char *path = rig_file(rig, "out.profd");
	assert_ok(recording_from_history(rig->directory, path));
	assert_recording_is(path, rig->fed);
	file_bytes bytes = read_file(path);
	assert_memory_equal(bytes.items + 18, "\1\1", 2); /* SQLite's mark for no log */
	ARRAY_RELEASE(&bytes);
}

static void a_killed_history_is_read_with_its_log(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(3);
	pid_t child = fork();
	if (!child) {
		rig_open(rig, ROOMY);
		rig_run(rig, 1, TICK_NS, 20);
		raise(SIGKILL);
	}
	assert_int_equal(waitpid(child, NULL, 0), child);
	generate(&rig->generator, rig->fed, (struct time_range){ T0, T0 + TICK_NS }, 20);
	assert_recording_is(rig->path, rig->fed);
	assert_int_equal(count_files(rig->directory), 2);
	assert_ok(symlink(HISTORY_FILE, rig_file(rig, "link")));
	assert_recording_is(rig_file(rig, "link"), rig->fed);
	assert_ok(recording_from_history(rig->directory, rig_file(rig, "out.profd")));
	assert_recording_is(rig_file(rig, "out.profd"), rig->fed);
}

static void a_pipe_is_written_and_read_but_not_replaced(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_with_samples();
	assert_ok(mkfifo(rig->path, 0600));
	pid_t child = fork();
	if (!child)
		_exit(-recording_write(rig->fed, rig->path));
	assert_recording_is(rig->path, rig->fed);
	int exit_status;
	assert_int_equal(waitpid(child, &exit_status, 0), child);
	assert_int_equal(exit_status, 0);
	struct stat status;
	assert_ok(stat(rig->path, &status));
	assert_true(S_ISFIFO(status.st_mode));
}

static void other_files_are_refused_by_kind(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_with_samples();
	assert_int_equal(query_error(rig->path), -ENOENT);
	assert_int_equal(query_error(rig->directory), -EISDIR);
	assert_int_equal(query_error("/dev/null"), -EMEDIUMTYPE);
	assert_int_equal(query_error("/dev/zero"), -EMEDIUMTYPE);
	assert_int_equal(recording_write(rig->fed, rig_file(rig, "missing/out")), -ENOENT);
	assert_int_equal(recording_from_history(rig->directory, rig_file(rig, "out")), -ENOENT);

	assert_ok(recording_write(rig->fed, rig->path));
	file_bytes bytes = read_file(rig->path);
	for (size_t size = 16; size < 9 * STORE_PAGE_SIZE; size = size * 3 / 2) {
		write_file(rig->path, bytes.items, size);
		assert_int_equal(query_error(rig->path), -EBADMSG);
	}
	bytes.items[63]++; /* the format's version */
	write_file(rig->path, bytes.items, bytes.n);
	assert_int_equal(query_error(rig->path), -EPROTONOSUPPORT);
	sqlite3 *db = NULL;
	assert_ok(unlink(rig->path));
	assert_ok(sqlite3_open(rig->path, &db));
	assert_ok(sql_run(db, SQL("CREATE TABLE another_programs AS SELECT 1, x'0102'")));
	sqlite3_close(db);
	assert_int_equal(query_error(rig->path), -EMEDIUMTYPE);
	ARRAY_RELEASE(&bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_profile_comes_back_with_its_range_and_losses),
		cmocka_unit_test(an_empty_profile_is_a_recording),
		cmocka_unit_test(a_history_becomes_one_file_that_needs_no_log),
		cmocka_unit_test(a_killed_history_is_read_with_its_log),
		cmocka_unit_test(a_pipe_is_written_and_read_but_not_replaced),
		cmocka_unit_test(other_files_are_refused_by_kind),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
