#include "runtime/runtime.h"

#include <fnmatch.h>

const struct runtime *const runtime_table[] = { &pypy_runtime,	  &cpython_runtime, &ruby_runtime,
						&php_runtime,	  &perl_runtime,    &dotnet_runtime,
						&go_runtime,	  &hotspot_runtime, &v8_runtime,
						&readers_runtime, &jit_runtime,	    NULL };

const struct runtime *runtime_of(const struct runtime_walk *walk)
{
	for (size_t i = 0; walk->runtime != RUNTIME_NONE && runtime_table[i]; i++)
		if (runtime_table[i]->id == walk->runtime)
			return runtime_table[i];
	return NULL;
}

int runtimes_load(const struct object_file *file, struct unwind_table *table,
		  struct binary_runtimes *ret)
{
	*ret = (struct binary_runtimes){ 0 };
	for (size_t i = 0; runtime_table[i] && ret->n < ARRAY_SIZE(ret->items); i++) {
		struct runtime_binary found = { .runtime = runtime_table[i] };
		if (found.runtime->recognise && found.runtime->recognise(file, &found))
			ret->items[ret->n++] = found;
	}
	/* A stepper decides for itself, since it can do with less than recognise() needs. */
	int err = 0;
	for (size_t i = 0; runtime_table[i] && !err && !table->stepper; i++)
		if (runtime_table[i]->stepper)
			err = unwind_table_offer(table, file, runtime_table[i]->stepper);
	return err;
}

enum frame_gap runtimes_gap(const struct binary_runtimes *runtimes, const char *symbol)
{
	for (size_t i = 0; i < runtimes->n; i++) {
		const struct runtime_binary *binary = &runtimes->items[i];
		const struct interpreter *interpreter = binary->runtime->interpreter;
		if (binary->gap)
			return binary->gap;
		for (size_t j = 0; symbol && interpreter && interpreter->evaluation_functions[j];
		     j++)
			if (fnmatch(interpreter->evaluation_functions[j], symbol, 0) == 0)
				return GAP_FRAMES_UNREAD;
	}
	return GAP_NONE;
}

const struct runtime_binary *runtimes_find_walked(const struct binary_runtimes *runtimes,
						  const struct runtime_walk *walk)
{
	for (size_t i = 0; i < runtimes->n; i++) {
		const struct runtime_binary *binary = &runtimes->items[i];
		if (!binary->gap && binary->runtime->id == walk->runtime &&
		    binary->layout == walk->layout)
			return binary;
	}
	return NULL;
}
