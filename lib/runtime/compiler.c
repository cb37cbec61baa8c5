#include "runtime/compiler.h"

#include <assert.h>

#include "runtime/runtime.h"

int compilers_open(struct compilers *compilers)
{
	for (const struct runtime *const *runtime = runtime_table; *runtime; runtime++) {
		const struct compiler *hooks = (*runtime)->compiler;
		if (!hooks)
			continue;
		assert(compilers->n < MAX_COMPILERS);
		void *state = hooks->open(&compilers->context, compilers->n);
		if (!state)
			return -ENOMEM;
		compilers->items[compilers->n].hooks = hooks;
		compilers->items[compilers->n++].state = state;
	}
	return 0;
}

void *compilers_find(const struct compilers *compilers, const struct compiler *hooks)
{
	size_t i = 0;
	while (compilers->items[i].hooks != hooks)
		i++;
	return compilers->items[i].state;
}

void compilers_see_mapping(struct compilers *compilers, struct process *process,
			   const struct reported_mapping *mapping, bool is_new)
{
	for (size_t i = 0; i < compilers->n; i++)
		compilers->items[i].hooks->see_mapping(compilers->items[i].state, process, mapping,
						       is_new);
}

int compilers_name(struct compilers *compilers, struct code_query *query)
{
	int n_ids = 0;
	for (size_t i = 0; !n_ids && i < compilers->n; i++)
		if (compilers->items[i].hooks->name)
			n_ids = compilers->items[i].hooks->name(compilers->items[i].state, query);
	return n_ids;
}

struct compiler_status compilers_advance(struct compilers *compilers)
{
	struct compiler_status all = { .deadline_ns = INT64_MAX };
	for (size_t i = 0; i < compilers->n; i++) {
		struct compiler_status one =
			compilers->items[i].hooks->advance(compilers->items[i].state);
		all.bytes += one.bytes;
		all.deadline_ns = MIN(all.deadline_ns, one.deadline_ns);
	}
	return all;
}

void compilers_expire(struct compilers *compilers)
{
	for (size_t i = 0; i < compilers->n; i++)
		compilers->items[i].hooks->expire(compilers->items[i].state);
}
