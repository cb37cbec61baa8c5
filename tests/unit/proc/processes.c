#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "proc/cgroup_path.h"
#include "proc/maps.h"
#include "proc/process_table.h"

#include <cmocka.h>

#define PAGE 4096ULL
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

enum {
	N_PAGES = 48,
	N_SPACES = 4,
	N_FILES = 3,
};

/* What each page holds: a file and its offset there, anonymous memory, or nothing. */
struct page_model {
	struct mapped_file *file;
	uint64_t offset;
	bool is_mapped;
};

static void expect_pages(const struct address_space *space, const struct page_model *pages)
{
	for (uint64_t page = 0; page < N_PAGES; page++) {
		struct mapping found;
		int err = address_space_find(space, page * PAGE + 7, 0, &found);
		assert_int_equal(err, pages[page].is_mapped ? 0 : -ENOENT);
		if (err < 0)
			continue;
		assert_ptr_equal(found.file, pages[page].file);
		if (found.file)
			assert_int_equal(found.file_offset + page * PAGE - found.start,
					 pages[page].offset);
	}
}

static void mapping_and_forking_at_random_match_a_table_of_pages(UNUSED void **state)
{
	struct mapped_file files[N_FILES] = { 0 };
	struct address_space spaces[N_SPACES] = { 0 };
	struct page_model models[N_SPACES][N_PAGES] = { 0 };
	struct mapping_pool pool = { 0 };
	for (size_t i = 0; i < N_SPACES; i++)
		spaces[i].seen.pool = &pool;
	srandom(1);
	for (int round = 0; round < 5000; round++) {
		size_t which = random() % N_SPACES, other = random() % N_SPACES,
		       file = random() % (N_FILES + 1);
		uint64_t first = random() % N_PAGES,
			 past = first + 1 + random() % MIN(12, N_PAGES - first);
		struct mapping mapping = { first * PAGE, past * PAGE, random() % 9 * PAGE,
					   .file = file < N_FILES ? &files[file] : NULL };
		long action = random() % 10;
		if (action == 0 && which != other) {
			address_space_release(&spaces[which]);
			spaces[which] = address_space_copy(&spaces[other]);
			memcpy(models[which], models[other], sizeof(models[which]));
		} else {
			assert_int_equal(action == 1
						 ? address_space_forget(&spaces[which],
									mapping.start, mapping.end)
						 : address_space_map(&spaces[which], &mapping),
					 0);
			for (uint64_t page = first; page < past; page++)
				models[which][page] = (struct page_model){
					mapping.file, mapping.file_offset + (page - first) * PAGE,
					action != 1
				};
		}
		for (size_t i = 0; i < N_SPACES; i++)
			expect_pages(&spaces[i], models[i]);
	}
	for (size_t i = 0; i < N_SPACES; i++)
		address_space_release(&spaces[i]);
	for (size_t i = 0; i < N_FILES; i++)
		assert_int_equal(files[i].n_uses, 0);
	assert_int_equal(pool.bytes, 0);
}

struct fixture {
	struct process_table *table;
	struct listing *requested;
	unsigned n_requests;
	bool is_running;
	struct mapped_file old, new;
};

static void request_listing(void *context, UNUSED const struct process *process,
			    struct listing *listing)
{
	struct fixture *fixture = context;
	listing_unref(fixture->requested);
	fixture->requested = listing;
	fixture->n_requests++;
}

static bool is_running(void *context, UNUSED uint32_t pid)
{
	return ((struct fixture *)context)->is_running;
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
	fixture->table =
		process_table_new(&(struct process_source){ request_listing, is_running, fixture });
	return 0;
}

static int tear_down(void **state)
{
	CLEANUP(free) struct fixture *fixture = *state;
	listing_unref(fixture->requested);
	process_table_free(fixture->table);
	return fixture->old.n_uses || fixture->new.n_uses;
}

