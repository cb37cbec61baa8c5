/* The malloc family. Each passes the call on to the allocator that the program would have had. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/sampling.h"

/* Written once, by the process's first allocation, which comes before it has a second thread. */
static struct {
	void *(*malloc)(size_t size);
	void *(*calloc)(size_t n, size_t size);
	void *(*realloc)(void *block, size_t size);
	void *(*memalign)(size_t alignment, size_t size);
	void *(*aligned_alloc)(size_t alignment, size_t size);
	int (*posix_memalign)(void **ret, size_t alignment, size_t size);
	void *(*valloc)(size_t size);
	void *(*pvalloc)(size_t size);
	void (*free)(void *block);
	bool is_being_found;
} real;

#define FIND(name) (real.name = dlsym(RTLD_NEXT, #name))

/* An old dlsym asks for memory, and copes when it gets none. */
__attribute__((noinline, cold)) static bool find_real(void)
{
	if (real.is_being_found)
		return false;
	real.is_being_found = true;
	sampling_start();
	FIND(malloc), FIND(calloc), FIND(realloc), FIND(memalign), FIND(aligned_alloc);
	FIND(posix_memalign), FIND(valloc), FIND(pvalloc);
	return FIND(free);
}

static inline bool is_ready(void)
{
	return __builtin_expect(real.free != NULL, 1) || find_real();
}

#define COUNTED(call, size)                                                  \
	({                                                                   \
		size_t countdown = bytes_to_sample;                          \
		is_ready() ? count_allocation(call, size, countdown) : NULL; \
	})

/* The C library's headers name the parameters in their own way. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT void *malloc(size_t size)
{
	return COUNTED(real.malloc(size), size);
}

EXPORT void *calloc(size_t n, size_t size)
{
	return COUNTED(real.calloc(n, size), n * size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return COUNTED(real.memalign(alignment, size), size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return COUNTED(real.aligned_alloc(alignment, size), size);
}

EXPORT void *valloc(size_t size)
{
	return COUNTED(real.valloc(size), size);
}

EXPORT void *pvalloc(size_t size)
{
	return COUNTED(real.pvalloc(size), size);
}

EXPORT int posix_memalign(void **ret, size_t alignment, size_t size)
{
	size_t countdown = bytes_to_sample;
	int err = is_ready() ? real.posix_memalign(ret, alignment, size) : ENOMEM;
	if (!err)
		count_allocation(*ret, size, countdown);
	return err;
}

/* It counts as a free and a new allocation, even if the block stays where it is. */
EXPORT void *realloc(void *block, size_t size)
{
	_Atomic uintptr_t *slot = may_be_sampled(block) ? reserve_slot(block) : NULL;
	size_t countdown = bytes_to_sample;
	void *result = is_ready() ? real.realloc(block, size) : NULL;
	if (slot && (result || !size))
		release_slot(slot);
	else if (slot)
		restore_slot(slot, block);
	return count_allocation(result, size, countdown);
}

EXPORT void *reallocarray(void *block, size_t n, size_t size)
{
	size_t total;
	if (!__builtin_mul_overflow(n, size, &total))
		return realloc(block, total);
	errno = ENOMEM;
	return NULL;
}

EXPORT void free(void *block)
{
	count_free(block);
	if (is_ready())
		real.free(block);
}

EXPORT void free_sized(void *block, __attribute__((unused)) size_t size)
{
	free(block);
}

EXPORT void free_aligned_sized(void *block, __attribute__((unused)) size_t alignment,
			       __attribute__((unused)) size_t size)
{
	free(block);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
