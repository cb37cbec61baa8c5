/*
 * C++'s new and delete. The runtime's own call malloc, but jemalloc's and tcmalloc's do not. All
 * their arguments travel in integer registers, so one signature serves for each kind.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/sampling.h"

typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *block, size_t second, size_t third);

enum new_flag {
	IS_ALIGNED = 1 << 0,
	MAY_FAIL = 1 << 1,
};

/* clang-format off */
#define NEW_OPERATORS(X)                                                     \
	X(m, 0) X(mRKSt9nothrow_t, MAY_FAIL) X(mSt11align_val_t, IS_ALIGNED) \
	X(mSt11align_val_tRKSt9nothrow_t, IS_ALIGNED | MAY_FAIL)
#define DELETE_OPERATORS(X)                                                  \
	X(Pv) X(Pvm) X(PvRKSt9nothrow_t) X(PvSt11align_val_t)                \
	X(PvmSt11align_val_t) X(PvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */

/* Written once, as the program starts. NULL where the program began without a C++ runtime. */
#define NEW_FIELDS(suffix, flags) new_operator *nw##suffix, *na##suffix;
#define DELETE_FIELDS(suffix) delete_operator *dl##suffix, *da##suffix;
static struct {
	NEW_OPERATORS(NEW_FIELDS)
	DELETE_OPERATORS(DELETE_FIELDS)
	bool are_found;
} real;

#define FIND(name) real.name = dlsym(RTLD_NEXT, "_Z" #name);
#define FIND_NEW(suffix, flags) FIND(nw##suffix) FIND(na##suffix)
#define FIND_DELETE(suffix) FIND(dl##suffix) FIND(da##suffix)

/* Another library's constructor may come before ours. */
__attribute__((constructor, noinline)) static void find_real(void)
{
	if (!real.are_found && dlsym(RTLD_NEXT, "_Znwm")) {
		NEW_OPERATORS(FIND_NEW)
		DELETE_OPERATORS(FIND_DELETE)
	}
	dlerror();
	real.are_found = true;
}

/* For C++ that was loaded later. Only its runtime can call the new-handler, and throw. */
static void *new_without_runtime(const char *symbol, unsigned flags, size_t size, size_t second,
				 size_t third)
{
	static const char *const runtimes[] = { "libstdc++.so.6", "libc++.so.1" };
	void *block = flags & IS_ALIGNED ? memalign(second, size ?: 1) : malloc(size ?: 1);
	for (size_t i = 0; !block && i < sizeof(runtimes) / sizeof(*runtimes); i++) {
		void *runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_NOLOAD);
		new_operator *own = runtime ? dlsym(runtime, symbol) : NULL;
		if (own)
			return own(size, second, third);
	}
	if (!block && !(flags & MAY_FAIL))
		abort();
	return block;
}

#define DEFINE_NEW(name, flags)                                                             \
	EXPORT void *_Z##name(size_t size, size_t second, size_t third)                     \
	{                                                                                   \
		if (!real.are_found)                                                        \
			find_real();                                                        \
		if (!real.name)                                                             \
			return new_without_runtime("_Z" #name, flags, size, second, third); \
		size_t countdown = bytes_to_sample;                                         \
		return count_allocation(real.name(size, second, third), size, countdown);   \
	}

#define DEFINE_DELETE(name)                                            \
	EXPORT void _Z##name(void *block, size_t second, size_t third) \
	{                                                              \
		if (!real.are_found)                                   \
			find_real();                                   \
		count_free(block);                                     \
		if (real.name)                                         \
			real.name(block, second, third);               \
		else                                                   \
			free(block);                                   \
	}

#define DEFINE_NEWS(suffix, flags) DEFINE_NEW(nw##suffix, flags) DEFINE_NEW(na##suffix, flags)
#define DEFINE_DELETES(suffix) DEFINE_DELETE(dl##suffix) DEFINE_DELETE(da##suffix)
NEW_OPERATORS(DEFINE_NEWS)
DELETE_OPERATORS(DEFINE_DELETES)
