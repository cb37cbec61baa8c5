/* The privileged process. It sets sampling up, opens files for the worker, and keeps it running. */
#pragma once

#include "profd/config_file.h"

/* Returns the exit status. */
int monitor_main(const struct options *options);
