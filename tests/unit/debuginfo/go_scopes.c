/*
 * At every fifth byte of a stripped Go program, the map must agree with what the program's own
 * runtime would put in a profile. This tests the release of Go that is first in PATH, from 1.14 on.
 */
#include "../object/workshop.h"
#include "debuginfo/go/inline_tree.h"
#include "debuginfo/go/scopes.h"
#include "object/go_table.h"

/*
 * For each address, prints its distance from main.main and its frames, innermost first. "$" follows
 * the function that holds them, unless the runtime leaves that out as a wrapper. It cannot be asked
 * about a function's last byte, and has no name for the table's first function.
 */
static const char program[] =
	"package main\n"
	"import (\"bufio\"; \"fmt\"; \"os\"; \"reflect\"; \"runtime\"; \"strings\"; _ \"unsafe\")\n"
	"//go:linkname expand runtime/pprof.runtime_expandFinalInlineFrame\n"
	"func expand([]uintptr) []uintptr\n"
	"type cart struct{ total int }\n"
	"var sink int\n"
	"func inner(n int) { sink += n }\n"
	"func (c cart) outer() { inner(c.total) }\n"
	"//go:noinline\n"
	"func work(c *cart) { c.outer(); (*cart).outer(c) }\n"
	"func describe(pc uintptr) (text string) {\n"
	" if _, line := runtime.FuncForPC(pc).FileLine(pc); line <= 0 { return \"$\" }\n"
	" for _, each := range expand([]uintptr{pc + 1}) {\n"
	"  f, _ := runtime.CallersFrames([]uintptr{each}).Next()\n"
	"  text += fmt.Sprintf(\"%s %s:%d;\", strings.Split(f.Function, \"[\")[0], f.File, f.Line)\n"
	"  if f.Func != nil { text += \"$\" }\n"
	" }\n"
	" return\n"
	"}\n"
	"func main() {\n"
	" work(&cart{3})\n"
	" out, own := bufio.NewWriter(os.Stdout), reflect.ValueOf(main).Pointer()\n"
	" pc := own\n"
	" for runtime.FuncForPC(pc-1) != nil { pc-- }\n"
	" for ; runtime.FuncForPC(pc+1) != nil; pc += 5 {\n"
	"  if runtime.FuncForPC(pc).Entry() != runtime.FuncForPC(pc+1).Entry() { continue }\n"
	"  if text := describe(pc); !strings.Contains(\";\"+text, \"; \") {\n"
	"   fmt.Fprintln(out, int(pc-own), text)\n"
	"  }\n"
	" }\n"
	" out.Flush()\n"
	"}\n";

enum {
	TEXT_SIZE = 16 * KIB
};

struct survey {
	char *answers;
	ARRAY(uint64_t) addresses;
	ARRAY(const char *) expected; /* by address, in @answers */
	struct source_map map;
};

static void survey_release_cleanup(struct survey *survey)
{
	free(survey->answers);
	ARRAY_RELEASE(&survey->addresses);
	ARRAY_RELEASE(&survey->expected);
	source_map_release(&survey->map);
}

static uint64_t find_main(const struct object_file *file)
{
	CLEANUP(go_table_free) struct go_table *table = NULL;
	assert_int_equal(go_table_load(file, &table), 0);
	struct go_function function = { .name = "" };
	for (size_t i = 0; strcmp(function.name, "main.main") != 0; i++)
		assert_true(go_table_get(table, i, &function));
	return function.start;
}

/* @build is a command that lacks only its files. */
static void ask_runtime(struct survey *survey, const char *build)
{
	write_text("a.go", program);
	shell("%s -o a a.go && ./a >answers", build);
	CLEANUP(close_object) struct object_file *file = open_object("a");
	uint64_t main_address = find_main(file);
	size_t size;
	survey->answers = (char *)read_bytes("answers", &size);
	for (char *line = strtok(survey->answers, "\n"); line; line = strtok(NULL, "\n")) {
		uint64_t address = main_address + strtoll(line, &line, 10);
		assert_int_equal(ARRAY_PUSH(&survey->addresses, address), 0);
		assert_int_equal(ARRAY_PUSH(&survey->expected, line + 1), 0);
	}
}

static void fill(struct survey *survey)
{
	CLEANUP(close_object) struct object_file *file = open_object("a");
	struct address_list addresses = { survey->addresses.items, survey->addresses.n };
	assert_int_equal(source_map_fill_go(&survey->map, file, addresses), 0);
}

