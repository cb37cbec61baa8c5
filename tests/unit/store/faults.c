#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "rig.h"
#include "store/backlog.h"

/* A small file system that only this process sees. */
static void mount_small_disk(struct rig *rig)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("small", rig->directory, "tmpfs", 0, "size=16m") < 0) {
		print_error("NOT TESTED: filling a disk needs root, to mount one: %s\n",
			    strerror(errno));
		rig_free(rig);
		skip();
	}
}

static void unmount_small_disk(struct rig *rig)
{
	rig_close(rig);
	assert_ok(umount(rig->directory));
}

static void fill_disk(struct rig *rig)
{
	static const char zeros[4096];
	CLEANUP(close) int fd = open(rig_file(rig, "ballast"), O_WRONLY | O_CREAT | O_APPEND, 0600);
	while (write(fd, zeros, sizeof(zeros)) > 0)
		continue;
	assert_int_equal(errno, ENOSPC);
}

static void free_disk(struct rig *rig)
{
	assert_ok(unlink(rig_file(rig, "ballast")));
}

static void run_on_full_disk(struct rig *rig, int n_ticks, size_t n_per_tick)
{
	for (int i = 0; i < n_ticks; i++) {
		rig_take(rig, TICK_NS, n_per_tick);
		int err = history_sync(rig->history, rig->now_ns);
		assert_true(err == 0 || err == -ENOSPC);
	}
	assert_int_equal(rig_status(rig).write_error, -ENOSPC);
	assert_true(rig_status(rig).unwritten_samples > 0);
}

static void assert_recovers(struct rig *rig)
{
	free_disk(rig);
	rig_run(rig, 1, TICK_NS, 100);
	struct history_status status = rig_status(rig);
	assert_int_equal(status.write_error, 0);
	assert_int_equal(status.unwritten_samples, 0);
	assert_string_equal(status.set_aside, "");
	assert_sound(rig->path);
}

static void a_full_disk_loses_nothing_for_a_while(UNUSED void **state)
{
	/* It fills before the store exists, while it is open, and between two runs. */
	for (int when = 0; when < 3; when++) {
		CLEANUP(rig_free) struct rig *rig = rig_new(when);
		mount_small_disk(rig);
		if (when > 0) {
			rig_open(rig, ROOMY);
			rig_run(rig, 70, TICK_NS, 100);
		}
		if (when == 2)
			rig_close(rig);
		fill_disk(rig);
		if (when != 1)
			rig_open(rig, ROOMY);
		run_on_full_disk(rig, 100, 200);
		assert_holds_all(rig);
		assert_recovers(rig);
		rig_open(rig, ROOMY);
		assert_holds_all(rig);
		unmount_small_disk(rig);
	}
}

static void a_disk_that_stays_full_costs_the_oldest_samples(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	mount_small_disk(rig);
	rig->generator.n_callees = 200;
	rig_open(rig, ROOMY);
	rig_run(rig, 2, TICK_NS, 100);
	fill_disk(rig);
	run_on_full_disk(rig, 1, 5000);
	while (!rig_status(rig).dropped_samples) {
		assert_true(rig->fed->samples.n < MAX_BACKLOG_BYTES / 8);
		run_on_full_disk(rig, 1, 5000);
	}
	struct time_range recent = { rig->now_ns - NS_PER_MINUTE, rig->now_ns };
	CLEANUP(profile_free) struct profile *live = rig_query(rig, during(SELECTOR_EXACT, recent));
	assert_totals(totals_of(live, BY_EVERYTHING),
		      totals_within(rig->fed, recent, BY_EVERYTHING));

	assert_recovers(rig);
	CLEANUP(profile_free) struct profile *all = rig_query(rig, SELECTOR_ALL);
	uint64_t n_dropped = rig_status(rig).dropped_samples;
	assert_int_equal(totals_of(all, 0).count + n_dropped, rig->fed->samples.n);
	/* They are lost in the time when they were taken, and that is still time that was sampled.
	 */
	assert_int_equal(span_totals(all).kept, totals_of(all, 0).count);
	assert_int_equal(span_totals(all).lost, span_totals(rig->fed).lost + n_dropped);
	assert_int_equal(span_totals(all).end_ns, span_totals(rig->fed).end_ns);
	struct time_range minute = { T0 + NS_PER_MINUTE, T0 + 2 * NS_PER_MINUTE };
	CLEANUP(profile_free) struct profile *early = rig_query(rig, during(SELECTOR_ALL, minute));
	assert_int_equal(span_totals(early).kept, 0);
	assert_int_equal(span_totals(early).lost, 6 * (5000 + 500));
	unmount_small_disk(rig);
}

