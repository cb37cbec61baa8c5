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
}

struct fixture {
	struct process_table *table;
	struct mapping_list *requested;
	unsigned n_requests;
	bool is_running;
	struct mapped_file old, new;
};

static void request_listing(void *context, UNUSED const struct process *process,
			    struct mapping_list *listing)
{
	struct fixture *fixture = context;
	mapping_list_unref(fixture->requested);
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
	mapping_list_unref(fixture->requested);
	process_table_free(fixture->table);
	return fixture->old.n_uses || fixture->new.n_uses;
}

static void map(struct fixture *fixture, uint32_t pid, struct mapped_file *file, int64_t time_ns)
{
	process_table_map(fixture->table, process_table_get(fixture->table, pid),
			  &(struct mapping){ PAGE, 2 * PAGE, .since_ns = time_ns, .file = file });
}

static void answer_listing(struct fixture *fixture, uint32_t pid, struct mapped_file *file)
{
	if (process_table_wants_listing(fixture->table, pid, fixture->requested))
		mapping_list_add(fixture->requested,
				 &(struct mapping){ PAGE, 2 * PAGE, .file = file });
	process_table_accept_listing(fixture->table, pid, TAKE(fixture->requested));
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
	assert_int_equal(file_in(&before, 10), -ENOENT);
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

static void anonymous_memory_over_the_program_is_still_the_program(void **state)
{
	struct fixture *fixture = *state;
	process_table_exec(fixture->table, 1, 10);
	map(fixture, 1, &fixture->old, 11);
	map(fixture, 1, NULL, 12);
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

static void maps_give_code_with_odd_paths_and_copied_text(UNUSED void **state)
{
	char text[] = "1000-2000 r--p 00000000 fe:01 77   /opt/my app (deleted)\n"
		      "2000-5000 r-xp 00000000 00:00 0 \n"
		      "5000-6000 r-xp 00004000 fe:01 77   /opt/my app (deleted)\n"
		      "6000-7000 rw-p 00000000 00:00 0    [heap]\n"
		      "7000-8000 rwxp 00000000 00:00 0 \n"
		      "nonsense\n";
	CLEANUP(fclose) FILE *file = fmemopen(text, strlen(text), "r");
	reported_mappings found = { 0 };
	assert_int_equal(maps_parse(file, &found), 0);
	assert_int_equal(found.n, 3);
	assert_true(found.items[0].is_copy && found.items[0].file_offset == 0x1000 &&
		    found.items[0].identity.inode == 77);
	assert_string_equal(found.items[1].path, "/opt/my app (deleted)");
	assert_true(!found.items[1].is_copy && found.items[1].file_offset == 0x4000);
	assert_true(path_is_anonymous(found.items[2].path));
	reported_mappings_release(&found);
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
		WITH_TABLE(anonymous_memory_over_the_program_is_still_the_program),
		WITH_TABLE(a_process_is_kept_while_any_thread_runs),
		cmocka_unit_test(maps_give_code_with_odd_paths_and_copied_text),
		cmocka_unit_test(cgroup_paths_give_the_unit_and_the_container),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
