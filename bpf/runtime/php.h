/* SPDX-License-Identifier: MIT OR GPL-2.0 */
#pragma once

#include "runtime/definitions.h"

__noinline int php_step(struct walker *walker)
{
	return walker && walker->state.n_frames;
}

__noinline int php_begin(struct walker *walker)
{
	return walker && walker->config.words[0];
}
