/* At every byte of code, the map must agree with llvm-symbolizer, which shares no code with it. */
#include "debuginfo/source_map.h"

#include <inttypes.h>

#include "../object/workshop.h"

static const char c_source[] =
	"#define INLINE static inline __attribute__((always_inline))\n"
	"volatile int sink;\n"
	"INLINE void inner(int i) { sink = i; }\n"
	"INLINE void outer(int n) { for (int i = 0; i < n; i++) { int j = sink; inner(i + j); } }\n"
	"int main(int n, char **v) {\n outer(n);\n inner(7);\n return 0;\n}\n";

static const char cxx_source[] =
	"#define INLINE __attribute__((always_inline))\n"
	"volatile int sink;\n"
	"namespace { struct Hidden { INLINE void put(int i) { sink = i; } }; }\n"
	"namespace shop {\n"
	"template <class T> struct Cart { INLINE void add(T n) { while (n--) Hidden().put(n); } };\n"
	"__attribute__((noinline)) void pay(long n) { Cart<long>().add(n); }\n"
	"}\n"
	"int main(int n, char **) {\n"
	" auto apart = [](int i) __attribute__((noinline)) { Hidden().put(i); };\n"
	" auto within = [](int i) INLINE { sink = i + 1; };\n"
	" apart(n);\n within(n);\n shop::pay(n);\n}\n";

static const char rust_source[] =
	"mod shop {\n"
	" pub struct Cart(pub u64);\n"
	" impl Cart { #[inline(always)] pub fn add(&self) { unsafe { (&self.0 as *const u64).read_volatile(); } } }\n"
	" #[inline(never)] pub fn pay(n: u64) { for i in 0..n { Cart(i).add() } }\n"
	"}\n"
	"fn main() { shop::pay(std::env::args().count() as u64) }\n";

struct mapped {
	ARRAY(uint64_t) addresses;
	struct source_map map;
};

static void mapped_release(struct mapped *mapped)
{
	ARRAY_RELEASE(&mapped->addresses);
	source_map_release(&mapped->map);
}
DEFINE_CLEANUP(struct mapped *, mapped_release)

/* Maps the first @limit bytes of the text of the file "a". */
static void map_text(struct mapped *mapped, size_t limit)
{
	CLEANUP(close_object) struct object_file *file = open_object("a");
	GElf_Shdr text;
	assert_non_null(object_find_section(file->elf, ".text", &text));
	for (size_t i = 0; i < MIN(text.sh_size, limit); i++)
		assert_int_equal(ARRAY_PUSH(&mapped->addresses, text.sh_addr + i), 0);
	Dwarf *dwarf = dwarf_begin(file->fd, DWARF_C_READ);
	assert_non_null(dwarf);
	struct address_list addresses = { mapped->addresses.items, mapped->addresses.n };
	assert_int_equal(source_map_fill(&mapped->map, dwarf, file->path, addresses), 0);
	dwarf_end(dwarf);
}

static void print_positions(const struct source_map *map, struct source_place place, FILE *out)
{
	for (;;) {
		const char *file = string_table_get(&map->strings, place.position.file);
		fprintf(out, "%s:%u\n", place.position.line ? basename(file) : "",
			place.position.line);
		const struct source_scope *scope = &map->scopes.items[place.scope];
		if (!scope->parent)
			return;
		place = (struct source_place){ scope->parent, scope->call };
	}
}

static bool has_call(const struct source_map *map, const char *caller, const char *callee)
{
	for (size_t i = 1; i < map->scopes.n; i++) {
		const struct source_scope *scope = &map->scopes.items[i];
		uint32_t parent = map->scopes.items[scope->parent].name;
		if (strcmp(string_table_get(&map->strings, scope->name), callee) == 0 &&
		    strstr(string_table_get(&map->strings, parent), caller))
			return true;
	}
	return false;
}

/* @calls is pairs of part of a caller's name and an inlined callee, and ends with NULL. */
static void check(const char *build, const char *const *calls)
{
	shell("rm -f twin && %s -o a && { test -e twin || ln a twin; }", build);
	CLEANUP(mapped_release) struct mapped *mapped = &(struct mapped){ 0 };
	map_text(mapped, 20000);
	for (; *calls; calls += 2)
		if (!has_call(&mapped->map, calls[0], calls[1]))
			fail_msg("%s: %s does not call %s", build, calls[0], calls[1]);

	FILE *asked = fopen("asked", "w"), *ours = fopen("ours", "w");
	for (size_t i = 0; i < mapped->addresses.n; i++) {
		fprintf(asked, "0x%" PRIx64 "\n", mapped->addresses.items[i]);
		fprintf(ours, "0x%" PRIx64 "\n", mapped->addresses.items[i]);
		print_positions(&mapped->map, mapped->map.places.items[i], ours);
	}
	fclose(asked);
	fclose(ours);
	shell("llvm-symbolizer -e twin -a -s -f=none --output-style=GNU <asked |"
	      "sed 's/ (discr.*//; s/.*:0$/:0/' | diff - ours >differences ||"
	      "{ head differences; echo with %s; false; }",
	      build);
}

