/* The command line that shows a finding's evidence. */
#pragma once

#include "explain/explain.h"

/* As one line for a POSIX shell. */
void write_command(FILE *out, const struct explanation *explanation, const struct finding *finding);
