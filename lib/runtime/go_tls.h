/* Where a Go program keeps each thread's g. Only its code says, once it has been stripped. */
#pragma once

#include "base/reader.h"

enum {
	MAX_G_LOAD_BYTES = 16
};

/*
 * If @code begins by loading g from a place that was fixed at link time, how far that is from the
 * thread pointer; or else 0. @machine is the ELF header's.
 */
uint64_t go_tls_offset(uint16_t machine, struct reader code);
