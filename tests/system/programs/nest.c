/*
 * nest [MILLISECONDS]: main;first;second;burn;spin. A build with -Dsecond=NAME differs in that
 * name, and in that frame's size, so that neither its symbols nor its rules fit another.
 */
#include <stdlib.h>

#include "burn.h"

FUNCTION void second(int ms)
{
	volatile char padding[sizeof(__func__) * 24];
	padding[0] = 0;
	burn(ms + padding[0]);
}

FUNCTION void first(int ms)
{
	second(ms);
}

int main(int argc, char **argv)
{
	first(argc > 1 ? atoi(argv[1]) : BURN_MS);
	return 0;
}
