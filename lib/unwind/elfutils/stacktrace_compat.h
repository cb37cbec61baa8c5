/* elfutils' process tracker as of 0.194, whichever elfutils we are built with. */
#pragma once

#include <elfutils/libdwfl.h>
#include <elfutils/version.h>

#define HAS_REAL_TRACKER _ELFUTILS_PREREQ(0, 193)

#if HAS_REAL_TRACKER
#include <elfutils/libdwfl_stacktrace.h>
#else
typedef struct Dwflst_Process_Tracker Dwflst_Process_Tracker;
Dwflst_Process_Tracker *dwflst_tracker_begin(const Dwfl_Callbacks *callbacks);
Dwfl *dwflst_tracker_dwfl_begin(Dwflst_Process_Tracker *tracker);
void dwflst_tracker_end(Dwflst_Process_Tracker *tracker);
#endif

#if !_ELFUTILS_PREREQ(0, 194)
/* The registers must be in the order of perf's sample: 0.193 takes no mapping. */
int dwflst_sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid, const void *stack,
			    size_t stack_size, const Dwarf_Word *registers, uint32_t n_registers,
			    const int *mapping, size_t n_mapped,
			    int (*callback)(Dwfl_Frame *frame, void *argument), void *argument);
#endif
