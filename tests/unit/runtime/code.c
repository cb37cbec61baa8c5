#include "../object/workshop.h"
#include "runtime/code_table.h"
#include "runtime/runtime.h"

static __u64 known[N_KNOWN_CODES];

static void define(struct code_table *table, uint32_t pid, uint64_t id, const void *name,
		   struct runtime_text text, uint32_t lines_size)
{
	struct {
		struct code_definition head;
		char body[256];
	} definition = { .head = { .id = id, .name = text, .lines_size = lines_size } };
	memcpy(definition.body, name, text.size);
	known[id % N_KNOWN_CODES] = id;
	code_table_learn(table, pid,
			 reader_over(&definition,
				     sizeof(definition.head) + roundup(text.size + lines_size, 8)));
}

static void names_of_every_width_become_utf8(UNUSED void **state)
{
	struct code_table table = { known, .max_bytes = MIB };
	define(&table, 7, 1, "caf\xe9", (struct runtime_text){ 4, 1 }, 0);
	define(&table, 7, 2, u"计\xdcff", (struct runtime_text){ 4, 2 }, 0);
	define(&table, 7, 3, U"𠀀a", (struct runtime_text){ 8, 4 }, 0);
	define(&table, 7, 4, "abc", (struct runtime_text){ 3, 3 }, 0);
	define(&table, 7, 5, "café\0", (struct runtime_text){ 6, 0 }, 0);
	assert_string_equal(code_table_find(&table, 7, 5)->name, "café\ufffd");
	assert_string_equal(code_table_find(&table, 7, 1)->name, "café");
	assert_string_equal(code_table_find(&table, 7, 2)->name, "计\xff");
	assert_string_equal(code_table_find(&table, 7, 3)->name, "𠀀a");
	assert_null(code_table_find(&table, 7, 4));
	assert_null(code_table_find(&table, 8, 1));
	code_table_release(&table);
}

static void a_constant_comes_from_the_binary_or_not_at_all(UNUSED void **state)
{
	struct code_table table = { known, .max_bytes = MIB };
	union constant_text text = { .offset = 2, .size = 4 };
	define(&table, 7, 1, &text, (struct runtime_text){ sizeof(text), TEXT_CONSTANT }, 0);
	struct code code = *code_table_find(&table, 7, 1);
	char texts[N_CODE_TEXTS][MAX_CONSTANT_SIZE];
	assert_true(code_add_constants(&code, reader_over("a each_slice", 12), texts));
	assert_string_equal(code.name, "each");
	assert_false(code_add_constants(&code, reader_over("a eac", 5), texts));
	assert_false(code_add_constants(&code, reader_over("a e\0\0\0", 6), texts));
	code_table_release(&table);
}

static void keeps_what_is_used_and_asks_again_for_the_rest(UNUSED void **state)
{
	struct code_table table = { known, .max_bytes = 4 * KIB };
	for (uint64_t id = 1; id < 1000; id++) {
		define(&table, 7, id, "f", (struct runtime_text){ 1, 1 }, 100);
		assert_non_null(code_table_find(&table, 7, 1));
		assert_true(table.bytes <= table.max_bytes);
	}
	assert_int_equal(known[1], 1);
	assert_int_equal(known[2], 0);
	assert_int_equal(known[999], 999);
	code_table_release(&table);
}

static void lines_that_come_later_are_taken(UNUSED void **state)
{
	struct code_table table = { known, .max_bytes = MIB };
	define(&table, 7, 1, "f", (struct runtime_text){ 1, 1 }, 0);
	define(&table, 7, 1, "f", (struct runtime_text){ 1, 1 }, 9);
	define(&table, 7, 1, "f", (struct runtime_text){ 1, 1 }, 0);
	assert_int_equal(code_table_find(&table, 7, 1)->lines.size, 9);
	code_table_release(&table);
}

/* For each function of a large module: its first line, its table, and each instruction's line. */
static const char dump_lines[] =
	"/usr/bin/python3 -c '\n"
	"import argparse, struct, sys\n"
	"todo = [compile(open(argparse.__file__).read(), \"\", \"exec\")]\n"
	"for code in todo:\n"
	"    todo += [c for c in code.co_consts if hasattr(c, \"co_code\")]\n"
	"    lines = [place[0] or 0 for place in code.co_positions()]\n"
	"    table = code.co_linetable\n"
	"    sys.stdout.buffer.write(struct.pack(f\"=3I{len(table)}s{len(lines)}I\",\n"
	"        code.co_firstlineno, len(table), len(lines), table, *lines))'";

static void lines_are_those_that_python_gives(UNUSED void **state)
{
	FILE *python = popen(dump_lines, "r");
	size_t n_checked = 0;
	for (uint32_t head[3]; fread(head, sizeof(head), 1, python);) {
		CLEANUP(free) char *table = malloc(head[1]);
		assert_int_equal(fread(table, 1, head[1], python), head[1]);
		struct reader lines = reader_over(table, head[1]);
		for (uint32_t position = 0, line; position < head[2]; position++) {
			assert_true(fread(&line, sizeof(line), 1, python));
			if (line)
				assert_int_equal(cpython_runtime.interpreter->find_line(
							 lines, head[0], position),
						 line);
			n_checked += line > 0;
		}
		assert_int_equal(cpython_runtime.interpreter->find_line(lines, head[0], head[2]),
				 0);
	}
	assert_int_equal(pclose(python), 0);
	assert_true(n_checked > 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_of_every_width_become_utf8),
		cmocka_unit_test(keeps_what_is_used_and_asks_again_for_the_rest),
		cmocka_unit_test(a_constant_comes_from_the_binary_or_not_at_all),
		cmocka_unit_test(lines_that_come_later_are_taken),
		cmocka_unit_test(lines_are_those_that_python_gives),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
