#include "ring/record.h"

#include <link.h>

#include "unwind/arch.h"

/* Records come from the machine that profd was built for, which its own ELF header names. */
extern const ElfW(Ehdr) __ehdr_start;

static struct reader sections_of(const struct sample_record *record)
{
	return reader_over(record + 1, record->sections_size);
}

/* NULL after the last, and at one that does not fit, which fails @sections. */
static const struct section_head *next_section(struct reader *sections)
{
	const struct section_head *head =
		reader_left(sections) ? reader_bytes(sections, sizeof(*head)) : NULL;
	if (head && head->size % 8)
		reader_fail(sections);
	return head && reader_bytes(sections, head->size) && !sections->failed ? head : NULL;
}

bool record_is_whole(const struct sample_record *record, size_t size)
{
	struct reader rest = reader_over(record, size);
	if (!reader_bytes(&rest, sizeof(*record)) || !reader_bytes(&rest, record->sections_size))
		return false;
	for (size_t i = 0; i < N_STACK_COPIES; i++)
		reader_bytes(&rest, record->stacks[i].size);
	struct reader sections = sections_of(record);
	while (next_section(&sections))
		continue;
	return !sections.failed && !rest.failed && !reader_left(&rest);
}

struct reader record_section(const struct sample_record *record, enum section_kind kind)
{
	struct reader sections = sections_of(record);
	for (const struct section_head *head; (head = next_section(&sections));)
		if (head->kind == kind)
			return reader_over(head + 1, head->size);
	return reader_over(record + 1, 0);
}

struct kernel_stack record_kernel_stack(const struct sample_record *record)
{
	struct reader bytes = record_section(record, SECTION_KERNEL_FRAMES);
	size_t n = bytes.size / sizeof(__u64);
	return (struct kernel_stack){ (const void *)bytes.data, n <= MAX_KERNEL_FRAMES ? n : 0 };
}

struct interpreter_stack record_interpreter_stack(const struct sample_record *record)
{
	struct reader bytes = record_section(record, SECTION_INTERPRETER_WALK);
	const struct runtime_walk *walk = reader_bytes(&bytes, sizeof(*walk));
	if (!walk || walk->n_frames > MAX_RUNTIME_FRAMES ||
	    reader_left(&bytes) != walk->n_frames * sizeof(struct runtime_frame))
		return (struct interpreter_stack){ .frames = (const void *)bytes.data };
	return (struct interpreter_stack){ *walk, (const void *)(walk + 1),
					   record_section(record, SECTION_CODE_DEFINITIONS) };
}

const uint8_t *record_stacks(const struct sample_record *record)
{
	return (const uint8_t *)(record + 1) + record->sections_size;
}

static struct reader find_section(const void *record, unsigned kind)
{
	return record_section(record, kind);
}

void record_snapshot(const struct sample_record *record, struct snapshot *ret)
{
	const struct architecture *host = architecture_of(__ehdr_start.e_machine);
	ret->architecture = record->flags & SAMPLE_32_BIT ? host->narrow : host;
	ret->entry_sp = record->entry_sp;
	ret->fiber_sp = 0;
	_Static_assert(sizeof(ret->code) == sizeof(record->code), "");
	memcpy(ret->code, record->code, sizeof(ret->code));
	ret->architecture->read_registers(record->registers, record_kernel_stack(record).n, ret);
	ret->pid = record->task.pid;
	uint32_t stack_bytes = record_interpreter_stack(record).walk.stack_bytes;
	if (stack_bytes)
		ret->fiber_sp = ret->registers[ret->architecture->sp] + stack_bytes;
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
