/* elfutils' process tracker, whichever elfutils we are built with. */
#pragma once

#include <elfutils/libdwfl.h>
#include <elfutils/version.h>

#include "unwind/arch.h"

#define HAS_REAL_TRACKER _ELFUTILS_PREREQ(0, 193)

#if HAS_REAL_TRACKER
#include <elfutils/libdwfl_stacktrace.h>
#else
typedef struct Dwflst_Process_Tracker Dwflst_Process_Tracker;
Dwflst_Process_Tracker *dwflst_tracker_begin(const Dwfl_Callbacks *callbacks);
Dwfl *dwflst_tracker_dwfl_begin(Dwflst_Process_Tracker *tracker);
void dwflst_tracker_end(Dwflst_Process_Tracker *tracker);
#endif

struct frames_sample {
	const struct architecture *architecture;
	const uint64_t *registers;
	const uint8_t *stack; /* from the stack pointer */
	size_t stack_size;
};

typedef int frame_callback(Dwfl_Frame *frame, void *argument);

/* By the tracker if that knows the machine, and otherwise by plain libdwfl. */
int sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, const struct frames_sample *sample,
		     frame_callback *callback, void *argument);
