#include "analysis/functions/function_set.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/*
 * Words of the form [PID=]KIND:BINARY:SOURCE, each a frame of the function "f". The kinds are "p"
 * for Python, "n" for native, "s" for native with a source of its own, "i" for inlined, and "k".
 */
static struct profile *make_profile(const char *words)
{
	struct profile *profile = profile_new();
	CLEANUP(free) char *copy = strdup(words);
	char *rest = copy;
	for (char *word; (word = strtok_r(rest, " ", &rest));) {
		struct profile_labels labels = { .pid = strtoul(word, &word, 10) };
		word += *word == '=';
		char kind = *strsep(&word, ":");
		struct profile_frame frame = {
			.address = profile->frames.n,
			.name = profile_add_string(profile, "f"),
			.file = profile_add_file(profile, strsep(&word, ":"), ""),
			.kind = kind == 'p'   ? FRAME_INTERPRETED
				: kind == 'i' ? FRAME_INLINED
				: kind == 'k' ? FRAME_KERNEL
					      : FRAME_NATIVE,
			.flags = strchr("si", kind) ? FRAME_OWN_SOURCE : 0,
		};
		frame.source = profile_add_string(profile, word ?: "");
		struct profile_sample sample = {
			.stack = profile_add_node(profile, 0, profile_add_frame(profile, &frame)),
			.labels = profile_add_labels(profile, &labels),
		};
		assert_int_equal(ARRAY_PUSH(&profile->samples, sample), 0);
	}
	return profile;
}

/* @expected has each frame's name, the base's first, with commas between. */
static void expect_as(enum name_setting setting, const char *before, const char *after,
		      const char *expected)
{
	CLEANUP(profile_free) struct profile *base = before ? make_profile(before) : NULL;
	CLEANUP(profile_free) struct profile *profile = make_profile(after);
	CLEANUP(function_set_free) struct function_set *set = NULL;
	assert_int_equal(function_set_new(profile, base, &set), 0);
	assert_int_equal(function_set_name_in_stacks(set, profile), 0);
	char names[1024] = "";
	for (int side = base ? SIDE_BASE : SIDE_MAIN; side >= 0; side--) {
		const struct profile *own = side == SIDE_BASE ? base : profile;
		for (uint32_t id = 1; id < own->frames.n; id++) {
			CLEANUP(free)
			char *name = function_name_of_frame(set, own, side, id, setting);
			assert_true(function_is_spelt(set, set->by_frame[side][id], name));
			snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
				 *names ? ", " : "", name);
		}
	}
	assert_string_equal(names, expected);
}

static void expect(const char *words, const char *expected)
{
	expect_as(NAME_ALONE, NULL, words, expected);
}

static void expect_change(const char *before, const char *after, const char *expected)
{
	expect_as(NAME_ALONE, before, after, expected);
}

static void a_name_shows_as_much_as_tells_it_apart(void **state UNUSED)
{
	expect("p::/srv/shop/views.py n:/bin/app k:[kernel]", "f (views.py), f, f");
	expect("p::/srv/shop/views.py p::/srv/blog/views.py p::/srv/shop/urls.py",
	       "f (shop/views.py), f (blog/views.py), f (urls.py)");
	expect("p::/a/api/v.py p::/b/api/v.py p::/b/web/v.py p::/v.py p::v.py",
	       "f (a/api/v.py), f (b/api/v.py), f (web/v.py), f (/v.py), f (v.py)");
	expect("p::/x/shop/v.py p::/x/workshop/v.py", "f (shop/v.py), f (workshop/v.py)");
	expect("p::/x/step_1.py p::/x/step_2.py", "f (step_1.py), f (step_2.py)");
	expect("p::/x/2fa/a.py p::/x/3ds/a.py", "f (2fa/a.py), f (3ds/a.py)");
	expect("p::/x/01_load/a.py p::/x/02_load/a.py", "f (01_load/a.py), f (02_load/a.py)");
	expect("p::/x/v41/a.py p::/x/v42/a.py", "f (a.py), f (a.py)");
	expect("p::/x/v1/api.py p::/x/v2/api.py", "f (v1/api.py), f (v2/api.py)");
}

