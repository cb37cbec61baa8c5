#include "unwind/elfutils/stacktrace_compat.h"

#include <linux/perf_event.h>

#include "unwind/snapshot.h"

UNUSED static unsigned machine_of(Elf *elf)
{
	GElf_Ehdr header;
	return gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE;
}

#if !HAS_REAL_TRACKER

struct Dwflst_Process_Tracker {
	const Dwfl_Callbacks *callbacks;
};

Dwflst_Process_Tracker *dwflst_tracker_begin(const Dwfl_Callbacks *callbacks)
{
	Dwflst_Process_Tracker *tracker = malloc(sizeof(*tracker));
	if (tracker)
		tracker->callbacks = callbacks;
	return tracker;
}

Dwfl *dwflst_tracker_dwfl_begin(Dwflst_Process_Tracker *tracker)
{
	return dwfl_begin(tracker->callbacks);
}

void dwflst_tracker_end(Dwflst_Process_Tracker *tracker)
{
	free(tracker);
}

struct sample {
	const struct architecture *architecture;
	Dwarf_Word registers[MAX_REGISTERS];
	const uint8_t *stack;
	size_t stack_size;
};

/* libdwfl fixes its callbacks' argument when a Dwfl is attached, and each walk has a new sample. */
static _Thread_local const struct sample *walked;

static pid_t next_thread(UNUSED Dwfl *dwfl, UNUSED void *argument, UNUSED void **thread)
{
	return 0;
}

static bool get_thread(UNUSED Dwfl *dwfl, UNUSED pid_t tid, UNUSED void *argument,
		       UNUSED void **thread)
{
	return true;
}

static bool read_memory(UNUSED Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *ret,
			UNUSED void *argument)
{
	uint64_t offset = address - walked->registers[walked->architecture->sp];
	if (offset >= walked->stack_size)
		return false;
	*ret = 0;
	memcpy(ret, walked->stack + offset, walked->architecture->word_size);
	return true;
}

static bool set_registers(Dwfl_Thread *thread, UNUSED void *argument)
{
	dwfl_thread_state_register_pc(thread, walked->registers[walked->architecture->pc]);
	return dwfl_thread_state_registers(thread, 0, walked->architecture->n_registers,
					   walked->registers);
}

int dwflst_sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid, const void *stack,
			    size_t stack_size, const Dwarf_Word *registers, uint32_t n_registers,
			    const int *mapping, UNUSED size_t n_mapped,
			    int (*callback)(Dwfl_Frame *frame, void *argument), void *argument)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .get_thread = get_thread,
							 .memory_read = read_memory,
							 .set_initial_registers = set_registers };
	if (dwfl_pid(dwfl) < 0 && !dwfl_attach_state(dwfl, elf, pid, &callbacks, NULL))
		return -1;
	struct sample sample = {
		.architecture = architecture_of(machine_of(elf)),
		.stack = stack,
		.stack_size = stack_size,
	};
	for (uint32_t i = 0; i < n_registers; i++)
		sample.registers[mapping[i]] = registers[i];
	walked = &sample;
	int result = dwfl_getthread_frames(dwfl, tid, callback, argument);
	walked = NULL;
	return result;
}

#elif !_ELFUTILS_PREREQ(0, 194)

int dwflst_sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid, const void *stack,
			    size_t stack_size, const Dwarf_Word *registers, uint32_t n_registers,
			    UNUSED const int *mapping, UNUSED size_t n_mapped,
			    int (*callback)(Dwfl_Frame *frame, void *argument), void *argument)
{
	bool wide = gelf_getclass(elf) == ELFCLASS64;
	return dwflst_perf_sample_getframes(
		dwfl, elf, pid, tid, stack, stack_size, registers, n_registers,
		dwflst_perf_sample_preferred_regs_mask(machine_of(elf)),
		wide ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32, callback, argument);
}

#endif
