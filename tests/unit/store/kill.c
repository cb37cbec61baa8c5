/* Kills a writer at seeded points among SQLite's changes to its files, often half way through one.
 */
#include <sys/mman.h>
#include <sys/wait.h>

#include "rig.h"

enum {
	N_SEEDS = 40,
	KILLS_PER_SEED = 3,
	N_TICKS = 24,
	SAMPLES_PER_TICK = 150,
};

/* Long ticks and tight limits, so that a short life has every kind of roll-up and deletion. */
#define LONG_TICK_NS (4 * NS_PER_MINUTE)
#define TIGHT ((struct history_limits){ .max_age_ns = NS_PER_DAY, .max_bytes = 320 * KIB })

/* Shared with the writer. */
static struct {
	uint64_t n_changes, fatal_change;
	int64_t synced_ns;
} * progress;

static bool is_fatal(void)
{
	return ++progress->n_changes == progress->fatal_change;
}

static ssize_t mortal_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	if (!is_fatal())
		return pwrite(fd, bytes, size, offset);
	if (pwrite(fd, bytes, size * (progress->n_changes % 3) / 2, offset) < 0)
		abort();
	return raise(SIGKILL);
}

static int mortal_ftruncate(int fd, off_t size)
{
	return is_fatal() ? raise(SIGKILL) : ftruncate(fd, size);
}

static int mortal_unlink(const char *path)
{
	return is_fatal() ? raise(SIGKILL) : unlink(path);
}

static void write_until_killed(struct rig *rig)
{
	sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
	vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)mortal_pwrite);
	vfs->xSetSystemCall(vfs, "ftruncate", (sqlite3_syscall_ptr)mortal_ftruncate);
	vfs->xSetSystemCall(vfs, "unlink", (sqlite3_syscall_ptr)mortal_unlink);
	/* A failed assertion must not run the remaining tests in this copy of the process. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	rig_open(rig, TIGHT);
	for (int i = 0; i < N_TICKS; i++) {
		rig_run(rig, 1, LONG_TICK_NS, SAMPLES_PER_TICK);
		progress->synced_ns = rig->now_ns;
	}
	rig_close(rig);
	raise(SIGKILL);
}

static void run_writer(struct rig *rig, uint64_t fatal_change)
{
	*progress = (__typeof__(*progress)){ 0, fatal_change, rig->now_ns };
	pid_t child = fork();
	if (!child)
		write_until_killed(rig);
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/* The store holds all that was synced, and the tick that was being written wholly or not at all. */
static void check_what_survived(struct rig *rig)
{
	rig_open(rig, TIGHT);
	CLEANUP(profile_free) struct profile *answer = rig_query(rig, SELECTOR_EXACT);
	assert_string_equal(rig_status(rig).set_aside, "");
	int64_t end_ns = MAX(answer->end_ns, T0);
	assert_true(end_ns == progress->synced_ns || end_ns == progress->synced_ns + LONG_TICK_NS);
	for (; rig->now_ns < end_ns; rig->now_ns += LONG_TICK_NS)
		generate(&rig->generator, rig->fed,
			 (struct time_range){ rig->now_ns, rig->now_ns + LONG_TICK_NS },
			 SAMPLES_PER_TICK);
	/* Only whole hours have made way, and never the last one. */
	int64_t start_ns = MAX(answer->start_ns, T0);
	assert_true(start_ns <= MAX(T0, end_ns - NS_PER_HOUR));
	assert_totals(totals_of(answer, BY_PID | BY_FUNCTIONS),
		      totals_within(rig->fed, (struct time_range){ start_ns, end_ns },
				    BY_PID | BY_FUNCTIONS));
	assert_sound(rig->path);
	rig_close(rig);
}

static void a_kill_costs_at_most_the_last_write(UNUSED void **state)
{
	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	assert_ptr_not_equal(progress, MAP_FAILED);
	CLEANUP(rig_free) struct rig *unharmed = rig_new(0);
	run_writer(unharmed, 0);
	uint64_t n_changes = progress->n_changes;
	check_what_survived(unharmed);

	for (uint64_t seed = 1; seed <= N_SEEDS; seed++) {
		CLEANUP(rig_free) struct rig *rig = rig_new(seed);
		struct generator points = generator_new(~seed);
		for (int i = 0; i < KILLS_PER_SEED; i++) {
			/* The first points are those of making the store. */
			uint64_t point =
				!i && seed <= 24 ? seed : 1 + draw(&points, n_changes * 9 / 10);
			run_writer(rig, point);
			assert_int_equal(progress->n_changes, point);
			check_what_survived(rig);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_kill_costs_at_most_the_last_write) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
