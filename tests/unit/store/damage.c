/* Damage of every kind costs only what needs the damaged bytes, and the answer says so. */
#include <sys/wait.h>

#include "rig.h"
#include "store/hole.h"

#define TOTALS_ONLY ((struct selector){ .until_ns = INT64_MAX, .no_stacks = true })

enum {
	SAMPLES_PER_MINUTE = 24,
	/* What one piece of the store that make_store() makes can hold. */
	MAX_SAMPLES_IN_A_PIECE = 10 * SAMPLES_PER_MINUTE,
};

static void run_minutes(struct rig *rig, size_t n)
{
	rig_run(rig, 2 * n, NS_PER_MINUTE / 2, SAMPLES_PER_MINUTE / 2);
}

/* Bare summaries of ten minutes, then summaries with their samples, then samples alone. */
static file_bytes make_store(struct rig *rig)
{
	rig_open(rig, ROOMY);
	run_minutes(rig, 30);
	rig_settle(rig);
	rig_drop_detail(rig, LEVEL_HOUR);
	rig_open(rig, ROOMY);
	run_minutes(rig, 13);
	rig_open(rig, ROOMY);
	run_minutes(rig, 4);
	rig_close(rig);
	return read_file(rig->path);
}

static bool is_cut_by_damage(const struct profile *profile, uint32_t stack)
{
	while (profile->nodes.items[stack].parent)
		stack = profile->nodes.items[stack].parent;
	uint32_t reason = profile->frames.items[profile->nodes.items[stack].frame].source;
	return strcmp(profile_string(profile, reason), DAMAGED_REASON) == 0;
}

/* No stack is invented and no sample counts twice. Returns how many are missing. */
static uint64_t count_missing(const struct profile *answer, const struct profile *fed)
{
	INTERNED(uint64_t) kinds = { 0 };
	CLEANUP(free) int64_t *counts = calloc(fed->samples.n + answer->samples.n, sizeof(*counts));
	assert_non_null(counts);
	ARRAY_FOR_EACH(sample, &fed->samples) {
		uint64_t kind = hash_sample(fed, sample, BY_PID | BY_COMM | BY_FUNCTIONS);
		counts[checked_id(INTERN(&kinds, &kind))]++;
	}
	bool has_cuts = false;
	ARRAY_FOR_EACH(sample, &answer->samples) {
		uint64_t kind = hash_sample(answer, sample, BY_PID | BY_COMM | BY_FUNCTIONS);
		if (is_cut_by_damage(answer, sample->stack))
			has_cuts = true;
		else
			assert_true((counts[checked_id(INTERN(&kinds, &kind))] -= sample->count) >=
				    0);
	}
	INTERNED_RELEASE(&kinds);
	uint64_t n = totals_of(answer, 0).count;
	assert_true(n <= fed->samples.n);
	assert_int_equal(span_totals(answer).kept, n);
	if (has_cuts || n < fed->samples.n)
		assert_true(answer->losses & PROFILE_DAMAGED);
	return fed->samples.n - n;
}

/* Reads @bytes as a recording and as a history, and goes on with that. Returns the worse loss. */
static uint64_t survive(const struct rig *original, const file_bytes *bytes)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	write_file(rig->path, bytes->items, bytes->n);
	CLEANUP(profile_free) struct profile *as_recording = NULL;
	assert_ok(recording_query(rig->path, &SELECTOR_ALL, &as_recording));
	uint64_t n_missing = count_missing(as_recording, original->fed);

	rig_open(rig, ROOMY);
	CLEANUP(profile_free) struct profile *as_history = rig_query(rig, SELECTOR_ALL);
	uint64_t n_missing_here = count_missing(as_history, original->fed);

	/* The hour ends, so that all of it is rolled up. */
	rig->now_ns = T0 + NS_PER_HOUR;
	run_minutes(rig, 1);
	rig_settle(rig);
	CLEANUP(profile_free)
	struct profile *later = rig_query(
		rig, during(SELECTOR_EXACT, (struct time_range){ T0 + NS_PER_HOUR, rig->now_ns }));
	assert_same(later, rig->fed, BY_EVERYTHING);
	CLEANUP(profile_free) struct profile *totals = rig_query(rig, TOTALS_ONLY);
	uint64_t n_left = totals_of(totals, 0).count - SAMPLES_PER_MINUTE;
	assert_true(n_left <= original->fed->samples.n);
	/* A write may trust a damaged page, and so ruin the other rows in it. */
	if (original->fed->samples.n - n_left > n_missing_here) {
		assert_true(totals->losses & PROFILE_DAMAGED);
		n_missing_here = original->fed->samples.n - n_left;
	}

	history_set_limits(rig->history, &(struct history_limits){ NS_PER_MINUTE, GIB, false, 0 });
	rig_settle(rig);
	assert_true(rig_status(rig).oldest_ns >= T0 + NS_PER_HOUR);
	return MAX(n_missing, n_missing_here);
}

