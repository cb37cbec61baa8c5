/* nest [MILLISECONDS]: main;first;second;burn;spin. -Dfirst=NAME tells two builds apart. */
#include <stdlib.h>

#include "burn.h"

FUNCTION void second(int ms)
{
	/* A frame whose size differs between builds, so that one's rules do not fit another. */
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
