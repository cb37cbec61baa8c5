/* detours SCENE: reaches burn() by way of detours.S, or of code that it makes. */
#include <pthread.h>
#include <sys/mman.h>

#include "scene.h"

typedef void detour(void (*callee)(void), uintptr_t operand);
detour call_on_stack, sp_in_register, sp_on_stack, climbs_for_ever, goes_round;

enum {
	STACK_BYTES = 256 * 1024
};

FUNCTION void work(void)
{
	burn(BURN_MS);
}

FUNCTION void on_mapped_stack(void)
{
	char *stack =
		mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	call_on_stack(work, (uintptr_t)stack + STACK_BYTES);
}

static char *higher_stack;

FUNCTION void *thread_body(void *unused)
{
	call_on_stack(work, (uintptr_t)higher_stack + STACK_BYTES);
	return unused;
}

/* The thread's own stack is mapped later, and so lies below the other. */
FUNCTION void from_thread(void)
{
	pthread_t thread;
	higher_stack = malloc(STACK_BYTES);
	MUST(!pthread_create(&thread, NULL, thread_body, NULL) && !pthread_join(thread, NULL));
}

FUNCTION void work_long(void)
{
	burn(10 * BURN_MS);
}

FUNCTION void from_deep(void)
{
	static _Alignas(16) char stack[STACK_BYTES];
	char frame[100000];
	__asm__ volatile("" : : "r"(frame) : "memory");
	call_on_stack(work_long, (uintptr_t)stack + sizeof(stack));
}

#define THROUGH(function)                    \
	if (strcmp(argv[1], #function) == 0) \
	return function(work, 5000), 0

/* Saves two registers, spoils the frame pointer, and leaves 256 bytes of its frame as it found
 * them. */
#define ENTER "\x55\x53\x31\xed\x48\x81\xec\x08\x01\0\0"
#define LEAVE "\x48\x81\xc4\x08\x01\0\0\x5b\x5d\xc3"
/* The same, but the frame pointer stays the caller's. */
#define ENTER_KEEPING "\x48\x81\xec\x08\x01\0\0"
#define LEAVE_KEEPING "\x48\x81\xc4\x08\x01\0\0\xc3"
#define CALL_ARGUMENT "\xff\xd7"
#define CALL_AHEAD(bytes) "\xe8" bytes "\0\0\0"

FUNCTION detour *generate(const char *code, size_t size)
{
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(page != MAP_FAILED);
	return memcpy(page, code, size);
}

FUNCTION void wipe_stack(void)
{
	char bytes[4096];
	explicit_bzero(bytes, sizeof(bytes));
}

/* Its return address stays behind where the generated code will have its frame. */
FUNCTION void decoy(void (*function)(void))
{
	volatile char bytes[64];
	bytes[0] = 0;
	function();
}

FUNCTION void nothing(void)
{
}

FUNCTION void enter(detour *code, int has_decoy)
{
	wipe_stack();
	if (has_decoy)
		decoy(nothing);
	code(work, 0);
}

#define GENERATED(name, code, has_decoy) \
	if (strcmp(argv[1], name) == 0)  \
	return through(generate(code, sizeof(code)), has_decoy), 0

/* So that the decoy's rival is not the call of main(). */
FUNCTION void through(detour *code, int has_decoy)
{
	enter(code, has_decoy);
}

int main(int argc, char **argv)
{
	MUST(argc == 2);
	SCENE(on_mapped_stack);
	SCENE(from_thread);
	SCENE(from_deep);
	THROUGH(sp_in_register);
	THROUGH(sp_on_stack);
	THROUGH(climbs_for_ever);
	THROUGH(goes_round);
	GENERATED("spoils_fp", ENTER CALL_ARGUMENT LEAVE, 0);
	GENERATED("keeps_fp", ENTER_KEEPING CALL_ARGUMENT LEAVE_KEEPING, 0);
	GENERATED("over_decoy", ENTER CALL_ARGUMENT LEAVE, 1);
	GENERATED("nested", ENTER CALL_AHEAD("\x0a") LEAVE ENTER CALL_ARGUMENT LEAVE, 0);
	return 2;
}
