/* main;work;outer (inlined);inner (inlined);burn;spin. It is C++ too, and then in a namespace. */
#include <stdlib.h>

#include "burn.h"

#define INLINE static inline __attribute__((always_inline))

#ifdef __cplusplus
namespace shop
{
#endif

INLINE void inner(int ms)
{
	burn(ms);
}

INLINE void outer(int ms)
{
	inner(ms);
}

FUNCTION void work(int ms)
{
	outer(ms);
}

#ifdef __cplusplus
}
using shop::work;
#endif

int main(int argc, char **argv)
{
	work(argc > 1 ? atoi(argv[1]) : BURN_MS);
	return 0;
}
