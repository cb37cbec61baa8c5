/* CPython's older tables of lines, and its description of itself, from the real ones. */
#include "../object/workshop.h"
#include "abi/runtime_record.h"
#include "runtime/cpython/debug_offsets.h"
#include "runtime/cpython/lines.h"

/* For each function of a large module: its first line, its table, and each instruction's line. */
static const char dump_lines[] =
	"import argparse, dis, struct, sys\n"
	"todo = [compile(open(argparse.__file__).read(), \"\", \"exec\")]\n"
	"for code in todo:\n"
	"    todo += [c for c in code.co_consts if hasattr(c, \"co_code\")]\n"
	"    starts, lines = dict(dis.findlinestarts(code)), [0]\n"
	"    for offset in range(0, len(code.co_code), 2):\n"
	"        lines.append(starts.get(offset, lines[-1]))\n"
	"    table = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab\n"
	"    sys.stdout.buffer.write(struct.pack(f\"=3I{len(table)}s{len(lines) - 1}I\",\n"
	"        code.co_firstlineno, len(table), len(lines) - 1, table, *lines[1:]))";

static FILE *run_python(const char *version, const char *script)
{
	char command[2048];
	snprintf(command, sizeof(command), ".deps/python%s/bin/python3 -c '%s'", version, script);
	return popen(command, "r");
}

static void expect_lines(const char *version, enum python_lines_form form, uint32_t step)
{
	FILE *python = run_python(version, dump_lines);
	size_t n_checked = 0;
	for (uint32_t head[3]; fread(head, sizeof(head), 1, python);) {
		CLEANUP(free) char *table = malloc(head[1] + 1);
		assert_int_equal(fread(table, 1, head[1], python), head[1]);
		for (uint32_t i = 0, line; i < head[2]; i++, n_checked++) {
			assert_true(fread(&line, sizeof(line), 1, python));
			uint32_t position = form << PYTHON_LINES_FORM_SHIFT | i * step;
			assert_int_equal(
				cpython_find_line(reader_over(table, head[1]), head[0], position),
				line ?: head[0]);
		}
	}
	assert_int_equal(pclose(python), 0);
	assert_true(n_checked > 5000);
}

static void lines_are_those_that_3_9_gives(UNUSED void **state)
{
	expect_lines("3.9", PYTHON_LINE_STARTS, 2);
}

static void lines_are_those_that_3_10_gives(UNUSED void **state)
{
	expect_lines("3.10", PYTHON_LINE_RANGES, 1);
}

static void read_description(uint64_t words[N_DEBUG_OFFSETS_WORDS])
{
	FILE *python = run_python("3.15", "import ctypes as c, sys\n"
					  "sys.stdout.buffer.write((c.c_char * 2048).in_dll("
					  "c.pythonapi, \"_PyRuntime\"))");
	assert_int_equal(fread(words, sizeof(*words), N_DEBUG_OFFSETS_WORDS, python),
			 N_DEBUG_OFFSETS_WORDS);
	assert_int_equal(pclose(python), 0);
}

/* Wherever a release adds a field, the layout is read as before or not at all. */
static void an_added_field_misleads_nowhere(UNUSED void **state)
{
	enum {
		FIRST_MOVABLE = 10,
		N_USED = 120
	};
	uint64_t words[N_DEBUG_OFFSETS_WORDS], changed[N_DEBUG_OFFSETS_WORDS];
	read_description(words);
	struct python_layout wanted = { .minor_version = 15 };
	assert_true(debug_offsets_apply(words, &wanted));
	size_t n_read = 0;
	for (size_t at = FIRST_MOVABLE; at < N_USED; at++) {
		memcpy(changed, words, sizeof(words));
		memcpy(changed + at + 1, words + at, sizeof(words) - (at + 1) * sizeof(*words));
		changed[at] = 304;
		struct python_layout read = { .minor_version = 15 };
		if (debug_offsets_apply(changed, &read)) {
			assert_memory_equal(&read, &wanted, sizeof(read));
			n_read++;
		}
	}
	assert_true(n_read > 75);
}

static void what_is_cut_or_foreign_is_refused(UNUSED void **state)
{
	uint64_t words[N_DEBUG_OFFSETS_WORDS];
	read_description(words);
	bool is_free_threaded = true;
	assert_true(debug_offsets_kind(words, &is_free_threaded));
	assert_false(is_free_threaded);
	memset(words + 70, 0, sizeof(words) - 70 * sizeof(*words));
	assert_false(debug_offsets_apply(words, &(struct python_layout){ .minor_version = 15 }));
	words[0]++;
	assert_false(debug_offsets_kind(words, &is_free_threaded));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_those_that_3_9_gives),
		cmocka_unit_test(lines_are_those_that_3_10_gives),
		cmocka_unit_test(an_added_field_misleads_nowhere),
		cmocka_unit_test(what_is_cut_or_foreign_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
