/* A verb's options are declared once, in tables that drive both parsing and --help. */
#pragma once

#include "base/array.h"

/* Stores @text in @field, and returns NULL, or else what is wrong with @text. */
typedef const char *flag_parser(const char *text, void *field);

/* As a flag's letter, it stands for the one argument that is no option, and must be given. */
#define FLAG_OPERAND '\1'

struct flag {
	char letter; /* or 0 */
	const char *name;
	const char *value; /* what --help calls it: NULL for none, in brackets if optional */
	const char *help;
	flag_parser *parse;
	size_t offset; /* of the field in the group's target */
};

struct flag_group {
	const char *heading;
	const struct flag *flags; /* ends with an entry that has no name */
	void *target;
};

struct command_help {
	const char *about;
	const char *examples;
};

/* Returns 0 or an exit status. After --help, it exits. @groups ends with a zeroed entry. */
int parse_command_line(int argc, char **argv, const struct command_help *help,
		       const struct flag_group *groups);

flag_parser flag_true;	   /* bool */
flag_parser flag_text;	   /* const char *, borrowed and not empty */
flag_parser flag_limit;	   /* size_t: a count, where 0 and "all" give SIZE_MAX */
flag_parser flag_duration; /* int64_t, above 0 */

/* Reads a whole number from the start of *@text. */
bool take_uint32(const char **text, uint32_t *ret);
