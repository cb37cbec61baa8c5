/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Chooses the architecture's header. Each defines the same names as x86_64.h, and says all that the
 * BPF program and the monitor know of the machine.
 */
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64.h"
#elif defined(__aarch64__)
#include "arch/arm64.h"
#else
#error "profd does not support this architecture"
#endif
