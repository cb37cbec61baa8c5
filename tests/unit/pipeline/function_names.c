/* Whatever the cache has seen, it gives the name that a search would. */
#include "../object/workshop.h"
#include "pipeline/user_names.h"

/* One entry of CFI covers symbols that nest, and gaps with none. The last code has no entry. */
static const char odd_code[] =
	".macro function name, size\n"
	".type \\name, @function; .size \\name, \\size; \\name:\n"
	".endm\n"
	".cfi_startproc\n"
	".skip 5; function outer, 30; .skip 10; function inner, 7; .skip 30\n"
	"function last, 4; .skip 9\n"
	".cfi_endproc\n"
	".skip 3; function bare, 6; .skip 9\n";

static struct binary load(const char *path, uint32_t serial)
{
	CLEANUP(close_object) struct object_file *file = open_object(path);
	struct binary binary = { .path = path };
	assert_int_equal(unwind_table_load(file, &binary.table), 0);
	assert_int_equal(symtab_load(file, &binary.symbols), 0);
	binary.table->serial = serial;
	return binary;
}

static void release(struct binary *binary)
{
	unwind_table_free(binary->table);
	symtab_free(binary->symbols);
}

static void build_libraries(void)
{
	write_text("odd.s", odd_code);
	shell("gcc -shared -nostdlib odd.s -o odd");
	/* Their names are more than the cache has room for. */
	shell("for n in $(seq 1500); do printf 'void f%%01000d(void) {}\\n' $n; done >long.c &&"
	      "gcc -shared -nostdlib long.c -o long");
}

static void agrees_with_a_search_across_live_tables(UNUSED void **state)
{
	static struct function_names names;
	static struct live_table live;
	build_libraries();
	struct binary odd = load("odd", 1), large = load("long", 2);
	struct binary twin = load("./odd", 1 + N_CACHED_FILES);
	struct binary *binaries[] = { &odd, &large, &twin };
	srandom(1);
	size_t n_unnamed = 0;
	for (int i = 0; i < 30000; i++) {
		if (i % 1000 == 0)
			live_replace(&live, profile_new());
		const struct function_query query = {
			.binary = binaries[random() % ARRAY_SIZE(binaries)]
		};
		const struct cfi_image *code = &query.binary->table->cfi;
		struct profile_frame cached = { .address = code->start +
							   random() % (code->end - code->start) };
		struct profile_frame fresh = cached;
		assert_int_equal(function_names_get(&names, &live, query, &cached), 0);
		assert_int_equal(function_name_afresh(live.profile, query, &fresh), 0);
		assert_memory_equal(&cached, &fresh, sizeof(fresh));
		n_unnamed += fresh.flags == FRAME_UNNAMED;
	}
	assert_in_range(n_unnamed, 5000, 15000);
	live_replace(&live, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		release(binaries[i]);
}

static void verifying_finds_a_wrong_name_and_a_wrong_stack(UNUSED void **state)
{
	static struct live_table live;
	static struct user_names names = { .live = &live };
	static struct frame_array frames;
	write_text("odd.s", odd_code);
	shell("gcc -shared -nostdlib odd.s -o odd");
	struct binary binary = load("odd", 0);
	names.unwinder = unwinder_new(&(uint64_t){ 0 });
	live_replace(&live, profile_new());
	struct file file = { .binary = &binary };
	struct unwound_frame inner = { address_of("odd", "inner"), .owner = &file,
				       .has_table = true };
	struct unwound_frame last = { address_of("odd", "last"), .owner = &file,
				      .has_table = true };
	const uint32_t ids[] = { user_names_frame(&names, &inner, &frames),
				 user_names_frame(&names, &last, &frames) };

	inner.note = last.note = live_memo(&live, STEP_NONE, ids[0]);
	assert_true(user_names_verify(&names, &inner));
	assert_false(user_names_verify(&names, &last));

	int stack = live_add_stack(&live, 1, ids, 2);
	assert_true(live_stack_is(&live, stack, ids, 2));
	assert_false(live_stack_is(&live, stack, ids, 1));
	assert_false(live_stack_is(&live, stack, (uint32_t[]){ ids[1], ids[0] }, 2));
	assert_false(live_stack_is(&live, live_add_stack(&live, 1, ids, 1), ids, 2));
	live_replace(&live, NULL);
	unwinder_free(names.unwinder);
	release(&binary);
}

static void binaries_that_no_walk_has_met_keep_their_own_names(UNUSED void **state)
{
	static struct live_table live;
	static struct user_names names = { .live = &live };
	names.unwinder = unwinder_new(&(uint64_t){ 0 });
	live_replace(&live, profile_new());
	static const char *const paths[] = { "one", "two" };
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		shell("echo 'void %s(void) {}' | gcc -shared -nostdlib -x c - -o %s", paths[i],
		      paths[i]);
		struct binary binary = load(paths[i], 0);
		struct file file = { .binary = &binary };
		struct unwound_frame frame = { address_of(paths[i], paths[i]), .owner = &file,
					       .has_table = true };
		int id = user_names_add_frame(&names, &frame, NULL);
		const struct profile *profile = live.profile;
		const struct profile_frame *named = &profile->frames.items[id];
		assert_string_equal(profile_string(profile, named->name), paths[i]);
		assert_string_equal(profile_string(profile, profile->files.items[named->file].path),
				    paths[i]);
		release(&binary);
	}
	live_replace(&live, NULL);
	unwinder_free(names.unwinder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_search_across_live_tables),
		cmocka_unit_test(binaries_that_no_walk_has_met_keep_their_own_names),
		cmocka_unit_test(verifying_finds_a_wrong_name_and_a_wrong_stack),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
