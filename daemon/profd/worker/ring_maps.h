/* Maps the kernel's rings into the worker. Events flow from then on. */
#pragma once

#include "profd/link.h"
#include "ring/rings.h"

int ring_maps_open(const struct worker_setup *setup, struct rings **ret);
