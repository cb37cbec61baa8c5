#include "profctl/doctor/process_runtimes.h"

#include <fnmatch.h>

/* A process may name itself anything, so the files in its stacks count before its name. */
static const struct {
	const char *runtime;
	const char *glob; /* for a file's name, or a process's */
} signs[] = {
	{ "", "" },
	{ RUNTIME_JAVA, "libjvm.so" },
	{ RUNTIME_JAVA, "java" },
	{ RUNTIME_RUBY, "libruby*" },
	{ RUNTIME_RUBY, "ruby*" },
	{ RUNTIME_PHP, "php*" },
	{ RUNTIME_PHP, "libphp*" },
	{ RUNTIME_NODE, "libnode.so*" },
	{ RUNTIME_NODE, "node" },
	{ RUNTIME_NODE, "nodejs" },
	{ RUNTIME_DOTNET, "libcoreclr.so" },
	{ RUNTIME_DOTNET, "dotnet" },
	{ RUNTIME_PYPY, "libpypy*" },
	{ RUNTIME_PYPY, "pypy*" },
	{ RUNTIME_PERL, "libperl.so*" },
	{ RUNTIME_PERL, "perl" },
	{ RUNTIME_PERL, "perl5*" },
	{ RUNTIME_ERLANG, "beam.*" },
	{ RUNTIME_LUAJIT, "libluajit*" },
	{ RUNTIME_LUAJIT, "luajit*" },
};

/* 0 if there is none. */
static uint8_t find_sign(const char *name)
{
	for (size_t i = 1; i < ARRAY_SIZE(signs); i++)
		if (fnmatch(signs[i].glob, name, 0) == 0)
			return i;
	return 0;
}

/* By stack: the innermost sign. */
static uint8_t *find_stack_signs(const struct profile *profile)
{
	CLEANUP(free) uint8_t *by_file = calloc(profile->files.n, 1);
	uint8_t *by_stack = by_file ? calloc(profile->nodes.n, 1) : NULL;
	if (!by_stack)
		return NULL;
	for (size_t id = 1; id < profile->files.n; id++)
		by_file[id] =
			find_sign(basename(profile_string(profile, profile->files.items[id].path)));
	for (size_t id = 1; id < profile->nodes.n; id++) {
		const struct profile_node *node = &profile->nodes.items[id];
		by_stack[id] =
			by_file[profile->frames.items[node->frame].file] ?: by_stack[node->parent];
	}
	return by_stack;
}

/* An exec changes the name, and keeps the pid. */
struct process_key {
	uint32_t pid;
	uint32_t comm;
};

typedef INTERNED(struct process_key) process_index;

static void process_index_release_cleanup(process_index *index)
{
	INTERNED_RELEASE(index);
}

const char **find_process_runtimes(const struct profile *profile)
{
	size_t n = profile->labels.n;
	CLEANUP(process_index_release) process_index processes = { 0 };
	CLEANUP(free) uint8_t *by_stack = find_stack_signs(profile);
	CLEANUP(free) uint8_t *by_process = calloc(n, 1);
	CLEANUP(free) int *process_of = calloc(n, sizeof(*process_of));
	CLEANUP(free) const char **runtimes = calloc(n, sizeof(*runtimes));
	if (!by_stack || !by_process || !process_of || !runtimes)
		return NULL;
	for (size_t id = 0; id < n; id++) {
		const struct profile_labels *labels = &profile->labels.items[id];
		struct process_key key = { labels->pid, labels->comm };
		process_of[id] = INTERN(&processes, &key);
		if (process_of[id] < 0)
			return NULL;
	}
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (by_stack[sample->stack])
			by_process[process_of[sample->labels]] = by_stack[sample->stack];
	for (size_t id = 0; id < n; id++) {
		const char *comm = profile_string(profile, profile->labels.items[id].comm);
		runtimes[id] = signs[by_process[process_of[id]] ?: find_sign(comm)].runtime;
	}
	return TAKE(runtimes);
}
