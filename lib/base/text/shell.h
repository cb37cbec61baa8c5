/* Commands that people paste. */
#pragma once

#include "base/macro.h"

/* Quoted as far as a POSIX shell needs. */
void write_shell_word(FILE *out, const char *word);
