#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "base/options/options.h"

#include <cmocka.h>

struct chosen {
	bool is_loud;
	size_t rows, runs;
	char path[PATH_MAX];
};

#define AT(member) offsetof(struct chosen, member)

static const struct flag flags[] = {
	{ 'l', "loud", NULL, "say more", flag_true, AT(is_loud) },
	{ 'n', "max-rows", "N", "how many rows", flag_limit, AT(rows) },
	{ 0, "max-runs", "N", "how many runs", flag_limit, AT(runs) },
	{ 0, "a-rather-long-name", "FILE", "where", flag_path, AT(path) },
	{ 0 },
};

static const struct program open_program = { .name = "tool",
					     .version = "1.2",
					     .manual = "tool(1)",
					     .keys_manual = "tool.conf(5)",
					     .file_hint = "try -i",
					     .help.about = "Does it." };
static const struct program quiet_program = { .name = "tool",
					      .keys_manual = "tool.conf(5)",
					      .hides_values = true };

/* Gives what was written or the fault, which the caller frees. @line is split at its spaces. */
static char *run(const struct program *program, const char *line, int wanted, struct chosen *chosen)
{
	CLEANUP(free) char *words = strdup(line);
	char *argv[16] = { "tool" }, *said;
	int argc = 1;
	for (char *rest = words; rest;)
		argv[argc++] = strsep(&rest, " ");
	const struct flag_group groups[] = { { "Options", flags, chosen }, { 0 } };
	struct options_fault fault = { "" };
	size_t size;
	FILE *out = open_memstream(&said, &size);
	assert_int_equal(options_parse(program, groups, argc, argv, out, &fault), wanted);
	fputs(fault.text, out);
	fclose(out);
	return said;
}

static void expect_said(const struct program *program, const char *line, int wanted,
			const char *text)
{
	CLEANUP(free) char *said = run(program, line, wanted, &(struct chosen){ 0 });
	assert_string_equal(said, text);
}

static size_t read_text(const struct program *program, const char *text, struct chosen *chosen,
			struct options_fault *faults)
{
	CLEANUP(fclose) FILE *file = fmemopen((char *)text, strlen(text), "r");
	return options_read_file(program, flags, chosen, file, "f", faults);
}

static void one_table_serves_the_command_line_and_the_file(UNUSED void **state)
{
	struct chosen chosen = { 0 };
	free(run(&open_program, "-ln7 --max-ru=all --a-rather-long-name /a", 0, &chosen));
	assert_true(chosen.is_loud && chosen.rows == 7 && chosen.runs == SIZE_MAX);
	assert_string_equal(chosen.path, "/a");

	struct options_fault faults[MAX_FILE_FAULTS];
	assert_int_equal(read_text(&open_program, "[Tool]\nLoud = Off\nmax_rows = '8' # why",
				   &chosen, faults),
			 0);
	assert_true(!chosen.is_loud && chosen.rows == 8 && chosen.runs == SIZE_MAX);
}

static void help_and_version_go_to_the_given_stream(UNUSED void **state)
{
	expect_said(&open_program, "--version", OPTIONS_ANSWERED, "tool 1.2\n");
	expect_said(&open_program, "-h --nonsense", OPTIONS_ANSWERED,
		    "Usage: tool [OPTION]...\n\nDoes it.\n\nOptions:\n"
		    "  -l, --loud                     say more\n"
		    "  -n, --max-rows N               how many rows\n"
		    "      --max-runs N               how many runs\n"
		    "      --a-rather-long-name FILE  where\n"
		    "  -h, --help                     this text\n"
		    "      --version                  the version\n"
		    "\nSee tool(1).\n");
}

static void a_wrong_command_line_is_refused_with_its_cause(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "--soft=1", "--soft is not an option; see 'tool --help'" },
		{ "--loud -xl", "-x is not an option; see 'tool --help'" },
		{ "--max=1", "--max is short for more than one option; see 'tool --help'" },
		{ "--loud=yes", "--loud takes no value" },
		{ "-n", "-n needs a value" },
		{ "-n few", "--max-rows 'few': expected a whole number, or 'all'" },
		{ "--a-rather=", "--a-rather-long-name '': the value is empty" },
		{ "stray -l", "unexpected argument 'stray'; a value with spaces needs quotes" },
		{ "/", "unexpected argument '/'; try -i" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_said(&open_program, cases[i][0], -EINVAL, cases[i][1]);
}

static void faults_in_a_file_are_named_up_to_a_limit(UNUSED void **state)
{
	struct chosen chosen = { 0 };
	struct options_fault faults[MAX_FILE_FAULTS];
	assert_int_equal(
		read_text(&open_program, "loud\r\n\r\nsoft = 1\r\nloud = very", &chosen, faults),
		3);
	assert_string_equal(faults[0].text, "f:1: expected 'key = value', but found 'loud'");
	assert_string_equal(faults[1].text, "f:3: unknown key 'soft'; see tool.conf(5)");
	assert_string_equal(faults[2].text, "f:4: loud is 'very': expected yes or no");

	char many[4 * MAX_FILE_FAULTS + 1] = "";
	for (size_t i = 0; i + 1 < sizeof(many); i++)
		many[i] = "x\n"[i % 2];
	assert_int_equal(read_text(&open_program, many, &chosen, faults), MAX_FILE_FAULTS);
}

static void a_program_with_secrets_quotes_none(UNUSED void **state)
{
	static const char *const lines[] = { "sesame",
					     "-n sesame",
					     "-psesame",
					     "--password=sesame",
					     "--password sesame",
					     "--loud=sesame",
					     "--max=sesame" };
	struct chosen chosen = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		CLEANUP(free) char *said = run(&quiet_program, lines[i], -EINVAL, &chosen);
		assert_null(strstr(said, "sesame"));
	}
	struct options_fault faults[MAX_FILE_FAULTS];
	assert_int_equal(
		read_text(&quiet_program, "sesame\nsesame==\nloud = sesame", &chosen, faults), 3);
	for (size_t i = 0; i < 3; i++)
		assert_null(strstr(faults[i].text, "sesame"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_table_serves_the_command_line_and_the_file),
		cmocka_unit_test(help_and_version_go_to_the_given_stream),
		cmocka_unit_test(a_wrong_command_line_is_refused_with_its_cause),
		cmocka_unit_test(faults_in_a_file_are_named_up_to_a_limit),
		cmocka_unit_test(a_program_with_secrets_quotes_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
