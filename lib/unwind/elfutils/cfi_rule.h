/* Turns libdw's description of one address into a rule. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/rule_program.h"

/* A rule that does not fit the compact form is added to @programs. */
struct rule rule_from_cfi(Dwarf_Frame *frame, const struct architecture *architecture,
			  struct rule_programs *programs);
