#include "symbol/symtab.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "../object/workshop.h"

static const char library[] = "int before(int x) { return x + 1; }\n"
			      "static int local(int x) { return x * 3; }\n"
			      "int after(int x) { return local(x) + 2; }\n";

static struct symtab *load(const char *path)
{
	CLEANUP(close_object) struct object_file *file = open_object(path);
	object_file_find_debug(file, open_in_workshop, NULL);
	struct symtab *table = NULL;
	assert_int_equal(symtab_load(file, &table), 0);
	return table;
}

/* "" if there is none. */
static const char *name_at(const struct symtab *table, uint64_t address)
{
	static struct symbol symbol;
	return symtab_find(table, address, &symbol) ? symbol.name : "";
}

/* In @path, the second byte of what the file "full" calls @symbol is named @expected. */
static void expect(const char *path, const char *symbol, const char *expected)
{
	CLEANUP(symtab_free) struct symtab *table = load(path);
	assert_string_equal(name_at(table, address_of("full", symbol) + 1), expected);
}

static void build(const char *source, const char *flags)
{
	write_text("a.c", source);
	shell("gcc -shared -fPIC %s a.c -o full && strip full -o stripped", flags);
}

static void reads_symtab_and_dynsym_of_both_widths(void **state UNUSED)
{
	static const char *const flags[] = { "", "-m32", "-fuse-ld=lld", "-Wl,--hash-style=sysv" };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		build(library, flags[i]);
		expect("full", "local", "local");
		expect("stripped", "after", "after");
		expect("stripped", "local", "");
		shell("llvm-objcopy --strip-sections full bare");
		expect("bare", "before", "before");
		expect("bare", "after", "after");
	}
}

static void reads_a_separate_debug_file(void **state UNUSED)
{
	build(library, "");
	shell("objcopy --only-keep-debug full a.debug && objcopy --add-gnu-debuglink=a.debug stripped");
	expect("stripped", "local", "local");
}

static void build_minidebuginfo(const char *flags)
{
	build(library, flags);
	shell("objcopy --only-keep-debug full mini && strip -S -K local mini && xz -0 -f mini &&"
	      "objcopy --add-section .gnu_debugdata=mini.xz stripped");
}

static void reads_minidebuginfo(void **state UNUSED)
{
	for (int narrow = 0; narrow < 2; narrow++) {
		build_minidebuginfo(narrow ? "-m32" : "");
		expect("stripped", "local", "local");
		expect("stripped", "after", "after");
	}
}

static void prefers_the_public_alias_and_drops_versions(void **state UNUSED)
{
	write_text("versions", "V1 { global: fetch; __fetch; old; local: *; }; V2 { } V1;");
	build("int __fetch(void) { return 1; }\n"
	      "int fetch(void) __attribute__((weak, alias(\"__fetch\")));\n"
	      "int f(void) __attribute__((alias(\"__fetch\")));\n"
	      "int __old_1(void) { return 2; }\n"
	      "int __newer(void) { return 3; }\n"
	      "asm(\".symver __old_1, old@V1; .symver __newer, old@@V2\");\n",
	      "-Wl,--version-script=versions");
	for (int stripped = 0; stripped < 2; stripped++) {
		const char *path = stripped ? "stripped" : "full";
		expect(path, "__fetch", "fetch");
		expect(path, "__old_1", "old");
		expect(path, "__newer", "old");
	}
}

/* What the table says of the source of each function whose name holds @word, in order. */
static void expect_sources(const char *path, const char *word, const char *expected)
{
	CLEANUP(symtab_free) struct symtab *table = load(path);
	shell("nm -n full | awk '$3 ~ /%s/ { print $1 }' >addresses", word);
	size_t size;
	CLEANUP(free) char *addresses = (char *)read_bytes("addresses", &size);
	char sources[256] = "";
	static struct symbol symbol;
	for (char *next = addresses; *next; next++) {
		assert_true(symtab_find(table, strtoull(next, &next, 16), &symbol));
		snprintf(strchr(sources, '\0'), 64, "[%s]", symbol.source ?: "none");
	}
	assert_string_equal(sources, expected);
}

static void gives_the_source_of_functions_that_share_a_name(void **state UNUSED)
{
	shell("mkdir -p shop blog");
	write_text("a.c", "static int twin(int x) { return x; }\n"
			  "static int only(int x) { return twin(x); }\n"
			  "int a(void) { return only(1); }\n");
	write_text("shop/util.c",
		   "static int twin(void) { return 2; } int b(void) { return twin(); }");
	write_text("blog/util.c",
		   "static int twin(char x) { return x; } int c(void) { return twin(3); }");
	write_text("public.c", "int twin(long x) { return x; }");
	static const char *const commands[] = { "gcc", "gcc -m32", "g++", "clang -fuse-ld=lld",
						"gcc -fuse-ld=gold" };
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		shell("%s -shared -fPIC a.c shop/util.c blog/util.c public.c -o full", commands[i]);
		expect_sources("full", "twin", "[a.c][util.c][util.c#2][]");
		expect_sources("full", "only", "[none]");
	}
	shell("objcopy --only-keep-debug full a.debug && objcopy -S --add-gnu-debuglink=a.debug full stripped");
	expect_sources("stripped", "twin", "[a.c][util.c][util.c#2][]");
}

