#include "managed/otel/thread_local.h"

/* It ends at the thread pointer, but for the padding that keeps its alignment. */
static uint64_t program_offset(const Elf64_Phdr *segment)
{
	uint64_t padding = -(segment->p_vaddr + segment->p_memsz) & (segment->p_align - 1);
	return -(segment->p_memsz + padding);
}

const struct thread_local_abi thread_local_abi = {
	.initial_exec = R_X86_64_TPOFF64,
	.general_dynamic = R_X86_64_DTPMOD64,
	.descriptor = R_X86_64_TLSDESC,
	.program_offset = program_offset,
};
