/* PyPy's frames have numbers for names: see docs/runtimes.md. It is known only so as to say so. */
#include "object/symbol_address.h"
#include "runtime/runtime.h"

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	ret->gap = GAP_NAMES_UNREACHABLE;
	return strstr(basename(file->path), "pypy") &&
	       object_symbol_address(file, "pypy_main_startup");
}

const struct runtime pypy_runtime = { .recognise = recognise };
