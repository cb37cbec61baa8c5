#include "runtime/runtime.h"

#include <fnmatch.h>

static const struct runtime *const runtimes[] = { &pypy_runtime, &cpython_runtime };

const struct runtime *runtime_of(const struct runtime_walk *walk)
{
	for (size_t i = 0; walk->runtime != RUNTIME_NONE && i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->id == walk->runtime)
			return runtimes[i];
	return NULL;
}

struct interpreter interpreter_identify(const struct object_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		struct interpreter found = { .runtime = runtimes[i] };
		if (runtimes[i]->recognise(file, &found))
			return found;
	}
	return (struct interpreter){ 0 };
}

bool interpreter_evaluates_in(const struct interpreter *interpreter, const char *symbol)
{
	if (!interpreter->runtime || interpreter->gap)
		return false;
	for (const char *const *glob = interpreter->runtime->evaluation_functions; *glob; glob++)
		if (fnmatch(*glob, symbol, 0) == 0)
			return true;
	return false;
}