static file_bytes make_closed_store(struct rig *rig)
{
	rig_open(rig, ROOMY);
	rig_run(rig, 12, NS_PER_MINUTE, 100);
	rig_close(rig);
	return read_file(rig->path);
}

static void forget_what_was_fed(struct rig *rig)
{
	rig->fed->samples.n = rig->fed->spans.n = 0;
}

static void assert_goes_on(struct rig *rig)
{
	rig_run(rig, 2, TICK_NS, 50);
	assert_holds_all(rig);
	rig_open(rig, ROOMY);
	assert_holds_all(rig);
	rig_close(rig);
}

static void a_store_that_will_not_open_is_set_aside_unchanged(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(2);
	for (int kind = 1; kind <= 4; kind++) {
		file_bytes bytes = make_closed_store(rig);
		if (kind == 1)
			memset(bytes.items, 'x', 100); /* no database */
		else if (kind == 2)
			memset(bytes.items + 100, 0xff, 1000); /* no schema */
		else if (kind == 3)
			bytes.items[71]++; /* another program's */
		else
			memset(bytes.items, 'x', bytes.n);
		write_file(rig->path, bytes.items, bytes.n);

		char name[64];
		snprintf(name, sizeof(name), HISTORY_FILE ".damaged-%d", kind);
		rig_open(rig, ROOMY);
		assert_ok(history_sync(rig->history, rig->now_ns));
		assert_string_equal(rig_status(rig).set_aside, name);
		if (kind == 4)
			forget_what_was_fed(rig);
		assert_goes_on(rig);
		assert_file_is(rig_file(rig, name), bytes.items, bytes.n);
		ARRAY_RELEASE(&bytes);
	}
}

static void a_deleted_store_is_made_again(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(6);
	rig_open(rig, ROOMY);
	rig_run(rig, 2, TICK_NS, 50);
	assert_ok(unlink(rig->path));
	rig_run(rig, 1, TICK_NS, 30);
	assert_int_equal(rig_status(rig).dropped_samples, 30);
	assert_string_equal(rig_status(rig).set_aside, "");
	struct profile_span dropped = rig->fed->spans.items[2];
	dropped.lost += dropped.kept;
	dropped.kept = 0;
	forget_what_was_fed(rig);
	assert_ok(ARRAY_PUSH(&rig->fed->spans, dropped));
	assert_goes_on(rig);
}

static void a_newer_store_is_refused_and_left_alone(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(5);
	file_bytes bytes = make_closed_store(rig);
	bytes.items[63]++;
	write_file(rig->path, bytes.items, bytes.n);
	assert_int_equal(history_open(rig->directory, &ROOMY, &rig->history), -EPROTONOSUPPORT);
	assert_file_is(rig->path, bytes.items, bytes.n);
	ARRAY_RELEASE(&bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_disk_loses_nothing_for_a_while),
		cmocka_unit_test(a_disk_that_stays_full_costs_the_oldest_samples),
		cmocka_unit_test(a_store_that_will_not_open_is_set_aside_unchanged),
		cmocka_unit_test(a_deleted_store_is_made_again),
		cmocka_unit_test(a_newer_store_is_refused_and_left_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
