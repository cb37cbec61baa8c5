#include "symbol/kernel.h"

#include <sys/mman.h>

#include "../object/workshop.h"

#define CORE 0xffffffff81000000
#define MODULES 0xffffffffc0000000

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
			       "0000000000001000 A cpu_debug_store\n"
			       "ffffffff81000000 T _stext\n"
			       "ffffffff81000000 T startup_64\n"
			       "ffffffff810000f0 T __pfx_memcpy\n"
			       "ffffffff81000100 T __memcpy\n"
			       "ffffffff81000100 T memcpy\n"
			       "ffffffff81000200 t long_function\n"
			       "ffffffff81009000 T _etext\n"
			       "ffffffff82000000 D some_data\n"
			       "ffffffff83000000 T _sinittext\n"
			       "ffffffff83000010 t freed_after_boot\n"
			       "ffffffff83001000 T _einittext\n"
			       "ffffffffc0100100 t nvme_last\t[nvme]\n"
			       "ffffffffc0100000 t nvme_irq\t[nvme]\n"
			       "ffffffffc0000000 t ext4_read\t[ext4]\n"
			       "ffffffffc0200000 t bpf_prog_01_early\t[bpf]";

static int load(const char *text, struct kernel_symbols **ret)
{
	CLEANUP(close) int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
	return kernel_symbols_load(fd, ret);
}

static int set_up(void **state)
{
	return load(kallsyms, (struct kernel_symbols **)state);
}

static int tear_down(void **state)
{
	kernel_symbols_free(*state);
	return 0;
}

static void expect(void **state, uint64_t address, const char *name, const char *module)
{
	struct kernel_symbol symbol = { "", "" };
	assert_int_equal(kernel_symbols_find(*state, address, &symbol), name[0] != '\0');
	assert_string_equal(symbol.name, name);
	assert_string_equal(symbol.module, module);
}

static void names_the_kernel_proper(void **state)
{
	expect(state, CORE, "startup_64", "");
	expect(state, CORE + 0x1ff, "memcpy", "");
	expect(state, CORE + 0x8fff, "long_function", "");
	assert_true(kernel_symbols_in_core(*state, CORE + 0x8fff));
	assert_false(kernel_symbols_in_core(*state, MODULES));
}

static void names_nothing_between_functions(void **state)
{
	static const uint64_t gaps[] = {
		0x1000,		  CORE - 1,	    CORE + 0xf0,       CORE + 0x9000,
		CORE + 0x1000000, CORE + 0x2000010, MODULES + 0x80000, UINT64_MAX,
	};
	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		expect(state, gaps[i], "", "");
}

static void names_modules_listed_in_any_order(void **state)
{
	expect(state, MODULES + 8, "ext4_read", "ext4");
	expect(state, MODULES + 0x1000ff, "nvme_irq", "nvme");
	expect(state, MODULES + 0x100100, "nvme_last", "nvme");
}

static void follows_bpf_programs_as_they_come_and_go(void **state)
{
	uint64_t early = MODULES + 0x200000, late = early + 0x400;
	expect(state, early + 8, "bpf_prog_01_early", "bpf");
	assert_int_equal(kernel_symbols_add(*state, late, 0x40, "bpf_prog_02_late"), 0);
	expect(state, late + 0x3f, "bpf_prog_02_late", "bpf");
	expect(state, late + 0x40, "", "");

	assert_int_equal(kernel_symbols_add(*state, late, 0x20, "bpf_prog_03_reused"), 0);
	expect(state, late, "bpf_prog_03_reused", "bpf");
	kernel_symbols_remove(*state, late);
	expect(state, late, "bpf_prog_03_reused", "bpf");
	assert_int_equal(kernel_symbols_add(*state, late + 0x10, 0x40, "bpf_prog_04_over"), 0);
	expect(state, late, "", "");
	kernel_symbols_remove(*state, early);
	expect(state, early + 8, "", "");
}

static void inherited_programs_outrank_listed_ones(void **state)
{
	uint64_t early = MODULES + 0x200000, late = early + 0x400;
	CLEANUP(kernel_symbols_free) struct kernel_symbols *old = kernel_symbols_new();
	assert_int_equal(kernel_symbols_add(old, early, 0x40, "bpf_prog_00_earlier"), 0);
	assert_int_equal(kernel_symbols_add(old, late, 0x40, "bpf_prog_02_late"), 0);
	assert_int_equal(kernel_symbols_inherit(*state, old), 0);
	expect(state, early, "bpf_prog_00_earlier", "bpf");
	expect(state, late, "bpf_prog_02_late", "bpf");
}

static void read_again(void **state)
{
	CLEANUP(kernel_symbols_free) struct kernel_symbols *old = *state;
	assert_int_equal(set_up(state), 0);
	assert_int_equal(kernel_symbols_inherit(*state, old), 0);
}

static void a_program_that_has_gone_outlasts_one_reading(void **state)
{
	uint64_t address = MODULES + 0x400000;
	assert_int_equal(kernel_symbols_add(*state, address, 0x40, "bpf_prog_05_brief"), 0);
	assert_int_equal(kernel_symbols_add(*state, MODULES, 0x40, "bpf_prog_06_old"), 0);
	kernel_symbols_remove(*state, address);
	read_again(state);
	expect(state, address, "bpf_prog_05_brief", "bpf");
	expect(state, MODULES, "ext4_read", "ext4");
	read_again(state);
	expect(state, address, "", "");
}

static void reports_hidden_addresses(void **state UNUSED)
{
	struct kernel_symbols *symbols;
	assert_int_equal(
		load("0000000000000000 T _stext\n0000000000000000 t read\t[ext4]\n", &symbols),
		-EPERM);
}

#define WITH_TABLE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TABLE(names_the_kernel_proper),
		WITH_TABLE(names_nothing_between_functions),
		WITH_TABLE(names_modules_listed_in_any_order),
		WITH_TABLE(follows_bpf_programs_as_they_come_and_go),
		WITH_TABLE(inherited_programs_outrank_listed_ones),
		WITH_TABLE(a_program_that_has_gone_outlasts_one_reading),
		cmocka_unit_test(reports_hidden_addresses),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
