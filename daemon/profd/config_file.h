/* Where the settings come from: the defaults, then profd.conf(5), then the command line. */
#pragma once

#include "profd/settings.h"

/* The command line. It is read again at each reload, since it outranks the file. */
struct options {
	int argc;
	char **argv;
};

/* Answers --help and --version, and logs a fault. Returns -1 to go on, or the status to exit with.
 */
int options_check(const struct options *options);

/* It logs why it fails. */
int options_load_settings(const struct options *options, struct settings *ret);

/* Logs each fault with its line, under the name @path. On failure @settings is partly changed. */
int config_parse(FILE *file, const char *path, struct settings *settings);
