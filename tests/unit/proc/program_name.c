#include "proc/program_name.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* In @line, '|' ends an argument. With no @path, that is the first argument. */
static void expect(const char *name, const char *path, const char *line)
{
	char *arguments = strdupa(line), found[PROGRAM_NAME_SIZE];
	for (char *bar = arguments; (bar = strchr(bar, '|'));)
		*bar++ = '\0';
	program_name(&(struct command){ path ?: arguments, "file", arguments, strlen(line) },
		     found);
	if (strcmp(found, name) != 0)
		fail_msg("%s is called %s, and not %s", line, found, name);
}

static void an_interpreter_goes_by_its_script(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "app.py", "/usr/bin/python3|/srv/app.py|secret|" },
		{ "app.py", "python3.13t|-uB|-W|error|-Xdev|--|app.py|-c|secret|" },
		{ "my app.py", "pypy3|-OO|my app.py|" },
		{ "http.server", "python|-um|http.server|secret|" },
		{ "pip", "python|-mpip|secret|" },
		{ "shop.jar", "java|-Dkey=secret|-jar|-Xmx1g|/opt/shop.jar|secret|" },
		{ "a.Main", "java|-ea|-cp|secret.jar|--add-opens|x/y=z|--add-reads=x|a.Main|" },
		{ "a.Main", "java|-p|mods|-m|shop/a.Main|secret|" },
		{ "s.js", "node|-r|secret|--max-old-space-size=9|--no-warnings|s.js|" },
		{ "a.rb", "ruby3.1|-W0|-I|lib|-rjson|--yjit|--disable|gems|a.rb|" },
		{ "a.pl", "perl|-wT|-Mstrict|-i.bak|-I|lib|a.pl|secret|" },
		{ "artisan", "php8.2|-d|key=secret|artisan|secret|" },
		{ "a.php", "php|-f|a.php|secret|" },
		{ "Shop.dll", "dotnet|exec|--depsfile|x.dll|Shop.dll|secret|" },
		{ "a.sh", "bash|--norc|-euo|pipefail|+x|+O|extglob|./a.sh|secret|" },
		{ "a.ksh", "ksh|-e|/opt/a.ksh|" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect(cases[i][0], NULL, cases[i][1]);
}

static void no_other_argument_becomes_a_name(UNUSED void **state)
{
	static const char *const lines[] = {
		"python3|",
		"python3|-c|secret|secret|",
		"python3|-ucsecret|secret|",
		"python3|-|secret|",
		"python3|--|-|secret|",
		"python3|-W|secret|",
		"python3|--new|secret|app.py|",
		"python3|/dev/stdin|secret|",
		"python3|-u|cut-off-secre",
		"java|@options|secret|",
		"java|--new|secret|Main|",
		"java|--module=a/b|secret|",
		"node|-e|secret|",
		"node|-pe|secret|",
		"node|--eval=secret|secret|",
		"node|--print|secret|",
		"node|--new|secret|s.js|",
		"node|.|secret|",
		"ruby|-ne|secret|",
		"perl|-lane|secret|",
		"perl|-E|secret|",
		"perl|-i -e|secret|",
		"perl|-pie|s/a/secret|",
		"python3|print(secret)|",
		"bash|mysql -psecret|",
		"zsh|-O|a.sh|secret|",
		"php|-r|secret|",
		"php|--|secret|",
		"php|-S|secret|",
		"dotnet|nuget|secret|",
		"sh|-c|secret|secret|",
		"sh|+c|secret|",
		"bash|-lc|secret|",
		"bash|-oc|pipefail|secret|",
		"bash|-s|secret|",
		"bash|/dev/fd/63|secret|",
		"ksh|echo secret|",
		"fish|-C|secret|",
		"mysql|secret|",
		"python-config|secret|",
		"shred|secret|",
	};
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		CLEANUP(free) char *own_name = strndup(lines[i], strcspn(lines[i], "|"));
		expect(own_name, NULL, lines[i]);
	}
}

static void a_title_is_no_name(UNUSED void **state)
{
	expect("nginx", "/usr/sbin/nginx", "nginx: worker process|||");
	expect("gunicorn", "/usr/bin/gunicorn", "gunicorn: master [secret]|||");
	expect("python3", "/usr/bin/python3", "worker|secret|");
	expect("python3", "/usr/bin/python3", "python3: secret|secret|");
	expect("perl", "/usr/bin/perl", "perl|     |");
	char name[PROGRAM_NAME_SIZE];
	program_name_from_comm("gunicorn: secret", 16, name);
	assert_string_equal(name, "gunicorn");
}

static void a_path_that_says_nothing_leaves_the_executable(UNUSED void **state)
{
	expect("file", "", "title|");
	expect("file", "/proc/self/exe", "title|");
	expect("file", "/dev/fd/3", "title|");
	expect("backup", "./backup", "/bin/sh|-e|./backup|secret|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_interpreter_goes_by_its_script),
		cmocka_unit_test(no_other_argument_becomes_a_name),
		cmocka_unit_test(a_title_is_no_name),
		cmocka_unit_test(a_path_that_says_nothing_leaves_the_executable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
