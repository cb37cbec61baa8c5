/* usage: maze SECONDS. Works at the end of 3,000 calls, by a path that it never takes again. */
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static void left(int depth);
static void right(int depth);

static void work(void)
{
	for (int i = 0; i < 200000; i++)
		sink += i;
}

static void turn(int depth)
{
	if (!depth)
		work();
	else
		(random() % 2 ? left : right)(depth - 1);
}

static void left(int depth)
{
	turn(depth);
}

static void right(int depth)
{
	turn(depth);
}

int main(int argc, char **argv)
{
	while (argc == 2 && clock() < strtol(argv[1], NULL, 10) * CLOCKS_PER_SEC)
		turn(1500);
	return 0;
}