static void map(struct fixture *fixture, uint32_t pid, struct mapped_file *file, int64_t time_ns)
{
	process_table_map(fixture->table, process_table_get(fixture->table, pid),
			  &(struct mapping){ PAGE, 2 * PAGE, .since_ns = time_ns, .file = file });
}

static void answer_with(struct fixture *fixture, uint32_t pid, const struct mapping *mappings,
			size_t n)
{
	if (process_table_wants_listing(fixture->table, pid, fixture->requested))
		process_table_fill_listing(fixture->table, pid, fixture->requested, mappings, n, 0);
	listing_finish(TAKE(fixture->requested));
}

static void answer_listing(struct fixture *fixture, uint32_t pid, struct mapped_file *file)
{
	answer_with(fixture, pid, &(struct mapping){ PAGE, 2 * PAGE, .file = file }, 1);
}

/* The file at the one address that these tests use, or the error. */
static intptr_t file_in(const struct address_space *space, int64_t time_ns)
{
	struct mapping found;
	return address_space_find(space, PAGE, time_ns, &found) ?: (intptr_t)found.file;
}

static intptr_t file_of(struct fixture *fixture, uint32_t pid)
{
	return file_in(&process_table_get(fixture->table, pid)->space, INT64_MAX);
}

static void a_child_of_an_unknown_parent_waits_for_the_parents_listing(void **state)
{
	struct fixture *fixture = *state;
	process_table_fork(fixture->table, 1, 2, 10);
	assert_int_equal(file_of(fixture, 2), -EAGAIN);
	answer_listing(fixture, 1, &fixture->old);
	assert_ptr_equal(file_of(fixture, 2), &fixture->old);
	process_table_exec(fixture->table, 2, 20);
	assert_int_equal(file_of(fixture, 2), -ENOENT);
	assert_ptr_equal(file_of(fixture, 1), &fixture->old);
	assert_int_equal(fixture->n_requests, 1);
}

static void a_listing_read_after_an_exec_is_not_used_for_earlier_samples(void **state)
{
	struct fixture *fixture = *state;
	struct address_space before =
		address_space_copy(&process_table_get(fixture->table, 1)->space);
	process_table_exec(fixture->table, 1, 20);
	answer_listing(fixture, 1, &fixture->new);
	assert_int_equal(file_in(&before, 10), -ENOENT);
	address_space_release(&before);
}

static void nor_is_a_mapping_that_came_after_them(void **state)
{
	struct fixture *fixture = *state;
	struct address_space before =
		address_space_copy(&process_table_get(fixture->table, 1)->space);
	map(fixture, 1, &fixture->new, 20);
	answer_listing(fixture, 1, &fixture->new);
	assert_int_equal(file_in(&before, 10), -ESTALE);
	assert_ptr_equal(file_in(&before, 30), &fixture->new);
	address_space_release(&before);
}

static void an_unseen_exec_or_lost_events_bring_a_new_listing(void **state)
{
	struct fixture *fixture = *state;
	process_table_exec(fixture->table, 1, 10);
	map(fixture, 1, &fixture->old, 11);
	assert_null(process_table_identify(fixture->table, 1, 5, 6, 9));
	assert_ptr_equal(file_in(&process_table_identify(fixture->table, 1, 5, 7, 12)->space, 12),
			 &fixture->old);
	assert_int_equal(file_in(&process_table_identify(fixture->table, 1, 5, 8, 13)->space, 13),
			 -EAGAIN);
	answer_listing(fixture, 1, &fixture->new);
	assert_ptr_equal(file_of(fixture, 1), &fixture->new);
	process_table_distrust(fixture->table, 14);
	assert_int_equal(file_of(fixture, 1), -EAGAIN);
}

static void a_listing_from_after_a_lost_exec_serves_its_samples(void **state)
{
	struct fixture *fixture = *state;
	process_table_exec(fixture->table, 1, 10);
	map(fixture, 1, &fixture->old, 11);
	process_table_distrust(fixture->table, 20);
	assert_non_null(process_table_identify(fixture->table, 1, 5, 7, 15));
	answer_listing(fixture, 1, &fixture->new);
	assert_ptr_equal(file_in(&process_table_identify(fixture->table, 1, 5, 8, 30)->space, 30),
			 &fixture->new);
	/* A later exec is none of those that were lost. */
	assert_int_equal(file_in(&process_table_identify(fixture->table, 1, 5, 9, 40)->space, 40),
			 -EAGAIN);
}

