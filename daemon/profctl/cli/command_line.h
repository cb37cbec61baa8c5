/* A verb's command line. */
#pragma once

#include "base/array.h"
#include "base/options/options.h"
#include "profctl/verbs.h"

/* Returns 0 or an exit status. After --help, it exits. @groups ends with a zeroed entry. */
int parse_command_line(int argc, char **argv, const struct command_help *help,
		       const struct flag_group *groups);
