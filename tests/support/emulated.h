/*
 * An arm64 tracee, in QEMU's emulation of one process. That has the guest's addresses for its own,
 * so only the registers and the steps go by GDB's protocol.
 */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "arch/arm64_registers.h"
#include "tracee.h"

/* Returns the reply, which lasts until the next. */
static inline const char *emulator_ask(const struct tracee *tracee, char request)
{
	static char reply[4096];
	dprintf(tracee->debugger, "+$%c#%02x", request, request);
	size_t size = 0;
	for (ssize_t n; size < 3 || reply[size - 3] != '#'; size += n)
		if ((n = read(tracee->debugger, reply + size, sizeof(reply) - 1 - size)) <= 0)
			return "";
	reply[size] = '\0';
	return strchr(reply, '$') + 1;
}

static inline bool emulator_step(const struct tracee *tracee)
{
	return strncmp(emulator_ask(tracee, 's'), "T05", 3) == 0;
}

static inline void emulator_read_registers(const struct tracee *tracee, struct snapshot *ret)
{
	const char *text = emulator_ask(tracee, 'g');
	__u64 saved[N_ARM64_SAVED] = { 0 };
	for (size_t i = 0; i <= ARM64_PC; i++) {
		char digits[17] = { 0 };
		saved[i] = __builtin_bswap64(strtoull(memcpy(digits, text + 16 * i, 16), NULL, 16));
	}
	ret->architecture = architecture_of(EM_AARCH64);
	ret->architecture->read_registers(saved, false, ret);
}

/* Returns with @program, which is in the current directory, stopped at its first instruction. */
static inline void emulator_start(struct tracee *tracee, const char *qemu, const char *root,
				  const char *program, const char *argument)
{
	const struct sockaddr_un address = { AF_UNIX, "debugger" };
	unlink(address.sun_path);
	*tracee = (struct tracee){ .pid = fork(),
				   .debugger = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
				   .step = emulator_step,
				   .read_registers = emulator_read_registers };
	if (!tracee->pid) {
		execl(qemu, qemu, "-cpu", "max,pauth-impdef=on,sve=off,sme=off", "-L", root, "-g",
		      address.sun_path, program, argument, NULL);
		_exit(127);
	}
	while (connect(tracee->debugger, (const void *)&address, sizeof(address)) < 0) {
		if (waitpid(tracee->pid, NULL, WNOHANG))
			abort();
		usleep(1000);
	}
	struct snapshot first = { 0 };
	emulator_read_registers(tracee, &first);
	tracee->entry_sp = first.registers[ARM64_SP];
}

/* To where it stops itself with a signal, which is then not delivered. */
static inline bool emulator_continue(const struct tracee *tracee)
{
	return *emulator_ask(tracee, 'c') == 'T';
}
