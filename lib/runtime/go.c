#include "runtime/go_frames.h"
#include "runtime/runtime.h"

const struct runtime go_runtime = { .id = RUNTIME_GO, .stepper = &go_stepper };