/* A longer search sets this, and then sees which flip it was that failed. */
#define FLIPS_VARIABLE "PROFD_TEST_FLIPS"

static size_t count_flips(void)
{
	return strtoul(getenv(FLIPS_VARIABLE) ?: "120", NULL, 10);
}

static uint64_t survive_flip(const struct rig *rig, file_bytes *bytes, size_t offset, unsigned bit)
{
	if (getenv(FLIPS_VARIABLE))
		print_message("byte %zu, bit %u\n", offset, bit);
	bytes->items[offset] ^= 1 << bit;
	uint64_t n_missing = survive(rig, bytes);
	bytes->items[offset] ^= 1 << bit;
	return n_missing;
}

/* A third of the bits are in the few bytes that hold the rest together. */
static size_t draw_offset(struct generator *random, const file_bytes *bytes)
{
	for (;;) {
		size_t page = draw(random, bytes->n / STORE_PAGE_SIZE) * STORE_PAGE_SIZE;
		size_t offset = page + draw(random, draw(random, 3) ? STORE_PAGE_SIZE : 16);
		/* A store with a higher version is refused, and rightly. */
		if ((bytes->items[offset] || !draw(random, 16)) && offset != 63)
			return offset;
	}
}

static void a_flipped_bit_costs_one_piece_at_most(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(1);
	file_bytes bytes = make_store(rig);
	size_t n_costly = 0;
	for (size_t i = 0; i < count_flips(); i++) {
		struct generator random = generator_new(i);
		size_t offset = draw_offset(&random, &bytes);
		uint64_t n_missing = survive_flip(rig, &bytes, offset, draw(&random, 8));
		assert_true(n_missing <= MAX_SAMPLES_IN_A_PIECE);
		n_costly += n_missing > 0;
	}
	assert_true(n_costly > 0);
	ARRAY_RELEASE(&bytes);
}

static int64_t ask(const char *path, struct sql sql)
{
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	int64_t value;
	assert_ok(database_open(path, DATABASE_WRITER, &db));
	assert_ok(sql_get(db, sql, &value));
	return value;
}

static void a_flipped_bit_in_the_table_of_contents_costs_nothing(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(2);
	file_bytes bytes = make_store(rig);
	static const char *const roots[] = {
		"SELECT rootpage FROM sqlite_master WHERE name = 'parts'",
		"SELECT rootpage FROM sqlite_master WHERE name = 'parts_by_parent'",
		"SELECT rootpage FROM sqlite_master WHERE name = 'parts_by_segment'",
		"SELECT rootpage FROM sqlite_master WHERE name = 'blocks_by_segment'",
	};
	for (size_t i = 0; i < count_flips(); i++) {
		struct generator random = generator_new(i);
		size_t page = (ask(rig->path, SQL(roots[i % 4])) - 1) * STORE_PAGE_SIZE;
		size_t first_row = bytes.items[page + 5] << 8 | bytes.items[page + 6];
		size_t offset = page + first_row + draw(&random, STORE_PAGE_SIZE - first_row);
		assert_int_equal(survive_flip(rig, &bytes, offset, draw(&random, 8)), 0);
	}
	ARRAY_RELEASE(&bytes);
}