static void native_functions_go_by_source_and_binary(void **state UNUSED)
{
	expect("s:/bin/app:a.c s:/bin/app:b.c s:/bin/app:", "f (a.c), f (b.c), f");
	expect("s:/bin/app:a.c s:/bin/app:", "f (a.c), f");
	expect("n:/lib/liba.so n:/lib/libb.so", "f (liba.so), f (libb.so)");
	expect("s:/liba.so:u.c s:/liba.so:v.c s:/libb.so:u.c",
	       "f (liba.so:u.c), f (liba.so:v.c), f (libb.so)");
	expect("n:/bin/7z n:/bin/2to3", "f (7z), f (2to3)");
	expect("k:[ext4] k:[xfs]", "f ([ext4]), f ([xfs])");
	expect("i:/bin/app:/src/a.c i:/bin/app:/src/b.c", "f (a.c), f (b.c)");
}

static void one_function_stays_one(void **state UNUSED)
{
	/* A line from a macro's file; a summary beside raw samples; a header by two ways. */
	expect("s:/bin/app:/src/a.c n:/bin/app:/src/macros.h i:/bin/app:/src/a.c", "f, f, f");
	expect("s:/app:a.c s:/app:/src/a.c s:/app:b.c", "f (a.c), f (a.c), f (b.c)");
	expect("i:/app:/src/a/../x.h i:/app:/src/./b//../x.h", "f, f");
	/* An inlined wrapper, the loader's own copy, and a container's libc. */
	expect("i:/bin/app:/usr/include/f.h n:/lib/libc.so.6 n:/lib/ld-linux-x86-64.so.2",
	       "f, f, f");
	expect("n:/lib64/libc.so.6 n:/usr/lib/libc-2.31.so", "f, f");
}

static void a_name_does_not_repeat_what_the_report_shows(void **state UNUSED)
{
	const char *programs = "n:/bin/api n:/bin/db", *alike = "n:/a/server n:/b/server";
	expect_as(NAME_ALONE, NULL, programs, "f (api), f (db)");
	expect_as(NAME_UNDER_PROGRAM, NULL, programs, "f, f");
	expect_as(NAME_UNDER_PROGRAM, NULL, "n:/bin/api n:/libz.so", "f (api), f (libz.so)");
	expect_as(NAME_UNDER_PROGRAM, NULL, alike, "f, f");
	expect_as(NAME_IN_STACK, NULL, "n:/bin/api n:/libz.so", "f (api), f (libz.so)");
	expect_as(NAME_BESIDE_FILE, NULL, "n:/bin/api n:/libz.so", "f, f");
	expect_as(NAME_BESIDE_FILE, NULL, alike, "f (a/server), f (b/server)");
}

static void releases_are_one_file_unless_one_process_has_both(void **state UNUSED)
{
	expect("1=p::/r/41/shop/v.py 2=p::/r/42/shop/v.py 1=p::/r/41/blog/v.py",
	       "f (shop/v.py), f (shop/v.py), f (blog/v.py)");
	expect("p::/o/pkg-1.9/v.py p::/o/pkg-1.10rc1/v.py p::/o/pkg-9f86d08/v.py p::/o/x/v.py",
	       "f (pkg-9f86d08/v.py), f (pkg-9f86d08/v.py), f (pkg-9f86d08/v.py), f (x/v.py)");
	expect("1=n:/libfoo.so.1.2 2=n:/libfoo.so.1.3.1", "f, f");
	expect("1=n:/libfoo.so.1 1=n:/libfoo.so.2", "f (libfoo.so.1), f (libfoo.so.2)");
	expect("1=p::/r/41/2023/tax.py 1=p::/r/41/2024/tax.py 2=p::/r/42/2023/tax.py",
	       "f (2023/tax.py), f (2024/tax.py), f (2023/tax.py)");
}