static void a_listing_that_a_loss_overtook_still_serves_its_samples(void **state)
{
	struct fixture *fixture = *state;
	struct address_space waiting =
		address_space_copy(&process_table_identify(fixture->table, 1, 5, 7, 10)->space);
	struct listing *first = TAKE(fixture->requested);
	process_table_distrust(fixture->table, 20);
	process_table_identify(fixture->table, 1, 5, 7, 30);
	answer_listing(fixture, 1, &fixture->new);
	fixture->requested = first;
	answer_listing(fixture, 1, &fixture->old);
	assert_ptr_equal(file_in(&waiting, 10), &fixture->old);
	assert_ptr_equal(file_of(fixture, 1), &fixture->new);
	address_space_release(&waiting);
}

static void anonymous_memory_over_the_program_is_still_the_program(void **state)
{
	struct fixture *fixture = *state;
	process_table_exec(fixture->table, 1, 10);
	map(fixture, 1, &fixture->old, 11);
	map(fixture, 1, NULL, 12);
	assert_ptr_equal(file_of(fixture, 1), &fixture->old);
}

static void so_is_a_copy_that_came_before_the_listing(void **state)
{
	struct fixture *fixture = *state;
	map(fixture, 1, NULL, 12);
	struct mapping copy = { PAGE, 2 * PAGE, .file = &fixture->old, .is_copy = true };
	answer_with(fixture, 1, &copy, 1);
	assert_ptr_equal(file_of(fixture, 1), &fixture->old);
}

static void a_process_is_kept_while_any_thread_runs(void **state)
{
	struct fixture *fixture = *state;
	process_table_exec(fixture->table, 1, 10);
	map(fixture, 1, &fixture->old, 11);
	process_table_exit(fixture->table, 1, 12);
	fixture->is_running = true;
	process_table_expire(fixture->table, 5 * NS_PER_S);
	assert_int_equal(fixture->old.n_uses, 1);
	fixture->is_running = false;
	process_table_expire(fixture->table, 10 * NS_PER_S);
	assert_int_equal(fixture->old.n_uses, 0);
	assert_int_equal(process_table_count(fixture->table), 0);
}

/* Each has a page to itself, and a gap after it. */
static struct mapping piece(size_t number, struct mapped_file *file)
{
	return (struct mapping){ (2 * number + 1) * PAGE, (2 * number + 2) * PAGE, .file = file };
}

static void map_piece(struct fixture *fixture, uint32_t pid, size_t number,
		      struct mapped_file *file)
{
	struct mapping mapping = piece(number, file);
	process_table_map(fixture->table, process_table_get(fixture->table, pid), &mapping);
}

static intptr_t file_of_piece(struct fixture *fixture, uint32_t pid, size_t number)
{
	struct mapping found;
	return address_space_find(&process_table_get(fixture->table, pid)->space,
				  piece(number, NULL).start, INT64_MAX, &found)
		       ?: (intptr_t)found.file;
}

static void forks_of_a_process_with_many_mappings_cost_little(void **state)
{
	struct fixture *fixture = *state;
	process_table_exec(fixture->table, 1, 10);
	for (size_t i = 0; i < 60000; i++)
		map_piece(fixture, 1, i, &fixture->old);
	size_t before = process_table_room(fixture->table).bytes;
	for (uint32_t pid = 2; pid < 3002; pid++) {
		process_table_fork(fixture->table, 1, pid, 20);
		map_piece(fixture, pid, 20 * pid - 40, &fixture->new);
	}
	assert_in_range(process_table_room(fixture->table).bytes - before, 1, 3000 * 4 * KIB);
	for (size_t i = 0; i < 60000; i++) {
		assert_ptr_equal(file_of_piece(fixture, 1, i), &fixture->old);
		assert_ptr_equal(file_of_piece(fixture, 3, i),
				 i == 20 ? &fixture->new : &fixture->old);
	}
}

