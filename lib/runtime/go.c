#include "runtime/runtime.h"

const struct runtime go_runtime = { .id = RUNTIME_GO };
