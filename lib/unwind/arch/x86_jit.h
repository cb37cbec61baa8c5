/* Rules for code that was made at run time, where the frame pointer would skip a caller or fail. */
#pragma once

#include "unwind/rule.h"

/* For a thread whose next instructions show that its function's frame is not made, or is gone. */
bool jit_frameless_rule(const struct snapshot *snapshot, struct rule *ret);

/* For PyPy's code, which uses the frame pointer for something else. */
bool jit_pypy_rule(const struct frame_state *frame, struct stack_reader *stack, struct rule *ret);

/* If @fp is of a frame of HotSpot's interpreter that is calling Java: its stack pointer. Else 0. */
uint64_t jit_hotspot_call_sp(const struct snapshot *snapshot, uint64_t fp);
