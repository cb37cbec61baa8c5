#include "object/go_table.h"

#include "workshop.h"

static const char program[] =
	"package main\n"
	"//go:noinline\n"
	"func wide(i int) byte { var a [1000]byte; a[i] = 1; return a[i/2] }\n"
	"func main() { println(wide(3)) }\n";

static struct go_function function_named(const struct go_table *table, const char *name)
{
	struct go_function function = { 0 };
	for (size_t i = 0; go_table_get(table, i, &function); i++)
		if (strcmp(function.name, name) == 0)
			return function;
	fail_msg("%s is not in the table", name);
	return function;
}

static void check(const char *flags, const char *strip)
{
	write_text("a.go", program);
	shell("go build %s -o a a.go && %s a stripped", flags, strip);
	CLEANUP(close_object) struct object_file *file = open_object("stripped");
	CLEANUP(go_table_free) struct go_table *table = NULL;
	assert_int_equal(go_table_load(file, &table), 0);

	struct go_function wide;
	uint64_t start = address_of("a", "main.wide");
	assert_true(go_table_find(table, start + 1, &wide));
	assert_string_equal(wide.name, "main.wide");
	assert_int_equal(wide.start, start);
	assert_int_equal(wide.flags, 0);
	assert_int_equal(go_table_sp_offset(table, &wide, start), 0);
	int deepest = 0;
	for (uint64_t address = start; address < wide.end; address++)
		deepest = MAX(deepest, go_table_sp_offset(table, &wide, address));
	assert_in_range(deepest, 1000, 1100);

	assert_int_equal(function_named(table, "runtime.goexit").flags, 0);
	assert_true(function_named(table, "runtime.systemstack").flags & GO_WRITES_SP);
	assert_false(go_table_find(table, 1, &wide));
	assert_false(go_table_find(table, UINT64_MAX, &wide));
}

static void reads_a_stripped_program(void **state UNUSED)
{
	check("", "objcopy --strip-all");
}

static void reads_a_program_with_no_sections(void **state UNUSED)
{
	check("", "llvm-objcopy --strip-sections");
}

static void reads_position_independent_programs_from_each_linker(void **state UNUSED)
{
	check("-buildmode=pie", "objcopy --strip-all");
	check("-buildmode=pie -ldflags=-linkmode=external", "objcopy --strip-all");
	check("-buildmode=pie '-ldflags=-linkmode=external -extldflags=-fuse-ld=lld'",
	      "llvm-objcopy --strip-all");
}

static void ignores_a_go_program_that_is_only_data(void **state UNUSED)
{
	write_text("a.go", program);
	write_text("carrier.c", "asm(\".section .rodata; .balign 4096; .incbin \\\"a\\\"; .text\");"
				"int main(void) { return 0; }");
	shell("go build -o a a.go && gcc carrier.c -o carrier && llvm-objcopy --strip-sections carrier");
	CLEANUP(close_object) struct object_file *file = open_object("carrier");
	struct go_table *table;
	assert_int_equal(go_table_load(file, &table), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_a_stripped_program),
		cmocka_unit_test(reads_a_program_with_no_sections),
		cmocka_unit_test(reads_position_independent_programs_from_each_linker),
		cmocka_unit_test(ignores_a_go_program_that_is_only_data),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