static void listings_that_are_alike_share_memory_and_stay_true(void **state)
{
	enum {
		N_PIECES = 5000,
		N_PROCESSES = 40
	};
	struct fixture *fixture = *state;
	static struct mapping mappings[N_PIECES];
	static intptr_t wanted[N_PROCESSES][N_PIECES];
	srandom(2);
	for (uint32_t i = 0; i < N_PROCESSES; i++) {
		size_t n = 0;
		for (size_t j = 0; j < N_PIECES; j++) {
			long roll = random() % 2000;
			struct mapped_file *file = roll == 0 ? &fixture->new : &fixture->old;
			bool is_mapped = roll != 1 && j < N_PIECES - i % 3;
			if (is_mapped)
				mappings[n++] = piece(j, file);
			wanted[i][j] = is_mapped ? (intptr_t)file : -ENOENT;
		}
		process_table_get(fixture->table, i + 1);
		answer_with(fixture, i + 1, mappings, n);
	}
	assert_in_range(fixture->old.n_uses, N_PIECES, 3 * N_PIECES);
	for (uint32_t i = 0; i < N_PROCESSES; i++)
		for (size_t j = 0; j < N_PIECES; j++)
			assert_int_equal(file_of_piece(fixture, i + 1, j), wanted[i][j]);
}

static void at_the_limit_a_greedy_process_goes_without_and_others_do_not(void **state)
{
	struct fixture *fixture = *state;
	process_table_set_limit(fixture->table, MIB);
	process_table_exec(fixture->table, 1, 10);
	for (size_t i = 0; i < 30000; i++)
		map_piece(fixture, 1, i, i ? NULL : &fixture->old);
	map_piece(fixture, 1, 30000, &fixture->new);
	process_table_exec(fixture->table, 2, 20);
	map_piece(fixture, 2, 0, NULL);

	assert_ptr_equal(file_of_piece(fixture, 1, 30000), &fixture->new);
	assert_int_equal(file_of_piece(fixture, 2, 0), 0);
	size_t n_missing = 0;
	for (size_t i = 0; i < 30000; i++)
		n_missing += file_of_piece(fixture, 1, i) == -ENOENT;
	struct process_room room = process_table_room(fixture->table);
	assert_in_range(room.bytes, MIB / 2, MIB);
	assert_in_range(room.n_left_out, 1, 29000);
	assert_int_equal(room.n_left_out, n_missing);
	assert_int_equal(room.n_forgotten, 0);

	/* What found no room must not be taken for what it replaced. */
	struct mapping cover = { piece(30000, NULL).start, piece(30001, NULL).end, .file = NULL };
	process_table_map(fixture->table, process_table_get(fixture->table, 1), &cover);
	assert_ptr_not_equal(file_of_piece(fixture, 1, 30000), &fixture->new);
}

static void the_limit_counts_what_waiting_samples_hold(void **state)
{
	struct fixture *fixture = *state;
	process_table_set_limit(fixture->table, MIB);
	struct address_space held[100];
	for (uint32_t i = 0; i < ARRAY_SIZE(held); i++) {
		process_table_exec(fixture->table, i + 1, i * NS_PER_S);
		struct process *process = process_table_get(fixture->table, i + 1);
		for (size_t j = 0; process && j < 500; j++) {
			struct mapping mapping = piece(j, &fixture->old);
			process_table_map(fixture->table, process, &mapping);
		}
		held[i] =
			process ? address_space_copy(&process->space) : (struct address_space){ 0 };
	}
	assert_in_range(fixture->old.n_uses, 5000, MIB / sizeof(struct mapping));
	assert_true(process_table_room(fixture->table).n_forgotten > 0);
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		address_space_release(&held[i]);

	/* One that was forgotten is listed again. */
	assert_int_equal(file_of(fixture, 1), -EAGAIN);
	answer_listing(fixture, 1, &fixture->new);
	assert_ptr_equal(file_of(fixture, 1), &fixture->new);
}

