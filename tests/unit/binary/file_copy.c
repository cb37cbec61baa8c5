/* A copy of a file's tables gives the names and rules that the file gives. */
#include "binary/load.h"

#include <sys/stat.h>

#include "../object/workshop.h"

static void load(int fd, struct loaded_file *ret, char build_id[BUILD_ID_TEXT_SIZE])
{
	CLEANUP(object_file_close) struct object_file *object = NULL;
	*ret = (struct loaded_file){ .code_fd = -1 };
	assert_int_equal(object_file_open(fd, "subject", &object), 0);
	assert_int_equal(unwind_table_load(object, &ret->table), 0);
	assert_int_equal(symtab_load(object, &ret->symbols), 0);
	assert_int_equal(runtimes_load(object, ret->table, &ret->runtimes), 0);
	memcpy(build_id, object->build_id, BUILD_ID_TEXT_SIZE);
}

static bool expect_same_at(const struct loaded_file files[2], uint64_t address)
{
	uint64_t starts[2] = { 0 };
	struct symbol symbols[2];
	bool is_named[2];
	for (size_t i = 0; i < 2; i++) {
		unwind_table_function(files[i].table, address, &starts[i]);
		is_named[i] = symtab_find(files[i].symbols, address, &symbols[i]);
	}
	assert_int_equal(starts[0], starts[1]);
	assert_int_equal(is_named[0], is_named[1]);
	if (is_named[0])
		assert_string_equal(symbols[0].name, symbols[1].name);
	return is_named[0];
}

/* Returns the memory that the copy takes. */
static uint64_t expect_same(const char *path)
{
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(close) int copy_fd = file_copy_tables(fd, GIB);
	struct loaded_file files[2];
	char build_ids[2][BUILD_ID_TEXT_SIZE];
	load(fd, &files[0], build_ids[0]);
	load(copy_fd, &files[1], build_ids[1]);
	assert_string_equal(build_ids[0], build_ids[1]);
	assert_int_equal(files[0].runtimes.items[0].gap, files[1].runtimes.items[0].gap);
	assert_int_equal(files[0].runtimes.items[0].layout, files[1].runtimes.items[0].layout);
	const struct cfi_image *cfi = &files[0].table->cfi;
	assert_int_equal(cfi->size, files[1].table->cfi.size);

	size_t n_named = 0;
	for (uint64_t address = cfi->start; address < cfi->end;
	     address += 1 + (cfi->end - cfi->start) / 20000)
		n_named += expect_same_at(files, address);
	assert_true(n_named > 0);
	loaded_file_release(&files[0]);
	loaded_file_release(&files[1]);
	struct stat status;
	assert_int_equal(fstat(copy_fd, &status), 0);
	return status.st_blocks * 512;
}

static void of_the_systems_own_files(UNUSED void **state)
{
	expect_same("/usr/lib/x86_64-linux-gnu/libc.so.6");
	expect_same("/usr/bin/python3");
	expect_same("/proc/self/exe");
}

static void of_a_large_library_with_little_of_its_code_and_data(UNUSED void **state)
{
	write_text("large.c", "const char data[8 << 20] = { 1 };\n"
			      "void work(void) { __asm__(\".fill 4 << 20, 1, 0x90\"); }\n");
	const char *flags[] = { "", "-m32", "-fuse-ld=lld", "-Wl,-z,noseparate-code",
				"-g -fno-asynchronous-unwind-tables" };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		shell("gcc -shared -fPIC %s -o large.so large.c", flags[i]);
		assert_true(expect_same("large.so") < MIB);
	}
	shell("llvm-objcopy --strip-sections large.so");
	expect_same("large.so");
}

static void of_a_stripped_go_program_with_large_tables(UNUSED void **state)
{
	shell("strip -o go \"$(go env GOROOT)/bin/go\"");
	expect_same("go");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(of_the_systems_own_files),
		cmocka_unit_test(of_a_large_library_with_little_of_its_code_and_data),
		cmocka_unit_test(of_a_stripped_go_program_with_large_tables),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
