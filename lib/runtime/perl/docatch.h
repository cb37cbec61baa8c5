/*
 * An eval in a sub that C has called needs a setjmp() of its own. So Perl's docatch() makes one,
 * and calls the evaluation function again for the rest of the same run. It is static, and so has no
 * name in a stripped binary.
 */
#pragma once

#include "base/reader.h"

enum {
	PERL_TRY_CODE_BYTES = 1024
};

/* The function that pp_entertry(), whose @code is at @address, hands itself to; or 0. */
uint64_t perl_find_docatch(struct reader code, uint64_t address);
