/* Loads a BPF program called "latecomer", attaches it to nothing, and spends its time in it. */
#include <err.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "burn.h"

enum {
	N_INSTRUCTIONS = 2000
};

int main(void)
{
	static struct bpf_insn code[N_INSTRUCTIONS] = { { .code = BPF_ALU64 | BPF_MOV, .imm = 1 } };
	for (int i = 1; i < N_INSTRUCTIONS - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL, .imm = 7 };
	code[N_INSTRUCTIONS - 1].code = BPF_JMP | BPF_EXIT;

	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .insn_cnt = N_INSTRUCTIONS,
				       .prog_name = "latecomer" };
	load.insns = (uintptr_t)code;
	load.license = (uintptr_t) "MIT";
	int fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	if (fd < 0)
		err(1, "load");

	static char packet[64];
	static union bpf_attr run = { .test = { .data_size_in = sizeof(packet), .repeat = 1000 } };
	run.test.prog_fd = fd;
	run.test.data_in = (uintptr_t)packet;
	for (int64_t end_us = thread_cpu_us() + BURN_MS * 1000; thread_cpu_us() < end_us;)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) < 0)
			err(1, "run");
	return 0;
}