static void a_ruined_page_costs_only_what_it_held(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(3);
	file_bytes bytes = make_store(rig);
	size_t n_harmless = 0, n_pages = bytes.n / STORE_PAGE_SIZE;
	for (size_t page = 1; page < n_pages; page++) {
		memfrob(bytes.items + page * STORE_PAGE_SIZE, STORE_PAGE_SIZE);
		uint64_t n_missing = survive(rig, &bytes);
		memfrob(bytes.items + page * STORE_PAGE_SIZE, STORE_PAGE_SIZE);
		assert_true(n_missing <= 2 * MAX_SAMPLES_IN_A_PIECE);
		n_harmless += !n_missing;
	}
	assert_true(n_harmless > n_pages / 2);
	ARRAY_RELEASE(&bytes);
}

static void a_recording_that_is_cut_short_keeps_its_start(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(4);
	rig_open(rig, (struct history_limits){ .keep_everything = true });
	rig_run(rig, 30, TICK_NS, 500);
	rig_close(rig);
	/* As record makes it, and as export does. */
	for (int i = 0; i < 2; i++) {
		const char *path = rig_file(rig, "cut.profd");
		assert_ok(i ? recording_write(rig->fed, path)
			    : recording_from_history(rig->directory, path));
		file_bytes bytes = read_file(path);
		for (size_t tenths = 5; tenths < 10; tenths++) {
			write_file(path, bytes.items, bytes.n * tenths / 10);
			CLEANUP(profile_free) struct profile *answer = NULL;
			assert_ok(recording_query(path, &SELECTOR_EXACT, &answer));
			assert_in_range(count_missing(answer, rig->fed), 1,
					rig->fed->samples.n * (13 - tenths) / 10);
		}
		ARRAY_RELEASE(&bytes);
	}
}

static void a_lost_block_is_a_gap_and_later_ones_keep_what_they_can(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(5);
	rig_open(rig, ROOMY);
	rig_run(rig, 4, TICK_NS, 500);
	sqlite3 *db = NULL;
	assert_ok(database_open(rig->path, DATABASE_READER, &db));
	assert_ok(sql_run(db, SQL("UPDATE blocks SET data = zeroblob(99) WHERE id = 2")));
	sqlite3_close(db);
	rig_take(rig, TICK_NS, 500);

	CLEANUP(profile_free) struct profile *answer = rig_query(rig, SELECTOR_EXACT);
	assert_int_equal(count_missing(answer, rig->fed), 500);
	assert_int_equal(span_totals(answer).end_ns, 4 * TICK_NS);
	struct time_range before = { T0, T0 + TICK_NS }, after = { T0 + 2 * TICK_NS, rig->now_ns };
	assert_totals(totals_within(answer, after, BY_PID | BY_THREAD | BY_TIME),
		      totals_within(rig->fed, after, BY_PID | BY_THREAD | BY_TIME));
	CLEANUP(profile_free) struct profile *early = rig_query(rig, during(SELECTOR_ALL, before));
	assert_int_equal(early->losses, 0);

	/* What comes after the damage was found does not lean on it. */
	struct time_range later = { rig->now_ns, rig->now_ns + TICK_NS };
	rig_run(rig, 1, TICK_NS, 500);
	CLEANUP(profile_free) struct profile *late = rig_query(rig, during(SELECTOR_EXACT, later));
	assert_totals(totals_of(late, BY_EVERYTHING),
		      totals_within(rig->fed, later, BY_EVERYTHING));
	assert_string_equal(rig_status(rig).set_aside, "");
}

