/* Processes that change what they are. A scene's operands are programs or libraries to use. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "scene.h"

static char **operands;

FUNCTION void become(const char *program)
{
	execl(program, program, NULL);
	err(1, "%s", program);
}

FUNCTION void child(void)
{
	burn(2);
	_exit(0);
}

FUNCTION void forks(void)
{
	for (int i = 0; i < 50; i++) {
		pid_t pid = fork();
		if (pid == 0)
			child();
		reap(pid);
	}
}

FUNCTION void execs(void)
{
	burn(BURN_MS);
	become(operands[0]);
}

FUNCTION void *exec_body(void *unused)
{
	execs();
	return unused;
}

FUNCTION void execs_from_thread(void)
{
	pthread_t thread;
	MUST(pthread_create(&thread, NULL, exec_body, NULL) == 0);
	pause();
}

FUNCTION void execs_memfd(void)
{
	int in = open(operands[0], O_RDONLY), out = memfd_create("job", MFD_CLOEXEC);
	MUST(sendfile(out, in, NULL, 1 << 30) > 0 && unlink(operands[0]) == 0);
	MUST(fexecve(out, operands, environ) == 0);
}

FUNCTION void call_library(const char *path, int ms)
{
	static void (*previous)(int);
	void *library = dlopen(path, RTLD_NOW);
	MUST(library);
	void (*enter)(int) = (void (*)(int))dlsym(library, "enter");
	MUST(enter && (!previous || enter == previous));
	previous = enter;
	enter(ms);
	dlclose(library);
}

FUNCTION void use_one(void)
{
	call_library(operands[0], 5);
}

FUNCTION void use_other(void)
{
	call_library(operands[1], 5);
}

FUNCTION void reloads(void)
{
	for (int i = 0; i < 20; i++) {
		use_one();
		use_other();
	}
}

/* It maps a library only once /proc/PID no longer shows any mapping. */
FUNCTION void *survivor(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	if (getenv("STOP"))
		kill(getpid(), SIGSTOP);
	call_library(operands[0], BURN_MS);
	return NULL;
}

FUNCTION void main_leaves(void)
{
	static pthread_t main_thread;
	main_thread = pthread_self();
	pthread_t thread;
	MUST(pthread_create(&thread, NULL, survivor, &main_thread) == 0);
	pthread_exit(NULL);
}

/* Each program gets the pid of the one before. */
FUNCTION void reuses_pid(void)
{
	pid_t pid = 0;
	for (char **program = operands; *program; program++) {
		struct clone_args arguments = {
			.exit_signal = SIGCHLD,
			.set_tid = pid ? (uintptr_t)&pid : 0,
			.set_tid_size = pid ? 1 : 0,
		};
		pid = syscall(SYS_clone3, &arguments, sizeof(arguments));
		if (pid == 0)
			become(*program);
		reap(pid);
	}
}

FUNCTION void renamed(void)
{
	burn(BURN_MS);
}

FUNCTION void renames(void)
{
	burn(BURN_MS);
	prctl(PR_SET_NAME, "changed");
	renamed();
}

/* More mappings than a ring of the side band holds, and then an exec. */
FUNCTION void floods(void)
{
	int fd = open(operands[0], O_RDONLY);
	for (int i = 0; i < 40000; i++)
		MUST(munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE, fd, 0), 4096) == 0);
	MUST(execv(operands[0], operands) == 0);
}

/* It stops until a test lets it go on, with all its mappings made. */
FUNCTION void waits(void)
{
	raise(SIGSTOP);
	burn(BURN_MS);
}

FUNCTION void holds(void)
{
	void *volatile block = malloc(32000000);
	raise(SIGSTOP);
	free(block);
}

/* Its secret is the reverse of its operand, so it is in no file and no command line. */
FUNCTION void keeps_secret(void)
{
	volatile char secret[64] = "";
	size_t length = strnlen(operands[0], sizeof(secret));
	for (size_t i = 0; i < length; i++)
		secret[i] = operands[0][length - 1 - i];
	burn(BURN_MS + !secret[0]);
}

int main(int argc, char **argv)
{
	operands = argv + 2;
	SCENE(forks);
	SCENE(execs);
	SCENE(execs_from_thread);
	SCENE(execs_memfd);
	SCENE(reloads);
	SCENE(main_leaves);
	SCENE(reuses_pid);
	SCENE(renames);
	SCENE(floods);
	SCENE(waits);
	SCENE(holds);
	SCENE(keeps_secret);
	return 2;
}
