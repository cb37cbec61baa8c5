/* A shared library. -Dwork=NAME changes that name and its frame's size, but not its address. */
#include "burn.h"

void empty(void)
{
}

FUNCTION void work(int ms)
{
	volatile char padding[sizeof(__func__) * 64];
	padding[0] = 0;
	burn(ms + padding[0]);
}

void enter(int ms)
{
	work(ms);
}