static void takes_a_local_copy_for_its_public_function(void **state UNUSED)
{
	write_text("a.cc", "[[gnu::cold]] void rare();\n"
			   "int work(int x) { if (x) { rare(); rare(); } return 1; }");
	shell("g++ -O2 -shared -fPIC a.cc -o full");
	expect_sources("full", "work", "[none][none]");
}

static void respects_sizes(void **state UNUSED)
{
	build("asm(\".text; .globl sized, unsized, framed\\n\"\n"
	      "\".type sized, @function; sized: nop; label: nop; nop; ret; .size sized, 4\\n\"\n"
	      "\".skip 8\\n\"\n"
	      "\".type unsized, @function; unsized: nop; nop; ret\\n\"\n"
	      "\".type framed, @function; framed: .cfi_startproc; nop; nop; ret; .cfi_endproc\\n\"\n"
	      "\".type local, @function; local: nop; nop; ret; .size local, 3\");\n",
	      "");
	expect("full", "label", "sized");
	expect("full", "unsized", "unsized");
	expect("stripped", "unsized", "");
	expect("stripped", "framed", "framed");
	expect("stripped", "local", "");

	CLEANUP(symtab_free) struct symtab *table = load("full");
	uint64_t start = address_of("full", "sized");
	assert_string_equal(name_at(table, start + 3), "sized");
	assert_string_equal(name_at(table, start + 4), "");
}

/* Each function of this program makes one call, so the disassembly says which stub is whose. */
static void check_stubs(const char *flags)
{
	write_text("a.c", "#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n"
			  "int via_getpid(void) { return getpid(); }\n"
			  "int via_strlen(char *s) { return strlen(s); }\n"
			  "int via_atoi(char *s) { return atoi(s); }\n"
			  "void *address(void) { return atoi; }\n"
			  "int main(void) { return 0; }\n");
	shell("gcc %s a.c -o full && objdump -d --no-show-raw-insn full | awk '"
	      "/>:$/ { name = $2 ~ /^<via_/ ? substr($2, 6, length($2) - 7) : \"\" }"
	      "name && $2 ~ /^call/ && !/get_pc_thunk/ { print $3, name }' >calls",
	      flags);
	CLEANUP(symtab_free) struct symtab *table = load("full");
	CLEANUP(fclose) FILE *calls = fopen("calls", "r");
	int n = 0;
	char name[32], expected[64];
	for (uint64_t stub; fscanf(calls, "%" SCNx64 " %31s", &stub, name) == 2; n++) {
		bool is_direct = strstr(flags, "-static") && strcmp(name, "strlen") != 0;
		snprintf(expected, sizeof(expected), "%s%s", name, is_direct ? "" : "@plt");
		if (strcmp(name_at(table, stub + 5), expected) != 0)
			fail_msg("with %s, %s is \"%s\"", flags, expected,
				 name_at(table, stub + 5));
	}
	assert_int_equal(n, 3);
}

static void names_the_plt_stubs_of_each_linker(void **state UNUSED)
{
	static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };
	static const char *const modes[] = {
		"", "-fno-pie -no-pie", "-Wl,-z,now", "-m32", "-m32 -fno-pie -no-pie", "-static",
	};
	for (size_t i = 0; i < ARRAY_SIZE(linkers); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(modes); j++) {
			char flags[128];
			snprintf(flags, sizeof(flags), "-fuse-ld=%s %s", linkers[i], modes[j]);
			check_stubs(flags);
		}
	}
	check_stubs("-fcf-protection -Wl,-z,ibtplt");
	check_stubs("-fcf-protection -Wl,-z,ibtplt -m32");
	check_stubs("-fcf-protection -fuse-ld=lld -Wl,-z,force-ibt 2>/dev/null");
}

/* The marks $x and $d have no size, and lie at functions and within them. */
static void names_arm64s_stubs_and_not_its_marks(void **state UNUSED)
{
	static const char *const modes[] = { "", "-Wl,-z,force-bti",
					     "-Wl,-z,force-bti,-z,pac-plt" };
	write_text("a.s", ".globl caller; .type caller, @function; caller: bl one; bl two\n"
			  ".word 0; ret; .size caller, . - caller\n"
			  ".text 1; label: nop; .word 0; nop");
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		shell("clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared %s a.s -o full 2>/dev/null && "
		      "llvm-objdump -d --no-show-raw-insn full | awk '$2 == \"bl\" { print $3 }' >calls",
		      modes[i]);
		CLEANUP(symtab_free) struct symtab *table = load("full");
		CLEANUP(fclose) FILE *calls = fopen("calls", "r");
		uint64_t one, two;
		assert_int_equal(fscanf(calls, "%" SCNx64 " %" SCNx64, &one, &two), 2);
		assert_string_equal(name_at(table, one + 12), "one@plt");
		assert_string_equal(name_at(table, two), "two@plt");
		assert_string_equal(name_at(table, address_of("full", "label") + 8), "label");
	}
}

