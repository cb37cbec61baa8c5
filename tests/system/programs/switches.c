/* Stacks that are entered other than by a call: signal handlers and coroutines. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "scene.h"

enum {
	STACK_BYTES = 64 * 1024,
	ARENA_BYTES = 16 << 20,
};

/*
 * A signal frame holds the interrupted address, not a return address. One byte less than the
 * address of trap_at_entry() is in another function, with another frame.
 */
void trap_at_entry(void);
void run_on_stack(void (*function)(void), char *top);
#ifdef __x86_64__
__asm__(".text\n"
	".type bystander, @function\n"
	"bystander: .cfi_startproc\n"
	"	sub $40, %rsp; .cfi_def_cfa_offset 48\n"
	"	nop\n"
	".cfi_endproc; .size bystander, . - bystander\n"

	".type run_on_stack, @function\n"
	".type trap_at_entry, @function\n"
	"trap_at_entry: .cfi_startproc\n"
	"	ud2\n"
	".cfi_endproc; .size trap_at_entry, . - trap_at_entry\n"

	"run_on_stack: .cfi_startproc; .cfi_undefined rip\n"
	"	push %rbx; mov %rsp, %rbx; mov %rsi, %rsp\n"
	"	call *%rdi\n"
	"	mov %rbx, %rsp; pop %rbx; ret\n"
	".cfi_endproc; .size run_on_stack, . - run_on_stack\n");
#elif defined(__aarch64__)
__asm__(".text\n"
	".type bystander, @function\n"
	"bystander: .cfi_startproc\n"
	"	sub sp, sp, 48; .cfi_def_cfa_offset 48\n"
	"	nop\n"
	".cfi_endproc; .size bystander, . - bystander\n"

	".type run_on_stack, @function\n"
	".type trap_at_entry, @function\n"
	"trap_at_entry: .cfi_startproc\n"
	"	udf 0\n"
	".cfi_endproc; .size trap_at_entry, . - trap_at_entry\n"

	"run_on_stack: .cfi_startproc; .cfi_undefined x30\n"
	"	stp x19, x30, [sp, -16]!; mov x19, sp; mov sp, x1\n"
	"	blr x0\n"
	"	mov sp, x19; ldp x19, x30, [sp], 16; ret\n"
	".cfi_endproc; .size run_on_stack, . - run_on_stack\n");
#endif

static volatile sig_atomic_t handled;

/* In the middle of touched memory, as an allocator gives it: nothing shows where it ends. */
FUNCTION char *new_stack(void)
{
	char *arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	MUST(arena != MAP_FAILED);
	return arena + ARENA_BYTES / 2;
}

FUNCTION void handle(int signal, void (*handler)(int), int flags)
{
	MUST(sigaction(signal, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
		       NULL) == 0);
}

FUNCTION void last_handler(__attribute__((unused)) int signal)
{
	burn(BURN_MS);
	_exit(0);
}

/* By CPU time, so that even on a busy machine it comes in await_alarm(), and not in here. */
FUNCTION void set_alarm(void)
{
	MUST(setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL) ==
	     0);
}

FUNCTION void await_alarm(void)
{
	while (!handled)
		;
}

FUNCTION void interrupted(void)
{
	handle(SIGVTALRM, last_handler, SA_ONSTACK);
	set_alarm();
	await_alarm();
}

FUNCTION void first_handler(__attribute__((unused)) int signal)
{
	interrupted();
}

FUNCTION void interrupted_twice(void)
{
	handle(SIGVTALRM, first_handler, SA_NODEFER);
	set_alarm();
	await_alarm();
}

FUNCTION void on_alternate_stack(void)
{
	MUST(sigaltstack(&(stack_t){ .ss_sp = new_stack(), .ss_size = STACK_BYTES }, NULL) == 0);
	interrupted();
}

FUNCTION void coroutine(void)
{
	burn(BURN_MS);
}

FUNCTION void by_makecontext(void)
{
	ucontext_t home, away;
	MUST(getcontext(&away) == 0);
	away.uc_stack = (stack_t){ .ss_sp = new_stack(), .ss_size = STACK_BYTES };
	away.uc_link = &home;
	makecontext(&away, coroutine, 0);
	MUST(swapcontext(&home, &away) == 0);
}

#ifndef __i386__
FUNCTION void by_own_switch(void)
{
	run_on_stack(coroutine, new_stack());
}

FUNCTION void trapped(void)
{
	handle(SIGILL, last_handler, 0);
	trap_at_entry();
}
#endif

int main(int argc, char **argv)
{
	SCENE(interrupted);
	SCENE(interrupted_twice);
	SCENE(on_alternate_stack);
	SCENE(by_makecontext);
#ifndef __i386__
	SCENE(by_own_switch);
	SCENE(trapped);
#endif
	return 2;
}
