/* Compilers and linkers have several ways to reach a thread-local variable. */
#include "../object/workshop.h"
#include "runtime/ruby/internals.h"

/* It prints the variable's distance from the thread pointer. */
static const char source[] =
	"#include <stdio.h>\n"
	"#include <stdlib.h>\n"
	"__thread long before[3] = { 1 };\n"
	"SCOPE __thread long **ruby_current_ec;\n"
	"void set(long **context) { ruby_current_ec = context; }\n"
	"long rb_current_receiver(void)\n"
	"{\n"
	"	long **context = ruby_current_ec;\n"
	"	if (!context || !context[2])\n"
	"		abort();\n"
	"	return context[2][3];\n"
	"}\n"
	"int main(void)\n"
	"{\n"
	"	printf(\"%ld\", (char *)&ruby_current_ec - (char *)__builtin_thread_pointer());\n"
	"}\n";

static struct ruby_internals build(const char *command)
{
	write_text("ruby.c", source);
	shell("%s -O2 -fstack-protector-all -rdynamic -o ruby ruby.c && strip -o stripped ruby",
	      command);
	CLEANUP(close) int fd = open("stripped", O_RDONLY | O_CLOEXEC);
	CLEANUP(object_file_close) struct object_file *file = NULL;
	assert_int_equal(object_file_open(fd, "stripped", &file), 0);
	struct image image;
	image_init(&image, file);
	return ruby_find_internals(&image);
}

static void in_a_program_it_is_an_offset_from_the_thread_pointer(UNUSED void **state)
{
	static const char *const commands[] = { "gcc -DSCOPE= -no-pie", "gcc -DSCOPE=static -fPIC",
						"clang -DSCOPE= -fPIE -pie" };
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct ruby_internals found = build(commands[i]);
		assert_true(found.has_context);
		assert_int_equal(found.tls_index | found.tls_slot, 0);
		shell("test $(./ruby) = %d", found.context);
	}
}

static void expect_entry(struct ruby_internals found, uint64_t address, const char *type)
{
	assert_true(found.has_context);
	assert_false(found.tls_index && found.tls_slot);
	shell("readelf -rW ruby | grep -q '^0*%lx .*R_X86_64_%s'", address, type);
}

static void in_a_library_it_is_an_offset_from_the_loaders_index(UNUSED void **state)
{
	struct ruby_internals found = build("gcc -DSCOPE= -fPIC -shared");
	expect_entry(found, found.tls_index, "DTPMOD64 .*ruby_current_ec");
	assert_int_equal(found.context, 0);

	found = build("clang -DSCOPE=static -fPIC -shared");
	expect_entry(found, found.tls_index, "DTPMOD64");
	assert_int_equal(found.context, address_of("ruby", "ruby_current_ec"));
}

static void the_loader_may_write_the_offset_in_a_slot(UNUSED void **state)
{
	struct ruby_internals found = build("gcc -DSCOPE= -fPIC -shared -ftls-model=initial-exec");
	expect_entry(found, found.tls_slot, "TPOFF64 .*ruby_current_ec");
	assert_int_equal(found.context, 0);

	found = build("gcc -DSCOPE= -fPIC -shared -mtls-dialect=gnu2");
	expect_entry(found, found.tls_slot - 8, "TLSDESC .*ruby_current_ec");
	assert_int_equal(found.context, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_a_program_it_is_an_offset_from_the_thread_pointer),
		cmocka_unit_test(in_a_library_it_is_an_offset_from_the_loaders_index),
		cmocka_unit_test(the_loader_may_write_the_offset_in_a_slot),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
