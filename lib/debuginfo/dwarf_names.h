/* The names of functions in DWARF, spelt as their symbols would be. */
#pragma once

#include <elfutils/libdw.h>

#include "symbol/demangle.h"

/* The entry that all copies of a function, inlined or not, refer to. */
Dwarf_Die dwarf_function_origin(Dwarf_Die die);

/* Borrowed from the DWARF or from @scratch. "" if there is none. */
const char *dwarf_function_name(Dwarf_Die *origin, char scratch[MAX_NAME_SIZE]);
