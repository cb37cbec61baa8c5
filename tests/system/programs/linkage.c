/* Spends its time getting to an empty function of library.c. */
#include "scene.h"

void empty(void);

FUNCTION void caller(void)
{
	REPEAT(3 * BURN_MS, 200000, empty());
}

int main(void)
{
	caller();
	return 0;
}
