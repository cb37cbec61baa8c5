#include "profctl/cli/command_line.h"

#include <assert.h>
#include <ctype.h>
#include <getopt.h>

#include "base/time/timespec.h"
#include "profctl/cli/message.h"

enum {
	MAX_FLAGS = 48,
	FIRST_LONG_ONLY = 256, /* getopt's code for the first flag, if that has no letter */
	HELP_COLUMN = 25,
};

struct flag_index {
	struct option options[MAX_FLAGS + 2];
	char letters[2 * MAX_FLAGS + 3];
	const struct flag *flags[MAX_FLAGS];
	void *fields[MAX_FLAGS];
	int n;
	const struct flag *operand; /* or NULL */
	void *operand_field;
};

static void index_flags(struct flag_index *index, const struct flag_group *groups)
{
	char *letter = stpcpy(index->letters, ":h");
	for (const struct flag_group *group = groups; group->flags; group++)
		for (const struct flag *flag = group->flags; flag->name; flag++) {
			if (flag->letter == FLAG_OPERAND) {
				index->operand = flag;
				index->operand_field = (char *)group->target + flag->offset;
				continue;
			}
			assert(index->n < MAX_FLAGS);
			struct option *option = &index->options[index->n];
			option->name = flag->name;
			option->val = flag->letter ? flag->letter : FIRST_LONG_ONLY + index->n;
			if (flag->value)
				option->has_arg = flag->value[0] == '[' ? optional_argument
									: required_argument;
			if (flag->letter)
				*letter++ = flag->letter;
			if (flag->letter && flag->value)
				*letter++ = ':';
			index->flags[index->n] = flag;
			index->fields[index->n++] = (char *)group->target + flag->offset;
		}
	index->options[index->n] = (struct option){ .name = "help", .val = 'h' };
}

static void print_help(const char *verb, const struct command_help *help,
		       const struct flag_group *groups, const struct flag *operand)
{
	printf("Usage: profctl %s [OPTION]...%s%s\n\n%s\n", verb, operand ? " " : "",
	       operand ? operand->name : "", help->about);
	for (const struct flag_group *group = groups; group->flags; group++) {
		printf("\n%s:\n", group->heading);
		for (const struct flag *flag = group->flags; flag->name; flag++) {
			if (flag == operand)
				continue;
			int width =
				flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
			width += printf("--%s", flag->name);
			if (flag->value)
				width += printf(flag->value[0] == '[' ? "%s" : " %s", flag->value);
			printf("%*s  %s\n", MAX(HELP_COLUMN - width, 0), "", flag->help);
		}
	}
	printf("\nExamples:\n%s\nSee profctl(1).\n", help->examples);
}

int parse_command_line(int argc, char **argv, const struct command_help *help,
		       const struct flag_group *groups)
{
	struct flag_index index = { 0 };
	index_flags(&index, groups);

	optind = 0;
	for (int code; (code = getopt_long(argc, argv, index.letters, index.options, NULL)) >= 0;) {
		if (code == 'h') {
			print_help(argv[0], help, groups, index.operand);
			exit(EXIT_SUCCESS);
		}
		if (code == ':')
			return FAIL_USAGE("%s needs a value", argv[optind - 1]);
		if (code == '?' && optopt > 0 && optopt < FIRST_LONG_ONLY)
			return FAIL_USAGE("%s has no option -%c; see 'profctl %s --help'", argv[0],
					  optopt, argv[0]);
		if (code == '?')
			return FAIL_USAGE("%s has no option %.*s; see 'profctl %s --help'", argv[0],
					  (int)strcspn(argv[optind - 1], "="), argv[optind - 1],
					  argv[0]);

		int i = 0;
		while (index.options[i].val != code)
			i++;
		const char *problem = index.flags[i]->parse(optarg, index.fields[i]);
		if (problem)
			return FAIL_USAGE("--%s '%.200s': %s", index.flags[i]->name,
					  optarg ? optarg : "", problem);
	}
	if (index.operand &&
	    (optind == argc || index.operand->parse(argv[optind++], index.operand_field)))
		return FAIL_USAGE("%s needs a %s; see 'profctl %s --help'", argv[0],
				  index.operand->name, argv[0]);
	if (optind < argc)
		return FAIL_USAGE("unexpected argument '%s'; %s", argv[optind],
				  access(argv[optind], F_OK) == 0
					  ? "a recording is read with -i FILE"
					  : "a value with spaces needs quotes");
	return 0;
}

const char *flag_true(UNUSED const char *text, void *field)
{
	*(bool *)field = true;
	return NULL;
}

const char *flag_text(const char *text, void *field)
{
	*(const char **)field = text;
	return *text ? NULL : "the value is empty";
}

bool take_uint32(const char **text, uint32_t *ret)
{
	if (!isdigit((unsigned char)**text))
		return false;
	unsigned long long value = strtoull(*text, (char **)text, 10);
	*ret = value;
	return value <= UINT32_MAX;
}

const char *flag_limit(const char *text, void *field)
{
	uint32_t limit = 0;
	if (strcasecmp(text, "all") != 0 && (!take_uint32(&text, &limit) || *text))
		return "expected a whole number, or 'all'";
	*(size_t *)field = limit ? limit : SIZE_MAX;
	return NULL;
}

const char *flag_duration(const char *text, void *field)
{
	int err = parse_duration(text, field);
	if (err == -ERANGE)
		return "too long";
	return err < 0 || *(int64_t *)field == 0 ? "expected a duration, such as 30s, 5m or 1h30m"
						 : NULL;
}
