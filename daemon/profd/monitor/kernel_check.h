/* Keeps profd off the kernels that it must not sample on. */
#pragma once

#include "base/macro.h"

/* Logs why the running kernel will not do. */
int kernel_check(bool allow_unsafe);
