/* assembly FUNCTION: calls that function of assembly.S, or "generated" code, again and again. */
#include <alloca.h>
#include <dlfcn.h>
#include <sys/mman.h>

#include "scene.h"

typedef void routine(void (*callback)(void));

FUNCTION routine *generate(void)
{
	/* push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave; ret */
	static const char code[] = "\x55\x48\x89\xe5\x48\x83\xec\x20\xff\xd7\xc9\xc3";
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(page != MAP_FAILED);
	memcpy(page, code, sizeof(code));
	MUST(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
	return (routine *)page;
}

/* alloca() gives it a frame pointer: one that a callee must restore, and that can mislead. */
FUNCTION void drive(routine *function, int bytes)
{
	__asm__ volatile("" : : "r"(alloca(bytes)));
	REPEAT(2 * BURN_MS, 200, function(spin));
}

int main(int argc, char **argv)
{
	MUST(argc == 2);
	routine *function = strcmp(argv[1], "generated") == 0
				    ? generate()
				    : (routine *)dlsym(RTLD_DEFAULT, argv[1]);
	MUST(function);
	drive(function, argc * 100);
	return 0;
}
