/* Calls so little so often that its time goes to a PLT stub, and then to the vDSO. */
#include <stdlib.h>

#include "burn.h"

int main(void)
{
	while (thread_cpu_us() < BURN_MS * 1000)
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("" : : "r"(abs(i)));
	while (thread_cpu_us() < 2 * BURN_MS * 1000)
		for (int i = 0; i < 100000; i++)
			time(NULL);
	return 0;
}
