#include "profctl/cli/command_line.h"

#include "profctl/cli/message.h"

int parse_command_line(int argc, char **argv, const struct command_help *help,
		       const struct flag_group *groups)
{
	const struct program program = { .name = "profctl",
					 .verb = argv[0],
					 .manual = "profctl(1)",
					 .file_hint = "a recording is read with -i FILE",
					 .help = *help };
	struct options_fault fault;
	int result = options_parse(&program, groups, argc, argv, stdout, &fault);
	if (result == OPTIONS_ANSWERED)
		exit(EXIT_SUCCESS);
	return result < 0 ? FAIL_USAGE("%s", fault.text) : 0;
}
