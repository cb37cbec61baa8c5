/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The numbers by which file systems tell their kind. */
#pragma once

#include <linux/magic.h>

/* RHEL 9's headers lack it. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif
