/* A file with one line: USER:PASSWORD for basic authentication, or else a bearer token. */
#pragma once

#include "base/error.h"

enum {
	MAX_CREDENTIALS_BYTES = 4096
};

/* Zeroed, there are none. */
struct credentials {
	char header[2 * MAX_CREDENTIALS_BYTES]; /* "Authorization: ..." */
	char secret[MAX_CREDENTIALS_BYTES + 1]; /* the password or token */
};

int credentials_read(const char *path, struct credentials *ret, struct error *error);

/* Whether the @size bytes at @text give them away, as a server's complaint might. */
bool credentials_appear_in(const struct credentials *credentials, const void *text, size_t size);
