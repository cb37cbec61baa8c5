/* Ruby's internals in arm64's code, whichever machine this is. */
#include "../object/workshop.h"
#include "runtime/ruby/code_arm64.c" // NOLINT(bugprone-suspicious-include)

static const char source[] =
	"#define APART __attribute__((noinline, aligned(1024)))\n"
	"__thread long before[3] = { 1 };\n"
	"SCOPE __thread long **ruby_current_ec;\n"
	"void set(long **context) { ruby_current_ec = context; }\n"
	"FETCH static long **fetch(void) { return ruby_current_ec; }\n"
	"long rb_current_receiver(void) { return fetch()[2][3]; }\n"
	"static volatile struct { unsigned count; long table, *ids; } symbols;\n"
	"APART static long search(unsigned n) { return n > symbols.count ? 0 : symbols.ids[n]; }\n"
	"APART static long core(void ***code)\n"
	"{\n"
	"	static void *volatile labels[] = { &&on, &&end };\n"
	"	if (!code) return (long)labels;\n"
	"on:	goto ***code++;\n"
	"end:	return 1;\n"
	"}\n"
	"APART static long run(void ***code) { return rb_current_receiver() + core(code); }\n"
	"struct vm { long other[9]; struct { long words[5]; } *shapes; } *vm;\n"
	"void *rb_shape_get_shape_by_id(unsigned id) { return &vm->shapes[id]; }\n"
	"long rb_id2str(long id) { return search(id >> 4); }\n"
	"long rb_iseq_eval_main(void ***code) { return run(code); }\n";

static struct ruby_internals build(const char *flags)
{
	write_text("ruby.c", source);
	shell("clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -O2 -rdynamic -Wl,-e,set %s "
	      "-o ruby ruby.c",
	      flags);
	CLEANUP(close) int fd = open("ruby", O_RDONLY | O_CLOEXEC);
	CLEANUP(object_file_close) struct object_file *file = NULL;
	assert_int_equal(object_file_open(fd, "ruby", &file), 0);
	struct image image;
	image_init(&image, file);
	return ruby_find_internals(&image);
}

static void expect_slot(struct ruby_internals found, uint64_t entry, const char *type)
{
	assert_true(found.has_context);
	assert_int_equal(found.context, 0);
	shell("readelf -rW ruby | grep -q '^0*%lx .*R_AARCH64_%s'", entry, type);
}

static void in_a_program_the_context_is_above_the_thread_pointer(UNUSED void **state)
{
	struct ruby_internals found = build("-DSCOPE= -DFETCH= -fPIE -pie");
	assert_true(found.has_context);
	assert_int_equal(found.tls_slot, 0);
	/* The variables begin after two words of the loader's. */
	assert_int_equal(found.context, 16 + address_of("ruby", "ruby_current_ec"));
}

static void in_a_library_the_loader_writes_its_offset(UNUSED void **state)
{
	struct ruby_internals found = build("-DSCOPE= -DFETCH= -fPIC -shared");
	expect_slot(found, found.tls_slot - 8, "TLSDESC .*ruby_current_ec");
	found = build("-DSCOPE=static -DFETCH=APART -fPIC -shared -mbranch-protection=standard");
	expect_slot(found, found.tls_slot - 8, "TLSDESC");
	found = build("-DSCOPE= -DFETCH= -fPIC -shared -ftls-model=initial-exec");
	expect_slot(found, found.tls_slot, "TLS_TPREL64 .*ruby_current_ec");
}

static void exported_functions_lead_to_the_rest(UNUSED void **state)
{
	struct ruby_internals found = build("-DSCOPE= -DFETCH= -fPIC -shared");
	assert_int_equal(found.run, address_of("ruby", "run"));
	assert_int_equal(found.core, address_of("ruby", "core"));
	assert_int_equal(found.symbols, address_of("ruby", "symbols") + SYMBOLS_ARRAY);
	assert_int_equal(found.shapes, 72);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_a_program_the_context_is_above_the_thread_pointer),
		cmocka_unit_test(in_a_library_the_loader_writes_its_offset),
		cmocka_unit_test(exported_functions_lead_to_the_rest),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
