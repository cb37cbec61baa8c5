/* Asks a kernel whether it has what sampling needs. Its number does not tell, for vendors backport.
 */
#pragma once

#include "base/macro.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

struct missing_features {
	char names[256]; /* of BPF helpers, as "a, b"; "" if there are none */
};

/*
 * Reads the BTF at @path, which takes no privilege but tens of milliseconds. Nothing is known to be
 * missing if that cannot be read.
 */
struct missing_features kernel_missing_features(const char *path);