static void parse(const char *text, reported_mappings *mappings)
{
	CLEANUP(fclose) FILE *file = fmemopen((char *)text, strlen(text), "r");
	assert_int_equal(maps_parse(file, mappings), 0);
}

static void copied_text_is_found_across_gaps_and_at_the_first_byte(UNUSED void **state)
{
	reported_mappings found = { 0 };
	parse("1000-2000 r-xp 00000000 fe:01 77 /app\n"
	      "2000-3000 rw-p 00000000 00:00 0 \n"
	      "6000-8000 r-xp 00000000 00:00 0 \n"
	      "8000-9000 r-xp 00007000 fe:01 77 /app\n"
	      "a000-b000 rwxp 00000000 00:00 0 \n"
	      "10000-12000 r-xp 00000000 00:00 0 \n"
	      "12000-13000 r--p 00002000 fe:01 78 /lib\n"
	      "20000-21000 r--s 00000000 fe:01 79 /data\n"
	      "22000-23000 rwxp 00000000 00:00 0 \n"
	      "24000-25000 r--s 00001000 fe:01 79 /data\n",
	      &found);
	static const struct {
		const char *path;
		uint64_t file_offset;
		bool is_copy;
	} wanted[] = { { "/app", 0, false }, { "/app", 0x5000, true }, { "/app", 0x7000, false },
		       { "", 0, false },     { "/lib", 0, true },      { "", 0, false } };
	assert_int_equal(found.n, ARRAY_SIZE(wanted));
	for (size_t i = 0; i < found.n; i++) {
		assert_string_equal(found.items[i].path, wanted[i].path);
		assert_int_equal(found.items[i].file_offset, wanted[i].file_offset);
		assert_int_equal(found.items[i].is_copy, wanted[i].is_copy);
	}
	reported_mappings_release(&found);
}

static void maps_past_their_limit_still_give_the_libraries(UNUSED void **state)
{
	static char text[64 * KIB];
	char *end = text;
	for (int i = 1; i <= 1000; i++)
		end += sprintf(end, "%x000-%x000 r-xp 00000000 00:00 0 \n", 2 * i, 2 * i + 1);
	stpcpy(end, "7f000000-7f001000 r-xp 00001000 fe:01 78 /lib\n");
	reported_mappings found = { .max_bytes = 16 * KIB };
	parse(text, &found);
	assert_in_range(found.n, 50, 16 * KIB / sizeof(*found.items));
	assert_int_equal(found.n + found.n_left_out, 1001);
	assert_string_equal(found.items[found.n - 1].path, "/lib");
	reported_mappings_release(&found);
}

static void maps_give_code_with_odd_paths_and_copied_text(UNUSED void **state)
{
	char text[] = "1000-2000 r--p 00000000 fe:01 77   /opt/my app (deleted)\n"
		      "2000-5000 r-xp 00000000 00:00 0 \n"
		      "5000-6000 r-xp 00004000 fe:01 77   /opt/my app (deleted)\n"
		      "6000-7000 rw-p 00000000 00:00 0    [heap]\n"
		      "7000-8000 rwxp 00000000 00:00 0 \n"
		      "nonsense\n";
	reported_mappings found = { 0 };
	parse(text, &found);
	assert_int_equal(found.n, 3);
	assert_true(found.items[0].is_copy && found.items[0].file_offset == 0x1000 &&
		    found.items[0].identity.inode == 77);
	assert_string_equal(found.items[1].path, "/opt/my app (deleted)");
	assert_true(!found.items[1].is_copy && found.items[1].file_offset == 0x4000);
	assert_true(path_is_anonymous(found.items[2].path));
	reported_mappings_release(&found);
}

