#include "symbol/demangle.h"

#include "../object/workshop.h"

static void expect(const char *name, const char *expected)
{
	char scratch[MAX_NAME_SIZE];
	assert_string_equal(demangle(name, scratch), expected);
}

static void demangles_cxx_without_parameters(void **state UNUSED)
{
	expect("_ZN4shop4CartIlE5totalEi", "shop::Cart<long>::total");
	expect("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work");
	expect("_ZN4shop8checkoutEi.cold", "shop::checkout");
	expect("_ZN4shop8checkoutEi.isra.0", "shop::checkout");
	expect("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()");
	expect("_Znwm@plt", "operator new@plt");
}

static void demangles_both_kinds_of_rust(void **state UNUSED)
{
	expect("_ZN5names4shop5total17h0123456789abcdefE", "names::shop::total");
	expect("_ZN5names4shop5total17h0123456789abcdefE.llvm.123", "names::shop::total");
	expect("_ZN3std2rt10lang_start28_$u7b$$u7b$closure$u7d$$u7d$17hcbe69001a6df8e06E",
	       "std::rt::lang_start::{{closure}}");
	expect("_RNvNtCs1234_5names4shop5total", "names::shop::total");
	expect("_RNvNtCs1234_5names4shop5total.llvm.123", "names::shop::total");
	expect("_RINvCs1234_5names3sumyEB2_", "names::sum::<u64>");
	expect("_RC0", "_RC0");
}

static void leaves_other_names_alone(void **state UNUSED)
{
	static const char *const names[] = { "", "main", "i", "_Z", "_R", "_Reset", "_ZN3fooX" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		expect(names[i], names[i]);
}

static void cuts_a_long_name(void **state UNUSED)
{
	char name[3100], scratch[MAX_NAME_SIZE];
	snprintf(name, sizeof(name), "_Z3000f%02999dv", 0);
	const char *text = demangle(name, scratch);
	assert_in_range(strlen(text), 2000, MAX_NAME_SIZE - 1);
	assert_string_equal(text + strlen(text) - 4, "0...");
}

static void refuses_names_that_explode(void **state UNUSED)
{
	/* Each argument is a pair of the one before, so the last has 2^34 leaves. */
	char name[1024] = "_Z1fI1pIiiE", *end = name + strlen(name);
	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
		end += sprintf(end, "S0_IS%c_S%c_E", *id, *id);
	sprintf(end, "Evv");
	expect(name, name);

	static const char lifetimes[] = "_RNvC1a1bINvC1a1bFGzzzzzzzzz_EuE";
	expect(lifetimes, lifetimes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(demangles_cxx_without_parameters),
		cmocka_unit_test(demangles_both_kinds_of_rust),
		cmocka_unit_test(leaves_other_names_alone),
		cmocka_unit_test(cuts_a_long_name),
		cmocka_unit_test(refuses_names_that_explode),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