static void maps_c(void **state UNUSED)
{
	write_text("a.c", c_source);
	static const char *const builds[] = {
		"gcc -O2 -g a.c",
		"gcc -O2 -gdwarf-2 a.c",
		"gcc -O2 -gdwarf-4 a.c",
		"gcc -O2 -g -gdwarf64 a.c",
		"gcc -O2 -g -m32 a.c",
		"gcc -O2 -g -gz a.c",
		"gcc -O2 -g -flto a.c",
		"gcc -O2 -g -gsplit-dwarf a.c",
		"clang -O2 -g a.c",
		"clang -O2 -gline-tables-only a.c",
		"gcc -O2 -g -gz=zlib-gnu a.c",
		"gcc -O2 -gdwarf-4 -gsplit-dwarf a.c",
		/* LLVM 14 misreads this one, so it is given the same code unsplit. */
		"clang -O2 -g a.c -o twin && clang -O2 -g -gsplit-dwarf -c a.c && clang a.o",
	};
	for (size_t i = 0; i < ARRAY_SIZE(builds); i++)
		check(builds[i],
		      (const char *[]){ "main", "outer", "outer", "inner", "main", "inner", NULL });
}

static void maps_cxx(void **state UNUSED)
{
	write_text("a.cc", cxx_source);
	const char *calls[] = {
		"shop::pay",  "shop::Cart<long>::add",
		"::add",      "(anonymous namespace)::Hidden::put",
		"operator()", "(anonymous namespace)::Hidden::put",
		NULL,
	};
	check("g++ -O2 -g a.cc", calls);
	check("clang++ -O2 -g a.cc", calls);
	check("clang++ -O2 -g -ffunction-sections -fuse-ld=lld a.cc", calls);
	check("g++ -O2 -g a.cc", (const char *[]){ "main", "main::{lambda}::operator()", NULL });
}

static void maps_rust(void **state UNUSED)
{
	write_text("a.rs", rust_source);
	check("rustc -O -g a.rs", (const char *[]){ "a::shop::pay", "a::shop::Cart::add", NULL });
	check("rustc -O -g -C symbol-mangling-version=v0 a.rs",
	      (const char *[]){ "a::shop::pay", "<a::shop::Cart>::add", NULL });
}

/* Left at address 0, this function is long enough to lie over all the real code. */
static void ignores_code_that_the_linker_discarded(void **state UNUSED)
{
	shell("{ echo 'volatile int sink; int main(void) { sink = 1; }';"
	      "echo 'static inline void step(int i) { sink = i; } void unused(void) {';"
	      "seq -f 'step(%%g);' 1000; echo '}'; } >a.c");
	static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };
	shell("gcc -O2 -g -ffunction-sections -c a.c");
	for (size_t i = 0; i < ARRAY_SIZE(linkers); i++) {
		shell("gcc -Wl,--gc-sections -fuse-ld=%s a.o -o a", linkers[i]);
		CLEANUP(mapped_release) struct mapped *mapped = &(struct mapped){ 0 };
		map_text(mapped, SIZE_MAX);
		assert_int_equal(mapped->map.scopes.n, 2);
		assert_true(has_call(&mapped->map, "", "main"));
		ARRAY_FOR_EACH(place, &mapped->map.places)
			assert_int_equal(place->position.line, place->scope ? 1 : 0);
	}
}

static void a_map_that_is_read_back_is_equal_or_refused(void **state UNUSED)
{
	write_text("a.c", c_source);
	shell("gcc -O2 -g a.c -o a");
	CLEANUP(mapped_release) struct mapped *mapped = &(struct mapped){ 0 };
	map_text(mapped, 64);
	CLEANUP(free) char *bytes = NULL;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);
	assert_int_equal(source_map_write(&mapped->map, out), 0);
	fclose(out);

	for (size_t n = 0; n <= size; n++) {
		CLEANUP(source_map_release) struct source_map *map = &(struct source_map){ 0 };
		assert_int_equal(source_map_read(map, bytes, n, 64), n < size ? -EBADMSG : 0);
		if (n == size)
			assert_memory_equal(map->places.items, mapped->map.places.items,
					    64 * sizeof(struct source_place));
	}
	bytes[size - sizeof(struct source_place)] = (char)mapped->map.scopes.n;
	CLEANUP(source_map_release) struct source_map *map = &(struct source_map){ 0 };
	assert_int_equal(source_map_read(map, bytes, size, 64), -EBADMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(maps_c),
		cmocka_unit_test(maps_cxx),
		cmocka_unit_test(maps_rust),
		cmocka_unit_test(ignores_code_that_the_linker_discarded),
		cmocka_unit_test(a_map_that_is_read_back_is_equal_or_refused),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
