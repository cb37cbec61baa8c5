#include "workshop.h"

#define BUILD_ID "0123456789abcdef"
#define WITH_ID "-Wl,--build-id=0x" BUILD_ID
#define WITHOUT_ID "-Wl,--build-id=none"

static void build(const char *flags)
{
	shell("rm -rf ./* .debug; echo 'int main(void) { return 0; }' >a.c; gcc -g %s a.c -o a",
	      flags);
}

static void split(const char *flags)
{
	build(flags);
	shell("objcopy --only-keep-debug a a.debug && strip a && objcopy --add-gnu-debuglink=a.debug a");
}

static int find_debug(void)
{
	CLEANUP(close_object) struct object_file *file = open_object("a");
	int err = object_file_find_debug(file, open_in_workshop, NULL);
	assert_int_equal(err == 0, object_section(file->debug_elf, ".debug_info", NULL) != NULL);
	return err;
}

static void reads_the_build_id(void **state UNUSED)
{
	static const char *const flags[] = { WITH_ID, WITH_ID " -m32", WITH_ID " -fuse-ld=lld" };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		build(flags[i]);
		shell("llvm-objcopy --strip-sections a bare");
		CLEANUP(close_object) struct object_file *file = open_object("a");
		CLEANUP(close_object) struct object_file *bare = open_object("bare");
		assert_string_equal(file->build_id, BUILD_ID);
		assert_string_equal(file->identity, BUILD_ID);
		assert_string_equal(bare->build_id, BUILD_ID);
	}
}

static void identity_without_a_build_id_follows_the_inode(void **state UNUSED)
{
	build(WITHOUT_ID);
	shell("cp -p a copy");
	CLEANUP(close_object) struct object_file *first = open_object("a");
	CLEANUP(close_object) struct object_file *again = open_object("a");
	CLEANUP(close_object) struct object_file *copy = open_object("copy");
	shell("sleep 0.02; cat copy >a; touch -r copy a");
	CLEANUP(close_object) struct object_file *rewritten = open_object("a");

	assert_string_equal(first->build_id, "");
	assert_string_equal(first->identity, again->identity);
	assert_string_not_equal(first->identity, copy->identity);
	assert_string_not_equal(first->identity, rewritten->identity);
}

static void refuses_what_is_no_program(void **state UNUSED)
{
	build("");
	shell("gcc -c a.c && : >empty && head -c 40 a >short && mkfifo fifo");
	static const char *const paths[] = { "a.c", "a.o", "empty", "short", "fifo", "." };
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		CLEANUP(close) int fd = open(paths[i], O_RDONLY | O_NONBLOCK);
		struct object_file *file;
		assert_int_equal(object_file_open(fd, paths[i], &file), -ENOEXEC);
	}
}

static void finds_debug_files_where_gdb_does(void **state UNUSED)
{
	split(WITH_ID);
	assert_int_equal(find_debug(), 0);
	shell("mv a.debug kept");
	assert_int_equal(find_debug(), -ENOENT);

	static const char *const places[] = {
		".debug/a.debug",
		"usr/lib/debug$(pwd -P)/a.debug",
		"usr/lib/debug/.build-id/01/23456789abcdef.debug",
	};
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		shell("rm -rf usr .debug; install -D kept \"%s\"", places[i]);
		assert_int_equal(find_debug(), 0);
	}
}

static void refuses_the_debug_file_of_another_build(void **state UNUSED)
{
	split(WITH_ID);
	shell("gcc -g a.c -o a.debug && install -D a.debug usr/lib/debug/.build-id/01/23456789abcdef.debug");
	assert_int_equal(find_debug(), -ENOENT);

	split(WITHOUT_ID);
	assert_int_equal(find_debug(), 0);
	shell("echo >>a.debug");
	assert_int_equal(find_debug(), -ENOENT);
}

static void decompresses_sections_up_to_a_limit(void **state UNUSED)
{
	build("");
	shell("head -c 100000 /dev/zero >zeros && objcopy --add-section .debug_frame=zeros a &&"
	      "objcopy --compress-debug-sections=zlib a");
	GElf_Shdr header;
	CLEANUP(close_object) struct object_file *file = open_object("a");
	assert_non_null(object_find_section(file->elf, ".debug_frame", &header));
	assert_true(header.sh_flags & SHF_COMPRESSED);
	assert_int_equal(object_section(file->elf, ".debug_frame", NULL)->d_size, 100000);

	CLEANUP(close) int fd = open("a", O_WRONLY);
	uint64_t size = 100 * GIB;
	assert_int_equal(pwrite(fd, &size, 8, header.sh_offset + offsetof(Elf64_Chdr, ch_size)), 8);
	CLEANUP(close_object) struct object_file *bomb = open_object("a");
	assert_null(object_section(bomb->elf, ".debug_frame", NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_the_build_id),
		cmocka_unit_test(identity_without_a_build_id_follows_the_inode),
		cmocka_unit_test(refuses_what_is_no_program),
		cmocka_unit_test(finds_debug_files_where_gdb_does),
		cmocka_unit_test(refuses_the_debug_file_of_another_build),
		cmocka_unit_test(decompresses_sections_up_to_a_limit),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
