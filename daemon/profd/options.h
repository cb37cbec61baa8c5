/* profd's command line. */
#pragma once

#include "base/array.h"
#include "profd/settings.h"

enum {
	EXIT_USAGE = 2
};

struct given_option {
	const struct setting *setting;
	const char *value;
};

struct options {
	const char *config_path; /* NULL for the default, which need not exist */
	ARRAY(struct given_option) given;
};

/* Returns -1 to go on, or the status to exit with. */
int options_parse(int argc, char **argv, struct options *options);

/* The defaults, then the file, then the options. It logs why it fails. */
int options_load_settings(const struct options *options, struct settings *ret);
