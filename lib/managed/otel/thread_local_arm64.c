#include "managed/otel/thread_local.h"

/* It follows the two words that are reserved at the thread pointer. */
static uint64_t program_offset(const Elf64_Phdr *segment)
{
	const uint64_t reserved_bytes = 16;
	return reserved_bytes + ((segment->p_vaddr - reserved_bytes) & (segment->p_align - 1));
}

const struct thread_local_abi thread_local_abi = {
	.initial_exec = R_AARCH64_TLS_TPREL,
	.general_dynamic = R_AARCH64_TLS_DTPMOD,
	.descriptor = R_AARCH64_TLSDESC,
	.program_offset = program_offset,
};
