/* Takes snapshots of a child with ptrace, so that the unwinder can be tried with no BPF and no
 * root. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "unwind/unwinder.h"

enum {
	TRACEE_MAX_STACK = 256 * KIB
};

struct tracee_code {
	struct code_region region;
	uint64_t file_offset;
	char name[32];
};

struct tracee {
	pid_t pid;
	int debugger;				   /* a socket to its emulator, or 0 */
	bool (*step)(const struct tracee *tracee); /* false once it has gone */
	void (*read_registers)(const struct tracee *tracee, struct snapshot *ret);
	uint64_t entry_sp;
	ARRAY(struct tracee_code) code;
	/* May be NULL. It is called for each file, as the daemon calls runtimes_load(). */
	void (*on_table)(const struct object_file *file, struct unwind_table *table);
};

static inline FILE *tracee_open(const struct tracee *tracee, const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/%s", tracee->pid, name);
	return fopen(path, "re");
}

/* Returns the signal that stopped it, or 0 once it has gone. */
static inline int tracee_wait(const struct tracee *tracee)
{
	int status;
	return waitpid(tracee->pid, &status, 0) > 0 && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static inline bool tracee_step(const struct tracee *tracee)
{
	ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, NULL);
	return tracee_wait(tracee);
}

static inline void tracee_read_registers(const struct tracee *tracee, struct snapshot *ret)
{
	struct user_regs_struct r;
	ptrace(PTRACE_GETREGS, tracee->pid, NULL, &r);
	struct snapshot wide = { .architecture = architecture_of(EM_X86_64),
				 .registers = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp,
						r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
						r.r14, r.r15, r.rip } };
	struct snapshot narrow = { .architecture = architecture_of(EM_386),
				   .registers = { r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi,
						  r.rdi, r.rip } };
	*ret = r.cs == 0x23 ? narrow : wide;
}

/* Returns with the program stopped at its first instruction. */
static inline void tracee_start(struct tracee *tracee, char *const *arguments)
{
	*tracee = (struct tracee){ .pid = fork(),
				   .step = tracee_step,
				   .read_registers = tracee_read_registers };
	if (!tracee->pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(arguments[0], arguments);
		_exit(127);
	}
	struct user_regs_struct registers;
	if (tracee_wait(tracee) != SIGTRAP ||
	    ptrace(PTRACE_GETREGS, tracee->pid, NULL, &registers) < 0)
		abort();
	ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, PTRACE_O_EXITKILL);
	tracee->entry_sp = registers.rsp;
}

static inline size_t tracee_read(const struct tracee *tracee, uint64_t address, void *buffer,
				 size_t size)
{
	struct iovec here = { buffer, size }, there = { (void *)address, size };
	ssize_t n = process_vm_readv(tracee->pid, &here, 1, &there, 1, 0);
	return MAX(n, 0);
}

static inline int tracee_open_file(const struct tracee *tracee, const struct code_region *mapping,
				   const char *path)
{
	if (strcmp(path, "[vdso]") != 0)
		return open(path, O_RDONLY | O_CLOEXEC);
	char bytes[64 * KIB];
	int fd = memfd_create("vdso", MFD_CLOEXEC);
	size_t size = tracee_read(tracee, mapping->start, bytes,
				  MIN(mapping->end - mapping->start, sizeof(bytes)));
	return write(fd, bytes, size) < 0 ? -1 : fd;
}

/* An emulator has no need to execute what it maps, and has files of its own. */
static inline bool tracee_may_run(const struct tracee *tracee, const char *access, const char *path)
{
	if (!tracee->debugger)
		return access[2] == 'x';
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;
	return access[1] != 'w' && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       header.e_machine == EM_AARCH64;
}

/* Loads the tables of the files that it has mapped since the last call. */
static inline void tracee_load_code(struct tracee *tracee)
{
	CLEANUP(fclose) FILE *text = tracee_open(tracee, "maps");
	for (char line[PATH_MAX + 128], path[sizeof(line)]; fgets(line, sizeof(line), text);) {
		struct tracee_code code = { 0 };
		char access[5];
		if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %[^\n]", &code.region.start,
			   &code.region.end, access, &code.file_offset, path) != 5 ||
		    !tracee_may_run(tracee, access, path))
			continue;
		bool is_wanted = path[0] == '/' || strcmp(path, "[vdso]") == 0;
		ARRAY_FOR_EACH(known, &tracee->code)
			is_wanted &= known->region.start != code.region.start;
		if (!is_wanted)
			continue;
		code.region.fd = tracee_open_file(tracee, &code.region, path);
		snprintf(code.name, sizeof(code.name), "%.31s", basename(path));
		CLEANUP(object_file_close) struct object_file *file = NULL;
		if (object_file_open(code.region.fd, path, &file) < 0 ||
		    unwind_table_load(file, &code.region.table) < 0 ||
		    ARRAY_PUSH(&tracee->code, code) < 0)
			abort();
		if (tracee->on_table)
			tracee->on_table(file, code.region.table);
	}
}

/* For a code_map. A frame's owner is its struct tracee_code, whose region gets its bias here. */
static inline enum region_status tracee_find_code(void *context, uint64_t address,
						  struct code_region *ret)
{
	struct tracee *tracee = context;
	ARRAY_FOR_EACH(code, &tracee->code) {
		if (address < code->region.start || address >= code->region.end)
			continue;
		*ret = code->region;
		ret->owner = code;
		if (!code_region_place(ret, code->file_offset, false, address))
			return REGION_ANONYMOUS;
		code->region.bias = ret->bias;
		return REGION_FOUND;
	}
	return REGION_UNMAPPED;
}

/* Of the stopped main thread. The snapshot borrows @stack, of TRACEE_MAX_STACK bytes. */
static inline struct snapshot tracee_snapshot(const struct tracee *tracee, uint8_t *stack)
{
	struct snapshot snapshot = { .entry_sp = tracee->entry_sp };
	tracee->read_registers(tracee, &snapshot);
	snapshot.pid = tracee->pid;
	snapshot.entry_sp = tracee->entry_sp;
	uint64_t address = snapshot.registers[snapshot.architecture->sp] - 128;
	size_t size = tracee_read(tracee, address, stack,
				  MIN(tracee->entry_sp + 64 - address, TRACEE_MAX_STACK));
	snapshot.stacks[0] =
		(struct stack_copy){ .address = address, .size = size, .bytes = stack };
	return snapshot;
}

/* Lets it run for a while. False once it has gone. */
static inline bool tracee_run_for(const struct tracee *tracee, unsigned microseconds)
{
	ptrace(PTRACE_CONT, tracee->pid, NULL, NULL);
	usleep(microseconds);
	kill(tracee->pid, SIGSTOP);
	return tracee_wait(tracee);
}

static inline void tracee_end(struct tracee *tracee)
{
	if (waitpid(tracee->pid, NULL, WNOHANG) == 0) {
		kill(tracee->pid, SIGKILL);
		waitpid(tracee->pid, NULL, 0);
	}
	ARRAY_FOR_EACH(code, &tracee->code) {
		unwind_table_free(code->region.table);
		close(code->region.fd);
	}
	ARRAY_RELEASE(&tracee->code);
	if (tracee->debugger)
		close(tracee->debugger);
}
