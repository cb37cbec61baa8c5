/* A profile as bytes, for the socket and the store. */
#pragma once

#include "profile/profile.h"

/* The caller frees *@ret. */
int profile_encode(const struct profile *profile, void **ret, size_t *ret_size);

/* Checks every id. -EBADMSG if the bytes are damaged, -EPROTONOSUPPORT if they are too new,
 * -E2BIG if they would fill more than 2 GiB. */
int profile_decode(const void *bytes, size_t size, struct profile **ret);
