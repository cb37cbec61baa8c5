/* Files of "key = value" lines, as people type them. */
#include <ctype.h>
#include <string.h>

#include "base/lines.h"
#include "base/options/options.h"
#include "base/text/typed.h"

#define PROBLEM_SIZE 330 /* leaves room in a fault for the path */

/* Whether @typed is @key in any case, and with '_' or ' ' for '-'. */
static bool key_matches(const char *key, const char *typed)
{
	for (; *key && *typed; key++, typed++)
		if (*key != (*typed == '_' || *typed == ' ' ? '-' : tolower((unsigned char)*typed)))
			return false;
	return *key == *typed;
}

/* Blank, a comment, or the program's name in brackets. */
static bool sets_nothing(const struct program *program, const char *line)
{
	char section[64];
	snprintf(section, sizeof(section), "[%s]", program->name);
	return !*line || is_comment_mark(*line) || strcasecmp(line, section) == 0;
}

#define REFUSE(...) (snprintf(problem, PROBLEM_SIZE, __VA_ARGS__), false)

/* False if @line is wrong, and then @problem says how. */
static bool apply_line(const struct program *program, const struct flag *key, void *target,
		       char *line, char problem[PROBLEM_SIZE])
{
	const char *typed = trim(strsep(&line, "="));
	bool hides = program->hides_values;
	if (!line)
		return hides ? REFUSE("expected 'key = value'")
			     : REFUSE("expected 'key = value', but found '%.80s'", typed);

	while (key->name && !key_matches(key->name, typed))
		key++;
	if (!key->name)
		return hides ? REFUSE("unknown key; see %s", program->keys_manual)
			     : REFUSE("unknown key '%.80s'; see %s", typed, program->keys_manual);

	const char *value = bare_value(trim(line));
	const char *wrong = key->parse(value, (char *)target + key->offset);
	if (wrong)
		return hides ? REFUSE("%s: %s", key->name, wrong)
			     : REFUSE("%s is '%.80s': %s", key->name, value, wrong);
	return true;
}

size_t options_read_file(const struct program *program, const struct flag *keys, void *target,
			 FILE *file, const char *path, struct options_fault faults[MAX_FILE_FAULTS])
{
	CLEANUP(free) char *text = NULL;
	const char *unreadable = read_lines(file, &text);
	if (unreadable) {
		snprintf(faults->text, sizeof(faults->text), "cannot read %.280s: %s", path,
			 unreadable);
		return 1;
	}
	make_spaces_plain(text);

	size_t n = 0, number = 1;
	for (char *rest = text, problem[PROBLEM_SIZE]; rest && n < MAX_FILE_FAULTS; number++) {
		char *line = trim(strsep(&rest, "\n"));
		if (!sets_nothing(program, line) &&
		    !apply_line(program, keys, target, line, problem))
			snprintf(faults[n++].text, sizeof(faults->text), "%.280s:%zu: %s", path,
				 number, problem);
	}
	return n;
}