static void names_the_vdso(void **state UNUSED)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	write_bytes("vdso", vdso, vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr));
	void *handle = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
	const char *function = dlsym(handle, "__vdso_clock_gettime");
	CLEANUP(symtab_free) struct symtab *table = load("vdso");
	assert_string_equal(name_at(table, function - (const char *)vdso), "__vdso_clock_gettime");
}

static void names_a_stripped_go_program(void **state UNUSED)
{
	write_text("a.go", "package main\nfunc main() { println(1) }\n");
	shell("go build -o full a.go && strip full -o stripped");
	expect("stripped", "main.main", "main.main");
	expect("full", "runtime.memmove", "runtime.memmove");
}

static void keeps_many_long_names_in_little_memory(void **state UNUSED)
{
	enum {
		N = 30000,
		LENGTH = 400
	};
	shell("awk 'BEGIN { for (i = 0; i < %d; i++) { f = sprintf(\"f%%0%dd\", i);"
	      "print \".type\", f, \",@function;\", f \": ret; .size\", f, \",1\" } }' >a.s &&"
	      "gcc -shared -nostdlib -Wa,--noexecstack a.s -o full",
	      N, LENGTH);
	CLEANUP(symtab_free) struct symtab *table = load("full");
	assert_in_range(symtab_bytes(table), 1, N * LENGTH / 3);

	char name[LENGTH + 2];
	snprintf(name, sizeof(name), "f%0*d", LENGTH, 0);
	uint64_t start = address_of("full", name);
	for (int i = 0; i < N; i += 37) {
		snprintf(name, sizeof(name), "f%0*d", LENGTH, i);
		assert_string_equal(name_at(table, start + i), name);
	}
}

static void reads_little_of_a_huge_file(void **state UNUSED)
{
	build(library, "");
	uint64_t local = address_of("full", "local");
	size_t size;
	CLEANUP(free) uint8_t *bytes = read_bytes("full", &size);
	const Elf64_Ehdr *header = (void *)bytes;
	Elf64_Shdr *sections = (void *)(bytes + header->e_shoff);
	for (size_t i = 1; i < header->e_shnum; i++)
		if (i != header->e_shstrndx)
			sections[i].sh_size = 15 * GIB;
	write_bytes("huge", bytes, size);
	assert_int_equal(truncate("huge", 16 * GIB), 0);

	CLEANUP(symtab_free) struct symtab *table = load("huge");
	assert_string_equal(name_at(table, local), "local");
	assert_in_range(symtab_bytes(table), 1, 64 * KIB);
}

static void survives_truncation_after_the_open(void **state UNUSED)
{
	build(library, "");
	uint64_t local = address_of("full", "local");
	CLEANUP(close_object) struct object_file *file = open_object("full");
	assert_int_equal(truncate("full", 0), 0);
	CLEANUP(symtab_free) struct symtab *table = NULL;
	assert_int_equal(symtab_load(file, &table), 0);
	assert_string_equal(name_at(table, local), "");
}

static void survives_damage(void **state UNUSED)
{
	build_minidebuginfo("-Wl,-z,noseparate-code,-z,norelro");
	uint64_t after = address_of("full", "after");
	size_t size, n_named = 0;
	CLEANUP(free) uint8_t *original = read_bytes("stripped", &size);
	CLEANUP(free) uint8_t *bytes = malloc(size);
	unsigned seed = 1;
	for (int round = 0; round < 1500; round++) {
		damage(memcpy(bytes, original, size), size, &seed);
		CLEANUP(close) int fd = memfd_create("damaged", MFD_CLOEXEC);
		assert_true(write(fd, bytes, round % 4 ? size : rand_r(&seed) % size) >= 0);
		CLEANUP(object_file_close) struct object_file *file = NULL;
		CLEANUP(symtab_free) struct symtab *table = NULL;
		if (object_file_open(fd, "damaged", &file) < 0)
			continue;
		assert_int_equal(symtab_load(file, &table), 0);
		n_named += strcmp(name_at(table, after), "after") == 0;
	}
	assert_in_range(n_named, 750, 1499);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_symtab_and_dynsym_of_both_widths),
		cmocka_unit_test(reads_a_separate_debug_file),
		cmocka_unit_test(reads_minidebuginfo),
		cmocka_unit_test(prefers_the_public_alias_and_drops_versions),
		cmocka_unit_test(gives_the_source_of_functions_that_share_a_name),
		cmocka_unit_test(takes_a_local_copy_for_its_public_function),
		cmocka_unit_test(respects_sizes),
		cmocka_unit_test(names_the_plt_stubs_of_each_linker),
		cmocka_unit_test(names_arm64s_stubs_and_not_its_marks),
		cmocka_unit_test(names_the_vdso),
		cmocka_unit_test(names_a_stripped_go_program),
		cmocka_unit_test(keeps_many_long_names_in_little_memory),
		cmocka_unit_test(reads_little_of_a_huge_file),
		cmocka_unit_test(survives_truncation_after_the_open),
		cmocka_unit_test(survives_damage),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
