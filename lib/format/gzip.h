/* Compresses a whole buffer. The caller frees *@ret. */
#pragma once

#include "base/macro.h"

int gzip_compress(const void *bytes, size_t size, void **ret, size_t *ret_size);
