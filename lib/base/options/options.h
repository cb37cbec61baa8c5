/*
 * An option is declared once, as a row of a table of flags. The table drives the command line,
 * --help, and a configuration file, whose keys are the flags' names.
 */
#pragma once

#include "base/macro.h"

/*
 * Stores @text in @field, and returns NULL, or else what is wrong, without quoting @text. @text is
 * NULL if the flag came with no value. One from a file does not outlive the call.
 */
typedef const char *flag_parser(const char *text, void *field);

/* As a flag's letter, it stands for the one argument that is no option, and must be given. */
#define FLAG_OPERAND '\1'
/* Likewise for a command, which ends the options. Its field, a char **, gets all the rest. */
#define FLAG_COMMAND '\2'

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
	const char *examples; /* or NULL */
};

struct program {
	const char *name;
	const char *verb;	 /* or NULL */
	const char *version;	 /* what --version prints, or NULL if there is no such option */
	const char *manual;	 /* such as "profd(8)" */
	const char *keys_manual; /* the page that lists the keys of its file */
	const char *file_hint;	 /* what to tell someone who names a file with no option */
	bool hides_values;	 /* faults quote no value, for it may be a misplaced secret */
	struct command_help help;
};

/* One line for the user. It may quote any bytes that the user gave. */
struct options_fault {
	char text[640];
};

enum {
	OPTIONS_ANSWERED = 1,
	MAX_FILE_FAULTS = 20,
	EXIT_USAGE = 2, /* a program's status when its options or settings make no sense */
};

/*
 * Fills the targets of @groups, which ends with a zeroed entry. Returns 0, -EINVAL with @fault, or
 * OPTIONS_ANSWERED once it has written to @out what --help or --version asks for. It uses getopt's
 * state, so it is for one thread.
 */
int options_parse(const struct program *program, const struct flag_group *groups, int argc,
		  char **argv, FILE *out, struct options_fault *fault);

/*
 * Reads lines of "key = value" into @target, as profd.conf(5) describes. It goes on after a fault,
 * and returns how many it found. Each names @path and its line.
 */
size_t options_read_file(const struct program *program, const struct flag *keys, void *target,
			 FILE *file, const char *path,
			 struct options_fault faults[MAX_FILE_FAULTS]);

flag_parser flag_true;	   /* bool: true, unless a file says "no" or the like */
flag_parser flag_text;	   /* const char *, borrowed and not empty */
flag_parser flag_path;	   /* char[PATH_MAX], not empty */
flag_parser flag_limit;	   /* size_t: a count, where 0 and "all" give SIZE_MAX */
flag_parser flag_duration; /* int64_t, above 0 */

/* For flags with a range of their own. Each is false if @text is no such value. */

/* A decimal number above 0 and up to @max, which @unit may follow. */
bool parse_number(const char *text, const char *unit, double max, double *ret);
bool parse_count(const char *text, const char *unit, uint64_t max, uint64_t *ret);

/* Bytes, perhaps with K, M, G or T, which are powers of 1024. */
bool parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *ret);

/* It needs a unit: "14" would hardly mean seconds, and as an age it would delete two weeks. */
bool parse_duration_within(const char *text, int64_t min_ns, int64_t max_ns, int64_t *ret_ns);

/* Reads a whole number from the start of *@text. */
bool take_uint32(const char **text, uint32_t *ret);
