/* To be preloaded. It spoils the BPF programs that $REFUSED names, so that the verifier refuses
 * them. */
#include <dlfcn.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long arguments[6];
	va_list list;
	va_start(list, number);
	for (int i = 0; i < 6; i++)
		arguments[i] = va_arg(list, long);
	va_end(list);

	if (number == SYS_bpf && (int)arguments[0] == BPF_PROG_LOAD) {
		const union bpf_attr *program = (void *)arguments[1];
		const char *refused = getenv("REFUSED");
		if (refused && program->prog_name[0] && strstr(refused, program->prog_name))
			((struct bpf_insn *)program->insns)->code = 0xff;
	}
	return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
		    arguments[5]);
}