static void samples_and_their_summary_stand_in_for_each_other(UNUSED void **state)
{
	static const char *const ruins[] = { "UPDATE blocks SET data = zeroblob(99)",
					     "UPDATE summaries SET data = zeroblob(99)" };
	for (size_t i = 0; i < ARRAY_SIZE(ruins); i++) {
		CLEANUP(rig_free) struct rig *rig = rig_new(i);
		rig_open(rig, ROOMY);
		run_minutes(rig, 20);
		rig_settle(rig);
		rig_close(rig);
		ask(rig->path, SQL(ruins[i]));
		rig_open(rig, ROOMY);
		CLEANUP(profile_free) struct profile *stacks = rig_query(rig, SELECTOR_ALL);
		CLEANUP(profile_free) struct profile *totals = rig_query(rig, TOTALS_ONLY);
		assert_same(stacks, rig->fed, BY_PID | BY_FUNCTIONS);
		assert_same(totals, rig->fed, BY_PID);
		assert_int_equal(stacks->losses | totals->losses, 0);
	}
}

static void a_store_is_salvaged_while_it_is_written(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(6);
	rig_open(rig, ROOMY);
	rig_run(rig, 3, TICK_NS, 50);
	sqlite3 *db = NULL;
	assert_ok(database_open(rig->path, DATABASE_READER, &db));
	assert_ok(sql_run(db, SQL("DROP INDEX parts_by_parent")));
	sqlite3_close(db);
	rig_take(rig, TICK_NS, 30);
	assert_holds_all(rig);
	assert_ok(access(rig_file(rig, HISTORY_FILE ".damaged-1-wal"), F_OK));
	rig_run(rig, 2, TICK_NS, 50);
	assert_int_equal(rig_status(rig).dropped_samples, 0);
	rig_open(rig, ROOMY);
	assert_holds_all(rig);
	assert_sound(rig->path);
}

/* SQLite would forget all that comes after the bit. */
static void a_flipped_bit_in_the_log_does_not_end_it(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *original = rig_new(7);
	pid_t child = fork();
	if (!child) {
		rig_open(original, ROOMY);
		for (int i = 0; i < 4; i++) {
			rig_take(original, TICK_NS, 100);
			rig_settle(original);
		}
		raise(SIGKILL);
	}
	assert_int_equal(waitpid(child, NULL, 0), child);
	for (int64_t ns = T0; ns < T0 + 4 * TICK_NS; ns += TICK_NS)
		generate(&original->generator, original->fed,
			 (struct time_range){ ns, ns + TICK_NS }, 100);
	file_bytes store = read_file(original->path),
		   log = read_file(rig_file(original, HISTORY_FILE LOG_SUFFIX));
	for (size_t offset = 0; offset < log.n * 2 / 3; offset += offset < 60 ? 5 : 3001) {
		CLEANUP(rig_free) struct rig *rig = rig_new(7);
		write_file(rig->path, store.items, store.n);
		log.items[offset] ^= 4;
		write_file(rig_file(rig, HISTORY_FILE LOG_SUFFIX), log.items, log.n);
		log.items[offset] ^= 4;
		CLEANUP(profile_free) struct profile *as_recording = NULL;
		assert_ok(recording_query(rig->path, &SELECTOR_ALL, &as_recording));
		assert_true(count_missing(as_recording, original->fed) <= 100);
		rig_open(rig, ROOMY);
		CLEANUP(profile_free) struct profile *as_history = rig_query(rig, SELECTOR_ALL);
		assert_true(count_missing(as_history, original->fed) <= 100);
	}
	ARRAY_RELEASE(&store);
	ARRAY_RELEASE(&log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lost_block_is_a_gap_and_later_ones_keep_what_they_can),
		cmocka_unit_test(samples_and_their_summary_stand_in_for_each_other),
		cmocka_unit_test(a_store_is_salvaged_while_it_is_written),
		cmocka_unit_test(a_flipped_bit_in_the_log_does_not_end_it),
		cmocka_unit_test(a_recording_that_is_cut_short_keeps_its_start),
		cmocka_unit_test(a_ruined_page_costs_only_what_it_held),
		cmocka_unit_test(a_flipped_bit_in_the_table_of_contents_costs_nothing),
		cmocka_unit_test(a_flipped_bit_costs_one_piece_at_most),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
