/* A function with the further unwind directives that -DRULES gives, as a string. */
#include "burn.h"

#ifndef RULES
#define RULES ""
#endif

FUNCTION void greedy(void)
{
	__asm__ volatile(RULES);
	burn(BURN_MS / 2);
}

int main(void)
{
	greedy();
	return 0;
}
