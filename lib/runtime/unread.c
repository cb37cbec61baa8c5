/*
 * The runtimes whose frames profd does not read: see docs/runtimes.md. They are known so as to say
 * so, and to keep their native stacks whole.
 */
#include "object/symbol_address.h"
#include "runtime/runtime.h"

static bool recognise_pypy(const struct object_file *file, struct runtime_binary *ret)
{
	ret->gap = GAP_NAMES_UNREACHABLE;
	return object_exported_address(file, "pypy_main_startup");
}

const struct runtime pypy_runtime = { .recognise = recognise_pypy };

static bool recognise_luajit(const struct object_file *file, struct runtime_binary *ret)
{
	ret->gap = GAP_NAMES_UNREACHABLE;
	return object_exported_address(file, "luaJIT_setmode");
}

const struct runtime luajit_runtime = { .recognise = recognise_luajit };

/* It has no gap, since a flag makes it write a perf map. */
static bool recognise_erlang(const struct object_file *file, struct runtime_binary *ret)
{
	if (!object_exported_address(file, "erts_schedule"))
		return false;
	ret->jit_host =
		(struct jit_host){ .entry = JIT_FOR_GOOD,
				   .function = object_symbol_address(file, "process_main") };
	return true;
}

const struct runtime erlang_runtime = { .recognise = recognise_erlang };
