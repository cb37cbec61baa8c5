/* The command line, and --help. */
#include "base/options/options.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

#define FAULT(fault, ...) (snprintf((fault)->text, sizeof((fault)->text), __VA_ARGS__), -EINVAL)

enum {
	MAX_FLAGS = 48,
	FIRST_LONG_ONLY = 256, /* getopt's code for the first flag, if that has no letter */
	MIN_HELP_COLUMN = 25,
};

static const struct flag help_flag = { 'h', "help", .help = "this text" };
static const struct flag version_flag = { 0, "version", .help = "the version" };

struct flag_index {
	char command[64]; /* the program and its verb */
	struct option options[MAX_FLAGS + 1];
	char letters[2 * MAX_FLAGS + 3];
	const struct flag *flags[MAX_FLAGS];
	void *fields[MAX_FLAGS];
	int n;
	const struct flag *operand; /* or NULL */
	void *operand_field;
	char ***command_field; /* or NULL */
};

static void add_flag(struct flag_index *index, const struct flag *flag, void *field)
{
	if (flag->letter == FLAG_OPERAND) {
		index->operand = flag;
		index->operand_field = field;
		return;
	}
	if (flag->letter == FLAG_COMMAND) {
		index->command_field = field;
		return;
	}
	assert(index->n < MAX_FLAGS);
	struct option *option = &index->options[index->n];
	option->name = flag->name;
	option->val = flag->letter ? flag->letter : FIRST_LONG_ONLY + index->n;
	if (flag->value)
		option->has_arg = flag->value[0] == '[' ? optional_argument : required_argument;
	if (flag->letter)
		sprintf(strchr(index->letters, '\0'), "%c%s", flag->letter, flag->value ? ":" : "");
	index->flags[index->n] = flag;
	index->fields[index->n++] = field;
}

/* Gives the width. With no @out, it only measures. */
static int write_synopsis(FILE *out, const struct flag *flag)
{
	char text[80], letter[] = { '-', flag->letter, ',', '\0' };
	int width = snprintf(text, sizeof(text), "  %3s --%s%s%s", flag->letter ? letter : "",
			     flag->name, flag->value && flag->value[0] != '[' ? " " : "",
			     flag->value ?: "");
	if (out)
		fputs(text, out);
	return width;
}

static void write_flag(FILE *out, const struct flag *flag, int column)
{
	fprintf(out, "%*s  %s\n", column - write_synopsis(out, flag), "", flag->help);
}

static void write_help(FILE *out, const struct program *program, const struct flag_group *groups,
		       const struct flag_index *index)
{
	int column = MIN_HELP_COLUMN;
	for (int i = 0; i < index->n; i++)
		column = MAX(column, write_synopsis(NULL, index->flags[i]));

	fprintf(out, "Usage: %s [OPTION]...%s%s\n\n%s\n", index->command, index->operand ? " " : "",
		index->operand ? index->operand->name : "", program->help.about);
	for (const struct flag_group *group = groups; group->flags; group++) {
		fprintf(out, "\n%s:\n", group->heading);
		for (const struct flag *flag = group->flags; flag->name; flag++)
			if (flag->letter != FLAG_OPERAND && flag->letter != FLAG_COMMAND)
				write_flag(out, flag, column);
		if (group == groups && program->version) {
			write_flag(out, &help_flag, column);
			write_flag(out, &version_flag, column);
		}
	}
	if (program->help.examples)
		fprintf(out, "\nExamples:\n%s", program->help.examples);
	fprintf(out, "\nSee %s.\n", program->manual);
}

/* The position of the flag that getopt calls @code, or -1. */
static int find_flag(const struct flag_index *index, int code)
{
	int i = index->n - 1;
	while (i >= 0 && index->options[i].val != code)
		i--;
	return i;
}

/* Why getopt refused an option. @argument is the last that it has read to the end. */
static int refuse_option(const struct program *program, const struct flag_index *index,
			 const char *argument, struct options_fault *fault)
{
	int known = find_flag(index, optopt);
	if (known >= 0)
		return FAULT(fault, "--%s takes no value", index->flags[known]->name);

	char letter[] = { '-', (char)optopt };
	const char *name = optopt ? letter : argument;
	int length = optopt ? 2 : (int)strcspn(argument, "=");
	for (int i = 0; length > 2 && i < index->n; i++)
		if (strncmp(index->flags[i]->name, name + 2, length - 2) == 0)
			return FAULT(fault,
				     "%.*s is short for more than one option; see '%s --help'",
				     length, name, index->command);
	if (program->verb)
		return FAULT(fault, "%s has no option %.*s; see '%s --help'", program->verb, length,
			     name, index->command);
	return FAULT(fault, "%.*s is not an option; see '%s --help'", length, name, index->command);
}

static int take_operands(const struct program *program, const struct flag_index *index, int argc,
			 char **argv, struct options_fault *fault)
{
	if (index->operand &&
	    (optind == argc || index->operand->parse(argv[optind++], index->operand_field)))
		return FAULT(fault, "%s needs a %s; see '%s --help'",
			     program->verb ?: program->name, index->operand->name, index->command);
	if (optind == argc)
		return 0;
	/* A lone dash is a stray value rather than a command, unless "--" says otherwise. */
	if (index->command_field &&
	    (argv[optind][0] != '-' || strcmp(argv[optind - 1], "--") == 0)) {
		*index->command_field = argv + optind;
		return 0;
	}
	if (program->hides_values)
		return FAULT(fault, "it takes only options; see '%s --help'", index->command);
	return FAULT(fault, "unexpected argument '%.200s'; %s", argv[optind],
		     access(argv[optind], F_OK) == 0 ? program->file_hint
						     : "a value with spaces needs quotes");
}

int options_parse(const struct program *program, const struct flag_group *groups, int argc,
		  char **argv, FILE *out, struct options_fault *fault)
{
	/* The colon keeps getopt from printing, and the plus from looking past an operand. */
	struct flag_index index = { .letters = "+:" };
	snprintf(index.command, sizeof(index.command), "%s%s%s", program->name,
		 program->verb ? " " : "", program->verb ?: "");
	for (const struct flag_group *group = groups; group->flags; group++)
		for (const struct flag *flag = group->flags; flag->name; flag++)
			add_flag(&index, flag, (char *)group->target + flag->offset);
	add_flag(&index, &help_flag, NULL);
	if (program->version)
		add_flag(&index, &version_flag, NULL);

	const char *letters = index.command_field ? index.letters : index.letters + 1;
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, letters, index.options, NULL)) >= 0;) {
		if (code == ':')
			return FAULT(fault, "%s needs a value", argv[optind - 1]);
		if (code == '?')
			return refuse_option(program, &index, argv[optind - 1], fault);
		int i = find_flag(&index, code);
		const struct flag *flag = index.flags[i];
		if (flag == &help_flag)
			write_help(out, program, groups, &index);
		if (flag == &version_flag)
			fprintf(out, "%s %s\n", program->name, program->version);
		if (!flag->parse)
			return OPTIONS_ANSWERED;

		const char *problem = flag->parse(optarg, index.fields[i]);
		if (problem && program->hides_values)
			return FAULT(fault, "--%s: %s", flag->name, problem);
		if (problem)
			return FAULT(fault, "--%s '%.200s': %s", flag->name, optarg ?: "", problem);
	}
	return take_operands(program, &index, argc, argv, fault);
}
