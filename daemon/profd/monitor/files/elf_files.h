/*
 * Opens programs, libraries and their debug files, and nothing else: any other file gives -ENOEXEC.
 * Each returns a descriptor or a negative errno, and may block for as long as a file system does.
 */
#pragma once

#include "profd/link.h"

/* It may be an archive, if the mapping lies within an ELF file there. */
int open_mapped_file(const struct request *request);

/* Its names will be shown to whoever ran the program, so -EACCES unless everyone may read it. */
int open_debug_file(const struct request *request);