static void libraries_are_the_files_with_code_whatever_a_path_says(UNUSED void **state)
{
	CLEANUP(fclose) FILE *text = tmpfile();
	fputs("1000-2000 r--p 00000000 fe:01 12 /bin/a\n"
	      "2000-3000 r-xp 00001000 fe:01 12 /bin/a\n"
	      "3000-4000 r-xp 00002000 fe:01 12 /bin/a\n"
	      "4000-5000 rwxp 00000000 00:00 0 \n"
	      "5000-6000 r--p 00000000 fe:01 13 /data\n"
	      "6000-7000 r-xp 00001000 fe:02 13 /headless\n",
	      text);
	/* Wherever such a line is cut, some path has a mapping there. */
	for (int width = PATH_MAX; width < PATH_MAX + 256; width++)
		fprintf(text, "%-*s7000-8000 r-xp 00000000 fe:01 15 /posing\n", width,
			"7000-8000 r--p 00000000 fe:01 14 /long");
	fputs("9000-a000 r-xp 00000000 fe:01 16 /lib/b (deleted)\n", text);
	rewind(text);
	assert_int_equal(maps_next_library(text), 0x1000);
	assert_int_equal(maps_next_library(text), 0x9000);
	assert_int_equal(maps_next_library(text), 0);
}

static void cgroup_paths_give_the_unit_and_the_container(UNUSED void **state)
{
	static const char *const cases[][3] = {
		{ "/", "", "" },
		{ "/system.slice/nginx.service/workers", "nginx.service", "" },
		{ "/user.slice/user@1000.service/app.slice/sync.service", "sync.service", "" },
		{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope", ID },
		{ "/kubepods/burstable/pod0a1b/" ID, "", ID },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", "" },
		{ "/lxc.payload.web/init.scope", "init.scope", "web" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char label[CGROUP_LABEL_SIZE];
		cgroup_path_unit(cases[i][0], label);
		assert_string_equal(label, cases[i][1]);
		cgroup_path_container(cases[i][0], label);
		assert_string_equal(label, cases[i][2]);
	}
	CLEANUP(free) char *path = cgroup_path_from_names("c\0b b\0a\0\0junk", 14);
	CLEANUP(free) char *root = cgroup_path_from_names("\0", 2);
	assert_string_equal(path, "/a/b b/c");
	assert_string_equal(root, "/");
}

int main(void)
{
#define WITH_TABLE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mapping_and_forking_at_random_match_a_table_of_pages),
		WITH_TABLE(a_child_of_an_unknown_parent_waits_for_the_parents_listing),
		WITH_TABLE(a_listing_read_after_an_exec_is_not_used_for_earlier_samples),
		WITH_TABLE(nor_is_a_mapping_that_came_after_them),
		WITH_TABLE(an_unseen_exec_or_lost_events_bring_a_new_listing),
		WITH_TABLE(a_listing_from_after_a_lost_exec_serves_its_samples),
		WITH_TABLE(a_listing_that_a_loss_overtook_still_serves_its_samples),
		WITH_TABLE(anonymous_memory_over_the_program_is_still_the_program),
		WITH_TABLE(so_is_a_copy_that_came_before_the_listing),
		WITH_TABLE(a_process_is_kept_while_any_thread_runs),
		WITH_TABLE(forks_of_a_process_with_many_mappings_cost_little),
		WITH_TABLE(listings_that_are_alike_share_memory_and_stay_true),
		WITH_TABLE(at_the_limit_a_greedy_process_goes_without_and_others_do_not),
		WITH_TABLE(the_limit_counts_what_waiting_samples_hold),
		cmocka_unit_test(copied_text_is_found_across_gaps_and_at_the_first_byte),
		cmocka_unit_test(maps_past_their_limit_still_give_the_libraries),
		cmocka_unit_test(maps_give_code_with_odd_paths_and_copied_text),
		cmocka_unit_test(libraries_are_the_files_with_code_whatever_a_path_says),
		cmocka_unit_test(cgroup_paths_give_the_unit_and_the_container),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