/* Returns the number of frames, and where the outermost begins in @text. */
static int describe(const struct source_map *map, size_t index, char text[TEXT_SIZE],
		    size_t *ret_outermost)
{
	int n = 0;
	size_t length = *ret_outermost = 0;
	for (struct source_place place = map->places.items[index]; place.scope;) {
		const struct source_scope *scope = &map->scopes.items[place.scope];
		const char *name = string_table_get(&map->strings, scope->name);
		if (*name) {
			*ret_outermost = length;
			length += snprintf(text + length, TEXT_SIZE - length, "%.*s %s:%u;",
					   (int)strcspn(name, "["), name,
					   string_table_get(&map->strings, place.position.file),
					   place.position.line);
			assert_true(length < TEXT_SIZE);
			n++;
		}
		place = (struct source_place){ scope->parent, scope->call };
	}
	snprintf(text + length, TEXT_SIZE - length, "$");
	return n;
}

struct tally {
	size_t n_unknown, n_plain, n_inlined, n_nested;
};

/* Fails at any address that has other frames than it should. */
static struct tally compare(const struct survey *survey)
{
	struct tally tally = { 0 };
	for (size_t i = 0; i < survey->addresses.n; i++) {
		char text[TEXT_SIZE];
		size_t outermost;
		const char *expected = survey->expected.items[i];
		int n = describe(&survey->map, i, text, &outermost);
		if (!n) {
			tally.n_unknown += strcmp(expected, "$") != 0;
			continue;
		}
		if (!strstr(expected, ";$") && *expected != '$')
			text[outermost] = '\0';
		assert_string_equal(text, expected);
		tally.n_plain += n == 1;
		tally.n_inlined += n > 1;
		tally.n_nested +=
			n == 3 && strstr(text, "main.inner ") && strstr(text, "main.work ");
	}
	return tally;
}

static void expect_all(struct survey *survey)
{
	fill(survey);
	struct tally tally = compare(survey);
	assert_int_equal(tally.n_unknown, 0);
	assert_true(tally.n_inlined > 5000);
	assert_true(tally.n_nested > 0);
}

static void check(const char *build)
{
	CLEANUP(survey_release) struct survey survey = { 0 };
	ask_runtime(&survey, build);
	expect_all(&survey);
}

static void maps_a_stripped_program(void **state UNUSED)
{
	check("go build -ldflags='-s -w'");
}

static void maps_a_32_bit_program_with_trimmed_paths(void **state UNUSED)
{
	check("GOARCH=386 go build -trimpath -ldflags='-s -w'");
}

static void maps_position_independent_programs_from_each_linker(void **state UNUSED)
{
	check("go build -buildmode=pie -ldflags='-s -w'");
	check("go build -buildmode=pie -ldflags='-s -w -linkmode=external'");
	check("go build -buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld'");
}

static void maps_a_program_with_no_sections(void **state UNUSED)
{
	CLEANUP(survey_release) struct survey survey = { 0 };
	ask_runtime(&survey, "go build");
	shell("llvm-objcopy --strip-sections a");
	expect_all(&survey);
}

/* Moves every function's calls by @distance bytes. False if they are not found by a base. */
static bool move_base(int distance)
{
	CLEANUP(close_object) struct object_file *file = open_object("a");
	CLEANUP(go_lines_release) struct go_lines *table = &(struct go_lines){ 0 };
	CLEANUP(go_inline_tree_release) struct go_inline_tree *tree = &(struct go_inline_tree){ 0 };
	assert_int_equal(go_lines_open(table, file) ?: go_inline_tree_open(tree, table), 0);
	if (!tree->base)
		return false;
	size_t size;
	CLEANUP(free) uint64_t *words = (uint64_t *)read_bytes("a", &size);
	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] += words[i] == tree->base ? distance : 0;
	write_bytes("a", words, size);
	return true;
}

static void gives_only_a_functions_own_lines_if_its_calls_are_not_found(void **state UNUSED)
{
	/* These two are the sizes of a call, so that what is read is another real one. */
	static const int distances[] = { 16, 20, 1 << 30 };
	CLEANUP(survey_release) struct survey survey = { 0 };
	ask_runtime(&survey, "go build -ldflags='-s -w'");
	fill(&survey);
	struct tally whole = compare(&survey);
	shell("cp a whole");
	for (size_t i = 0; i < ARRAY_SIZE(distances); i++) {
		shell("cp whole a");
		if (!move_base(distances[i]))
			break;
		source_map_release(&survey.map);
		fill(&survey);
		struct tally tally = compare(&survey);
		assert_int_equal(tally.n_inlined, 0);
		assert_true(tally.n_unknown >= whole.n_inlined);
		assert_true(tally.n_plain > whole.n_plain * 9 / 10);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(maps_a_stripped_program),
		cmocka_unit_test(maps_a_32_bit_program_with_trimmed_paths),
		cmocka_unit_test(maps_position_independent_programs_from_each_linker),
		cmocka_unit_test(maps_a_program_with_no_sections),
		cmocka_unit_test(gives_only_a_functions_own_lines_if_its_calls_are_not_found),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
