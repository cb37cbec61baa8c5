/* Stacks of unusual depth, width and shape, as a compiler makes them. */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>

#include "scene.h"

static int size; /* the second argument */

FUNCTION void descend(int levels)
{
	if (levels > 1)
		descend(levels - 1);
	else
		burn(BURN_MS);
}

FUNCTION void deep(void)
{
	descend(size);
}

FUNCTION void wide(void)
{
	char *untouched = alloca(size + 1);
	__asm__ volatile("" : : "r"(untouched));
	burn(BURN_MS);
}

FUNCTION void wide_then_stop(void)
{
	wide();
	raise(SIGSTOP);
}

FUNCTION void wide_twice(void)
{
	char *untouched = alloca(size + 1);
	__asm__ volatile("" : : "r"(untouched));
	wide();
}

/* With both alignment and alloca(), gcc describes the frame by an expression. */
FUNCTION void realigned(void)
{
	_Alignas(256) char aligned[256];
	char *variable = alloca(size + 1);
	__asm__ volatile("" : : "r"(aligned), "r"(variable));
	burn(BURN_MS);
}

__attribute__((noreturn)) FUNCTION void never_return(void)
{
	burn(BURN_MS);
	_exit(0);
}

/* Its return address is the first byte after it. */
FUNCTION void ends_in_call(void)
{
	never_return();
}

FUNCTION void *thread_body(void *unused)
{
	wide();
	return unused;
}

FUNCTION void run_thread(const pthread_attr_t *attributes)
{
	pthread_t thread;
	MUST(pthread_create(&thread, attributes, thread_body, NULL) == 0);
	pthread_join(thread, NULL);
}

FUNCTION void threads(void)
{
	run_thread(NULL);
}

FUNCTION void thread_on_own_stack(void)
{
	static _Alignas(64) char stack[256 * 1024];
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, sizeof(stack));
	run_thread(&attributes);
}

FUNCTION void reads(void)
{
	static char buffer[1 << 18];
	int fd = open("/dev/urandom", O_RDONLY);
	REPEAT(BURN_MS, 4, MUST(read(fd, buffer, sizeof(buffer)) > 0));
}

FUNCTION void asks_the_time(void)
{
	struct timespec now;
	REPEAT(BURN_MS, 10000, clock_gettime(CLOCK_MONOTONIC, &now));
}

FUNCTION void vfork_once(void)
{
	pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (pid == 0)
		_exit(0);
	reap(pid);
}

FUNCTION void vforks(void)
{
	REPEAT(2 * BURN_MS, 10, vfork_once());
}

FUNCTION void spawn_once(void)
{
	pid_t pid;
	MUST(posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, NULL) == 0);
	reap(pid);
}

FUNCTION void spawns(void)
{
	REPEAT(BURN_MS, 10, spawn_once());
}

/* The loader calls this, so its stack starts in code that has no unwind table. */
__attribute__((constructor)) FUNCTION void early(void)
{
	if (getenv("EARLY"))
		burn(BURN_MS);
}

int main(int argc, char **argv)
{
	size = argc > 2 ? atoi(argv[2]) : 0;
	SCENE(deep);
	SCENE(wide);
	SCENE(wide_then_stop);
	SCENE(wide_twice);
	SCENE(realigned);
	SCENE(ends_in_call);
	SCENE(threads);
	SCENE(thread_on_own_stack);
	SCENE(reads);
	SCENE(asks_the_time);
	SCENE(vforks);
	SCENE(spawns);
	return 2;
}
