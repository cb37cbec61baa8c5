#include "ring/snapshot.h"

#include <link.h>

/* Records come from the machine that profd was built for, which its own ELF header names. */
extern const ElfW(Ehdr) __ehdr_start;

static struct reader find_section(const void *record, unsigned kind)
{
	return record_section(record, kind);
}

void record_snapshot(const struct sample_record *record, struct snapshot *ret)
{
	const struct architecture *host = architecture_of(__ehdr_start.e_machine);
	ret->architecture = record->flags & SAMPLE_32_BIT ? host->narrow : host;
	ret->architecture->read_registers(record->registers, record_kernel_stack(record).n, ret);
	ret->pid = record->task.pid;
	ret->entry_sp = record->entry_sp;
	_Static_assert(sizeof(ret->code) == sizeof(record->code), "");
	memcpy(ret->code, record->code, sizeof(ret->code));
	ret->find_section = find_section;
	ret->record = record;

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
