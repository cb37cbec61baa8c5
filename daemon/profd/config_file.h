/* profd.conf: see profd.conf(5). */
#pragma once

#include "profd/settings.h"

#define DEFAULT_CONFIG_PATH "/etc/profd.conf"

/* Logs each fault with its line, under the name @path. On failure @settings is partly changed. */
int config_parse(FILE *file, const char *path, struct settings *settings);
