/* A library that needs no relocation, so that it can be mapped by hand. -Dwork=NAME as in
 * library.c. */

__attribute__((noinline)) static void work(void (*burn)(int), int ms)
{
	volatile char padding[sizeof(__func__) * 64];
	padding[0] = 0;
	burn(ms + padding[0]);
}

void enter(void (*burn)(int), int ms)
{
	work(burn, ms);
}
