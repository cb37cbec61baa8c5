#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "base/lines.h"

#include <cmocka.h>

#define MARK "\xef\xbb\xbf"

static const char *read_bytes(const char *bytes, size_t size, char **ret)
{
	CLEANUP(fclose) FILE *file = fmemopen((char *)bytes, size, "r");
	return read_lines(file, ret);
}

static void marks_and_line_ends_make_no_difference(UNUSED void **state)
{
	static const char *const texts[] = {
		"a\n\n é \n", "a\n\n é ",   "a\r\n\r\n é \r\n",
		"a\r\r é \r", "a\r\r\n é ", (MARK "a\n\r\n" MARK " é "),
	};
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CLEANUP(free) char *text = NULL;
		assert_null(read_bytes(texts[i], strlen(texts[i]), &text));
		assert_string_equal(text, "a\n\n é \n");
	}
}

static void a_line_never_reaches_past_its_text(UNUSED void **state)
{
	static const char text[] = MARK "\r\n";
	struct text_span rest = { text, text + 2 };
	assert_ptr_equal(take_line(&rest).start, text);
	rest = (struct text_span){ text, text + 4 };
	take_line(&rest);
	assert_ptr_equal(rest.start, rest.end);
}

static void what_is_no_small_text_is_refused(UNUSED void **state)
{
	CLEANUP(free) char *large = memset(malloc(MIB + 1), 'a', MIB + 1);
	CLEANUP(free) char *text = NULL;
	assert_non_null(strstr(read_bytes("a\0=\0", 4, &text), "save it as UTF-8"));
	assert_non_null(strstr(read_bytes(large, MIB + 1, &text), "limit of 1 MiB"));
	assert_null(text);
	assert_null(read_bytes(large, MIB, &text));
	assert_int_equal(strlen(text), MIB + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(marks_and_line_ends_make_no_difference),
		cmocka_unit_test(a_line_never_reaches_past_its_text),
		cmocka_unit_test(what_is_no_small_text_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
