// escapes SCENE: leaves three frames at once. With STEPPED set, it does so once to get set up,
// stops for its tracer, and does so once more.
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include "scene.h"

static jmp_buf place;
static ucontext_t context, left;
static volatile int n_tidied;

struct Tidy {
	~Tidy()
	{
		n_tidied++;
	}
};

extern "C" {

FUNCTION void by_throw(void)
{
	Tidy tidy;
	throw 1;
}

FUNCTION void by_longjmp(void)
{
	_longjmp(place, 1);
}

FUNCTION void by_setcontext(void)
{
	setcontext(&context);
}

FUNCTION void by_swapcontext(void)
{
	swapcontext(&left, &context);
}

FUNCTION void between(void (*escape)(void))
{
	Tidy tidy;
	escape();
}

FUNCTION void landing(void (*escape)(void))
{
	volatile bool has_left = false;
	if (escape == by_longjmp)
		_setjmp(place);
	else if (escape != by_throw)
		getcontext(&context);
	if (has_left)
		return;
	has_left = true;
	try {
		between(escape);
	} catch (int) {
	}
}

FUNCTION void run(void (*escape)(void))
{
	landing(escape);
	if (getenv("STEPPED")) {
		raise(SIGTRAP);
		landing(escape);
		_exit(0);
	}
	REPEAT(5 * BURN_MS, 100, landing(escape));
}
}

#define ESCAPE(function)                                 \
	if (argc > 1 && strcmp(argv[1], #function) == 0) \
	return run(function), 0

int main(int argc, char **argv)
{
	ESCAPE(by_throw);
	ESCAPE(by_longjmp);
	ESCAPE(by_setcontext);
	ESCAPE(by_swapcontext);
	return 2;
}
