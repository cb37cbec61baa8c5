/* What real binaries are recognised as, and what BPF is told of a process that runs them. */
#include "../object/workshop.h"
#include "abi/python_layout.h"
#include "object/symbol_address.h"
#include "runtime/runtime.h"

#define BIAS 0x7f0000000000ULL
#define PYTHON "/usr/bin/python3.11"

/* The runtime is RUNTIME_NONE if there is nothing to tell. */
static struct runtime_config attach(const struct runtime *runtime, const char *path)
{
	CLEANUP(close_object) struct object_file *file = open_object(path);
	struct runtime_binary binary = { .runtime = runtime };
	assert_true(runtime->recognise(file, &binary));
	struct runtime_config config = { 0 };
	return runtime->attach(&binary, BIAS, &config) ? config : (struct runtime_config){ 0 };
}

static void expect_g_offset(const char *path, uint64_t offset)
{
	struct runtime_config config = attach(&go_runtime, path);
	assert_int_equal(config.runtime, offset ? RUNTIME_GO : RUNTIME_NONE);
	assert_int_equal(config.words[GO_G_OFFSET], offset);
}

static void go_alone_keeps_g_in_the_usual_place(UNUSED void **state)
{
	write_text("a.go", "package main\nfunc main() {}\n");
	shell("go build -ldflags='-s -w' a.go && llvm-objcopy --strip-sections a bare");
	expect_g_offset("a", 8);
	expect_g_offset("bare", 8);
	shell("go build -buildmode=pie -ldflags='-s -w' a.go");
	expect_g_offset("a", 8);
	shell("CGO_ENABLED=0 GOARCH=386 go build a.go");
	expect_g_offset("a", 0);
}

/* By the symbol, which the stripped copy lacks. Thread-local variables end at the thread pointer.
 */
static uint64_t linked_g_offset(const char *path)
{
	CLEANUP(close_object) struct object_file *file = open_object(path);
	GElf_Phdr segment = { 0 };
	for (int i = 0; segment.p_type != PT_TLS; i++)
		assert_non_null(gelf_getphdr(file->elf, i, &segment));
	return roundup(segment.p_memsz, segment.p_align) - address_of(path, "runtime.tlsg");
}

static void the_c_linker_may_put_g_anywhere(UNUSED void **state)
{
	write_text("c.go", "package main\n// __thread char bytes[70000];\nimport \"C\"\n"
			   "func main() {}\n");
	const char *const flags[] = { "", "-buildmode=pie", "-ldflags=-extldflags=-static" };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		shell("go build %s c.go && strip c -o stripped", flags[i]);
		assert_true(linked_g_offset("c") > 70000);
		expect_g_offset("stripped", linked_g_offset("c"));
	}
	shell("go build -buildmode=c-shared -o c.so c.go");
	expect_g_offset("c.so", 0);
}

static void c_is_not_go(UNUSED void **state)
{
	CLEANUP(close_object) struct object_file *file = open_object(PYTHON);
	assert_false(go_runtime.recognise(file, &(struct runtime_binary){ 0 }));
}

static void python_gives_its_layout_or_where_it_is_unreadable(UNUSED void **state)
{
	struct runtime_config config = attach(&cpython_runtime, PYTHON);
	assert_int_equal(config.runtime, RUNTIME_CPYTHON);
	CLEANUP(close_object) struct object_file *python = open_object(PYTHON);
	struct python_config told;
	memcpy(&told, config.words, sizeof(told));
	assert_int_equal(told.layout.minor_version, 11);
	assert_memory_equal(&told.layout, &python_layouts[config.layout], sizeof(told.layout));
	assert_int_equal(told.runtime, BIAS + object_exported_address(python, "_PyRuntime"));
	assert_int_equal(told.unreadable_size, 0);

	const char *const lost[] = { "Py_Version", "_PyEval_EvalFrameDefault" };
	for (size_t i = 0; i < ARRAY_SIZE(lost); i++) {
		shell("perl -0777 -pe 's/%s\\0/\\U$&/g' " PYTHON " >python3", lost[i]);
		config = attach(&cpython_runtime, "python3");
		CLEANUP(close_object) struct object_file *file = open_object("python3");
		memcpy(&told, config.words, sizeof(told));
		assert_int_equal(told.layout.code_size, 0);
		uint64_t start = told.unreadable_start;
		assert_in_range(BIAS + file->header.e_entry, start,
				start + told.unreadable_size - 1);
		assert_true(told.unreadable_size < 2 * file->size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(go_alone_keeps_g_in_the_usual_place),
		cmocka_unit_test(the_c_linker_may_put_g_anywhere),
		cmocka_unit_test(c_is_not_go),
		cmocka_unit_test(python_gives_its_layout_or_where_it_is_unreadable),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
