/* What a parked goroutine waits for. Its functions tell, since the runtime's numbers change. */
#pragma once

#include "managed/go/protocol.h"

/* The value of the label "wait". @names are of the frames, leaf first. */
const char *goroutine_wait_kind(const char *const *names, size_t n, enum parked_state state);
