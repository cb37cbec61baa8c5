#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/text/escape.h"
#include "format/text/units.h"

#include <cmocka.h>

static void expect_clean(const char *raw, enum text_style style, const char *expected)
{
	CLEANUP(free) char *text = text_clean(raw, style);
	assert_string_equal(text, expected);
}

static void each_style_disarms_its_own_characters(UNUSED void **state)
{
	const char *raw = "a;<&\">\n\x1b\xc2\x85\xe2\x80\xa9é";
	expect_clean(raw, TEXT_UNICODE, raw);
	expect_clean(raw, TEXT_LINE, "a;<&\">    é");
	expect_clean(raw, TEXT_FOLDED, "a:<&\">    é");
	expect_clean(raw, TEXT_XML, "a;&lt;&amp;&quot;&gt;    é");
	expect_clean("\xc0\x80", TEXT_UNICODE, "\uFFFD\uFFFD");
	expect_clean("\xed\xa0\x80", TEXT_UNICODE, "\uFFFD\uFFFD\uFFFD");
	expect_clean("cut\xe6\xbc", TEXT_UNICODE, "cut\uFFFD\uFFFD");
}

static void any_bytes_become_valid_text_that_fits(UNUSED void **state)
{
	unsigned seed = 1;
	for (int round = 0; round < 20000; round++) {
		char raw[12] = "", cut[128] = "";
		for (size_t i = 0; i < sizeof(raw) - 1; i++)
			raw[i] = (char)(rand_r(&seed) % 2 ? 0x80 + rand_r(&seed) % 64
							  : rand_r(&seed));
		json_auto_t *json = text_json(raw);
		assert_non_null(json);

		size_t width = round % 10;
		FILE *out = fmemopen(cut, sizeof(cut), "w");
		size_t used = text_write_cut(out, raw, TEXT_LINE, width);
		fclose(out);
		assert_true(used <= width);
		assert_int_equal(text_width(cut), used);
		expect_clean(cut, TEXT_LINE, cut);
	}
}

static void quantities_are_short_and_never_flatter(UNUSED void **state)
{
	assert_string_equal(duration_text(10101010).text, "10.1 ms");
	assert_string_equal(duration_text(5 * NS_PER_MINUTE - 1).text, "5 min");
	assert_string_equal(duration_text(192 * NS_PER_MINUTE).text, "3 h 12 min");
	assert_string_equal(bytes_text(3 * MIB / 2).text, "1.50 MiB");
	assert_string_equal(count_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(percent_text(1e-9).text, "<0.1%");
	assert_string_equal(percent_text(1 - 1e-9).text, "99.9%");
	assert_string_equal(rate_text(1e-6, UNIT_CPU_NS).text, "<0.001");
	assert_string_equal(change_text(-2048, UNIT_BYTES).text, "-2 KiB/s");
}

int main(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_style_disarms_its_own_characters),
		cmocka_unit_test(any_bytes_become_valid_text_that_fits),
		cmocka_unit_test(quantities_are_short_and_never_flatter),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
