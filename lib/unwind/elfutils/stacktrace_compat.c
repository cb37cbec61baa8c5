#include "unwind/elfutils/stacktrace_compat.h"

#include <linux/perf_event.h>
#include <string.h>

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

#endif

/* libdwfl fixes its callbacks' argument when a Dwfl is attached, and each walk has a new sample. */
static _Thread_local const struct frames_sample *walked;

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

static int walk_attached(Dwfl *dwfl, Elf *elf, pid_t pid, const struct frames_sample *sample,
			 frame_callback *callback, void *argument)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .get_thread = get_thread,
							 .memory_read = read_memory,
							 .set_initial_registers = set_registers };
	if (dwfl_pid(dwfl) < 0 && !dwfl_attach_state(dwfl, elf, pid, &callbacks, NULL))
		return -1;
	walked = sample;
	int result = dwfl_getthread_frames(dwfl, pid, callback, argument);
	walked = NULL;
	return result;
}

int sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, const struct frames_sample *sample,
		     frame_callback *callback, void *argument)
{
#if HAS_REAL_TRACKER
	const struct architecture *architecture = sample->architecture;
	Dwarf_Word registers[MAX_REGISTERS];
	for (size_t i = 0; i < architecture->n_registers; i++)
		registers[i] = sample->registers[architecture->perf_order[i]];
	if (_ELFUTILS_VERSION >= architecture->first_tracker_version)
#if _ELFUTILS_PREREQ(0, 194)
		return dwflst_sample_getframes(dwfl, elf, pid, pid, sample->stack,
					       sample->stack_size, registers,
					       architecture->n_registers, architecture->perf_order,
					       architecture->n_registers, callback, argument);
#else
		return dwflst_perf_sample_getframes(
			dwfl, elf, pid, pid, sample->stack, sample->stack_size, registers,
			architecture->n_registers,
			dwflst_perf_sample_preferred_regs_mask(
				gelf_getehdr(elf, &(GElf_Ehdr){ 0 })->e_machine),
			architecture->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64
						     : PERF_SAMPLE_REGS_ABI_32,
			callback, argument);
#endif
#endif
	return walk_attached(dwfl, elf, pid, sample, callback, argument);
}