static void a_comparison_follows_a_deploy(void **state UNUSED)
{
	expect_change("p::/blue/shop/v.py p::/blue/blog/v.py",
		      "p::/s/green/blog/v.py p::/s/green/shop/v.py",
		      "f (shop/v.py), f (blog/v.py), f (blog/v.py), f (shop/v.py)");
	expect_change("p::/w/old/app.py", "p::/w/new/app.py", "f (app.py), f (app.py)");
	expect_change("p::/w/v1/app.py", "p::/w/v2/app.py", "f (app.py), f (app.py)");
	expect_change("s:/old/app:a.c s:/old/app:b.c", "s:/new/app:b.c s:/new/app:a.c",
		      "f (a.c), f (b.c), f (b.c), f (a.c)");
	expect_change("s:/w/before:a.c s:/w/before:b.c", "s:/w/after:a.c",
		      "f (a.c), f (b.c), f (a.c)");
	expect_change("n:/libfoo.so.1.2 n:/libbar.so.1", "n:/libfoo.so.1.3",
		      "f (libfoo.so.1.3), f (libbar.so.1), f (libfoo.so.1.3)");
	expect_change("n:/w/old n:/bin/sh", "n:/w/new n:/bin/sh",
		      "f (new), f (sh), f (new), f (sh)");
	expect_change("k:[kernel.kallsyms]", "k:[kernel]", "f, f");
	expect_change("n:", "n:/bin/app", "f, f");
}

static void a_file_that_falls_idle_is_not_one_that_wakes(void **state UNUSED)
{
	expect_change("p::/r/41/blog/v.py", "p::/r/42/shop/v.py", "f (blog/v.py), f (shop/v.py)");
	expect_change("p::/w/blog/v.py p::/w/m.py", "p::/w/shop/v.py p::/w/m.py",
		      "f (blog/v.py), f (m.py), f (shop/v.py), f (m.py)");
	expect_change("p::/w/blog/api/v.py p::/w/blog/m.py", "p::/w/shop/api/v.py p::/w/blog/m.py",
		      "f (blog/api/v.py), f (m.py), f (shop/api/v.py), f (m.py)");
	expect_change("n:/liba.so", "n:/libb.so", "f (liba.so), f (libb.so)");
	expect_change("s:/app:a.c", "s:/app:b.c", "f (a.c), f (b.c)");
}

/* Paths of few and awkward parts, so that they often nearly agree. */
static char *draw_words(unsigned *seed)
{
	static const char *const parts[] = { "/", "/",	"/", "a", "b",	"1",
					     "2", "..", ".", "-", "v1", "lib.so" };
	char *words = calloc(1, 1024), *end = words;
	for (int n = 1 + rand_r(seed) % 8; n > 0; n--) {
		bool is_python = rand_r(seed) % 2;
		end += sprintf(end, "%d=%s", rand_r(seed) % 3, is_python ? "p:" : "s");
		for (int field = is_python; field < 2; field++) {
			end = stpcpy(end, ":");
			for (int n_parts = rand_r(seed) % 6; n_parts > 0; n_parts--)
				end = stpcpy(end, parts[rand_r(seed) % ARRAY_SIZE(parts)]);
			end = stpcpy(end, is_python ? "p" : field ? "c" : "x");
		}
		end = stpcpy(end, " ");
	}
	return words;
}

static void no_two_functions_have_one_full_name(void **state UNUSED)
{
	unsigned seed = 1;
	for (int round = 0; round < 5000; round++) {
		CLEANUP(free) char *before = draw_words(&seed);
		CLEANUP(free) char *after = draw_words(&seed);
		CLEANUP(profile_free) struct profile *base = make_profile(before);
		CLEANUP(profile_free) struct profile *profile = make_profile(after);
		CLEANUP(function_set_free) struct function_set *set = NULL;
		assert_int_equal(function_set_new(profile, base, &set), 0);
		struct string_table names = { 0 };
		for (uint32_t id = 0; id < set->functions.n; id++) {
			CLEANUP(free) char *name = function_name(set, id, NAME_IN_FULL);
			if (string_table_add(&names, name, strlen(name)) != (int)id)
				fail_msg("\"%s\" twice, from %s and %s", name, before, after);
		}
		string_table_release(&names);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_shows_as_much_as_tells_it_apart),
		cmocka_unit_test(native_functions_go_by_source_and_binary),
		cmocka_unit_test(one_function_stays_one),
		cmocka_unit_test(a_name_does_not_repeat_what_the_report_shows),
		cmocka_unit_test(releases_are_one_file_unless_one_process_has_both),
		cmocka_unit_test(a_comparison_follows_a_deploy),
		cmocka_unit_test(a_file_that_falls_idle_is_not_one_that_wakes),
		cmocka_unit_test(no_two_functions_have_one_full_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
