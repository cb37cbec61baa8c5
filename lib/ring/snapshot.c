#include "ring/snapshot.h"

#include <sys/syscall.h>

#include "unwind/arch/x86.h"

enum {
	I386_SYS_CLONE = 120
};

void record_snapshot(const struct sample_record *record, struct snapshot *ret)
{
	/* Where each DWARF register was saved. */
	static const uint8_t saved_as[2][N_REGISTERS] = {
		{ SAVED_AX, SAVED_DX, SAVED_CX, SAVED_BX, SAVED_SI, SAVED_DI, SAVED_BP, SAVED_SP,
		  SAVED_R8, SAVED_R9, SAVED_R10, SAVED_R11, SAVED_R12, SAVED_R13, SAVED_R14,
		  SAVED_R15, SAVED_IP },
		{ SAVED_AX, SAVED_CX, SAVED_DX, SAVED_BX, SAVED_SP, SAVED_BP, SAVED_SI, SAVED_DI,
		  SAVED_IP },
	};
	bool is_32_bit = record->flags & SAMPLE_32_BIT;
	const __u64 *saved = record->registers;
	ret->architecture = x86_architecture(is_32_bit ? EM_386 : EM_X86_64);
	ret->pid = record->task.pid;
	ret->entry_sp = record->entry_sp;
	_Static_assert(sizeof(ret->code) == sizeof(record->code), "");
	memcpy(ret->code, record->code, sizeof(ret->code));
	for (size_t i = 0; i < N_REGISTERS; i++)
		ret->registers[i] =
			saved[saved_as[is_32_bit][i]] & (is_32_bit ? UINT32_MAX : UINT64_MAX);

	/* The syscall instruction leaves its return address in rcx. Starting a handler changes only
	 * rip. */
	int64_t call = record_kernel_stack(record).n ? (int64_t)saved[SAVED_SYSCALL] : -1;
	ret->in_system_call = call >= 0 && !is_32_bit && saved[SAVED_CX] == saved[SAVED_IP];
	ret->is_newborn = !saved[SAVED_AX] &&
			  (call == SYS_clone3 || call == (is_32_bit ? I386_SYS_CLONE : SYS_clone));

	const struct sample_goroutine *goroutine = record_goroutine(record);
	ret->goroutine = (struct goroutine){ goroutine->stack_low, goroutine->stack_high,
					     goroutine->saved_sp, goroutine->saved_pc,
					     goroutine->system_sp };
	const uint8_t *bytes = record_stacks(record);
	_Static_assert(ARRAY_SIZE(ret->stacks) == ARRAY_SIZE(record->stacks), "");
	for (size_t i = 0; i < N_STACK_COPIES; i++) {
		const struct stack_extent *extent = &record->stacks[i];
		ret->stacks[i] = (struct stack_copy){ extent->address, extent->size, bytes,
						      (const uint64_t *)extent->holes };
		bytes += extent->size;
	}
}

uint64_t record_own_stack_depth(const struct sample_record *record,
				const struct unwind_result *walk)
{
	if (!(record->flags & SAMPLE_OFF_OWN_STACK))
		return 0;
	const struct stack_extent *own = &record->stacks[STACK_LEFT];
	const struct stack_extent *inner = &record->stacks[STACK_INNER];
	for (size_t i = 0; i <= walk->n_frames; i++) {
		uint64_t address = i < walk->n_frames ? walk->frames[i].sp : walk->missed_address;
		uint64_t depth = own->address + own->size - address;
		if (depth <= MAX_STACK_COPY_BYTES && address - inner->address > inner->size)
			return depth;
	}
	return 0;
}
