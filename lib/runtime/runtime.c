#include "runtime/runtime.h"

#include <fnmatch.h>

#include "object/symbol_address.h"

const struct runtime *const runtime_table[] = { &pypy_runtime,	 &luajit_runtime,
						&erlang_runtime, &cpython_runtime,
						&ruby_runtime,	 &php_runtime,
						&perl_runtime,	 &dotnet_runtime,
						&go_runtime,	 &hotspot_runtime,
						&v8_runtime,	 &readers_runtime,
						&jit_runtime,	 NULL };

const struct runtime *runtime_of(const struct runtime_walk *walk)
{
	for (size_t i = 0; walk->runtime != RUNTIME_NONE && runtime_table[i]; i++)
		if (runtime_table[i]->id == walk->runtime)
			return runtime_table[i];
	return NULL;
}

static void find_starts(struct runtime_binary *binary, const struct unwind_table *table)
{
	uint64_t start;
	for (size_t i = 0; i < ARRAY_SIZE(binary->found); i++)
		if (binary->found[i].symbol &&
		    unwind_table_function(table, binary->found[i].start, &start))
			binary->found[i].start = start;
}

static uint64_t find_dynamic_address(const struct object_file *file)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_DYNAMIC)
			return segment.p_vaddr;
	return 0;
}

bool runtimes_need_whole(const struct object_file *file)
{
	for (size_t i = 0; runtime_table[i]; i++)
		if (runtime_table[i]->whole_file_sign &&
		    object_exported_address(file, runtime_table[i]->whole_file_sign))
			return true;
	return false;
}

static int copy_constants(struct runtime_binary *binary, const struct object_file *file)
{
	struct file_range *place = &binary->constants_place;
	if (!place->size)
		return 0;
	binary->constants = malloc(place->size);
	place->size = binary->constants ? source_read(&(struct byte_source){ .fd = file->fd },
						      place->offset, binary->constants, place->size)
					: 0;
	return binary->constants ? 0 : -ENOMEM;
}

void runtimes_release(struct binary_runtimes *runtimes)
{
	for (size_t i = 0; i < runtimes->n; i++)
		free(runtimes->items[i].constants);
	*runtimes = (struct binary_runtimes){ 0 };
}

size_t runtimes_bytes(const struct binary_runtimes *runtimes)
{
	size_t bytes = 0;
	for (size_t i = 0; i < runtimes->n; i++)
		bytes += runtimes->items[i].constants_place.size;
	return bytes;
}

int runtimes_load(const struct object_file *file, struct unwind_table *table,
		  struct binary_runtimes *ret)
{
	*ret = (struct binary_runtimes){ 0 };
	for (size_t i = 0; runtime_table[i] && ret->n < ARRAY_SIZE(ret->items); i++) {
		struct runtime_binary found = { .runtime = runtime_table[i] };
		if (found.runtime->recognise && found.runtime->recognise(file, &found))
			ret->items[ret->n++] = found;
		if (found.jit_host.entry)
			table->jit_host = found.jit_host;
	}
	int err = 0;
	for (size_t i = 0; i < ret->n; i++) {
		find_starts(&ret->items[i], table);
		err = err ?: copy_constants(&ret->items[i], file);
	}
	ret->dynamic_address = ret->n ? find_dynamic_address(file) : 0;
	/* A stepper decides for itself, since it can do with less than recognise() needs. */
	for (size_t i = 0; runtime_table[i] && !err && !table->stepper; i++)
		if (runtime_table[i]->stepper)
			err = unwind_table_offer(table, file, runtime_table[i]->stepper);
	return err;
}

static bool matches_any(const char *const *globs, const char *symbol)
{
	for (; symbol && globs && *globs; globs++)
		if (fnmatch(*globs, symbol, 0) == 0)
			return true;
	return false;
}

static const char *found_symbol(const struct runtime_binary *binary, uint64_t start)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary->found); i++)
		if (binary->found[i].start == start)
			return binary->found[i].symbol;
	return NULL;
}

void runtimes_flag_frame(const struct binary_runtimes *runtimes, const char *symbol, uint64_t start,
			 struct profile_frame *frame)
{
	for (size_t i = 0; i < runtimes->n && !frame_gap(frame); i++) {
		const struct runtime_binary *binary = &runtimes->items[i];
		const struct interpreter *interpreter = binary->runtime->interpreter;
		const char *name = found_symbol(binary, start) ?: symbol;
		if (binary->gap)
			frame_set_gap(frame, binary->gap);
		else if (interpreter && matches_any(interpreter->evaluation_functions, name))
			frame_set_gap(frame, GAP_FRAMES_UNREAD);
		else if (interpreter && matches_any(interpreter->handlers, name))
			frame->flags |= FRAME_HANDLER;
	}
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
