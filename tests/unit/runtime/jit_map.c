#include "runtime/jit/jit_file.h"

#include "../object/workshop.h"

#define BASE 0x7f0000000000

enum {
	N_WRITES = 600
};

static void add(struct jit_map *map, struct jit_entry entry, const char *name, size_t max_bytes)
{
	struct jit_batch batch = { 0 };
	assert_int_equal(jit_batch_add(&batch, entry, name, strlen(name)), 0);
	assert_int_equal(jit_map_append(map, &batch, max_bytes), 0);
	jit_batch_release(&batch);
}

static const char *name_at(struct jit_map *map, uint64_t address, int64_t time_ns)
{
	const struct jit_entry *entry = jit_map_find(map, address, time_ns);
	return entry ? jit_map_name(map, entry) : "";
}

/* The true history is known, and the map is told only how long the looks at its file were apart. */
static void check_history(unsigned seed, int64_t look_ns, size_t max_bytes)
{
	struct jit_entry truth[N_WRITES];
	struct jit_map map = { 0 };
	srandom(seed);
	for (int i = 0; i < N_WRITES; i++) {
		char name[16];
		snprintf(name, sizeof(name), "%d", i);
		int64_t time_ns = 10L * (i + 1), before_ns = (time_ns - 1) / look_ns * look_ns;
		/* The first covers everything, so that an earlier name is always there to mistake.
		 */
		truth[i] = (struct jit_entry){
			.start = BASE + (i ? random() % 40000 : 0),
			.size = i ? 1 + random() % (random() % 20 ? 300 : 9000) : 50000,
			.earliest_ns = look_ns == 1 ? time_ns : before_ns,
			.latest_ns = before_ns + look_ns,
		};
		add(&map, truth[i], name, max_bytes);
		assert_true(jit_map_bytes(&map) <= max_bytes);
	}
	int n_named = 0, n_tries = 3000;
	for (int try = 0; try < n_tries; try++) {
		/* Once entries have been dropped, only the present is known. */
		int holder = max_bytes == SIZE_MAX ? (int)(random() % N_WRITES) : N_WRITES - 1;
		uint64_t address = BASE + random() % 40000;
		const char *name = name_at(&map, address, 10L * (holder + 1) + 5);
		while (address - truth[holder].start >= truth[holder].size)
			holder--;
		if (*name)
			assert_int_equal(strtol(name, NULL, 10), holder);
		n_named += *name != '\0';
	}
	assert_true(n_named >= (max_bytes != SIZE_MAX ? 1
				: look_ns == 1	      ? n_tries
						      : n_tries * 9 / 10));
	jit_map_release(&map);
}

static void a_name_is_the_one_that_held_or_none(UNUSED void **state)
{
	for (unsigned seed = 1; seed <= 10; seed++) {
		check_history(seed, 1, SIZE_MAX);
		check_history(seed, 50, SIZE_MAX);
		check_history(seed, 1, 8 * KIB);
	}
}

static void a_later_name_counts_only_if_its_time_is_uncertain(UNUSED void **state)
{
	struct jit_map map = { 0 };
	add(&map, (struct jit_entry){ 0x1000, 16, .earliest_ns = 50, .latest_ns = 60 }, "dumped",
	    SIZE_MAX);
	add(&map, (struct jit_entry){ 0x1000, 16, .earliest_ns = 70, .latest_ns = 80 }, "next",
	    SIZE_MAX);
	add(&map, (struct jit_entry){ 0x2000, 16, .earliest_ns = 90, .latest_ns = 90 }, "timed",
	    SIZE_MAX);
	assert_string_equal(name_at(&map, 0x100f, 10), "dumped");
	assert_string_equal(name_at(&map, 0x100f, 75), "");
	assert_string_equal(name_at(&map, 0x1010, 99), "");
	assert_string_equal(name_at(&map, 0x2000, 10), "");
	jit_map_release(&map);
}

static struct jit_reading reading_of(const char *text, size_t size)
{
	return (struct jit_reading){
		JIT_PERF_MAP, { -1, (const uint8_t *)text, size }, size, 1, 2, 0
	};
}

static void a_map_reads_the_same_wherever_its_writer_pauses(UNUSED void **state)
{
	static const char text[] =
		"1000 10 plain\n0x2000  0X20\twith spaces \r\n\nnonsense\n"
		"3000 0 empty\n4000 10\nffffffffffffffff 10 wraps\n5000 8 last\n6000 8 unfinish";
	for (size_t pause = 0; pause < sizeof(text); pause++) {
		struct jit_place place = { 0 };
		struct jit_batch batch = { 0 };
		struct jit_reading part = reading_of(text, pause),
				   all = reading_of(text, strlen(text));
		assert_int_equal(jit_file_read(&place, &part, &batch), 0);
		assert_true(jit_place_holds(&place, &all));
		assert_int_equal(jit_file_read(&place, &all, &batch), 0);
		static const char names[] = "plain\0with spaces\0last";
		assert_int_equal(batch.names.n, sizeof(names));
		assert_memory_equal(batch.names.items, names, sizeof(names));
		assert_int_equal(batch.entries.items[1].size, 0x20);
		jit_batch_release(&batch);
	}
}

static void notices_a_map_that_was_begun_anew(UNUSED void **state)
{
	struct jit_place place = { 0 };
	struct jit_reading old = reading_of("1000 10 old\n", 12),
			   same_size = reading_of("1000 10 new\n", 12),
			   shorter = reading_of("1000 10 n\n", 10);
	jit_place_skip(&place, &old);
	assert_true(jit_place_holds(&place, &old));
	assert_false(jit_place_holds(&place, &same_size));
	assert_false(jit_place_holds(&place, &shorter));
}

static void a_long_line_is_cut_and_its_rest_is_no_entry(UNUSED void **state)
{
	CLEANUP(free) char *text = NULL;
	int size =
		asprintf(&text, "1000 10 x%*s2000 10 forged\n3000 10 next\n", 16 * 1024 - 9, "y");
	struct jit_reading reading = reading_of(text, size);
	struct jit_batch batch = { 0 };
	assert_int_equal(jit_file_read(&(struct jit_place){ 0 }, &reading, &batch), 0);
	assert_int_equal(batch.entries.n, 2);
	assert_int_equal(batch.entries.items[1].start, 0x3000);
	assert_int_equal(strlen(batch.names.items), MAX_JIT_NAME_SIZE - 1);
	jit_batch_release(&batch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_is_the_one_that_held_or_none),
		cmocka_unit_test(a_later_name_counts_only_if_its_time_is_uncertain),
		cmocka_unit_test(a_map_reads_the_same_wherever_its_writer_pauses),
		cmocka_unit_test(notices_a_map_that_was_begun_anew),
		cmocka_unit_test(a_long_line_is_cut_and_its_rest_is_no_entry),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
