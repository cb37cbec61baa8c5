/*
 * What a client proves itself with. One file has one line: USER:PASSWORD for basic authentication,
 * or else a bearer token. Another has headers, such as an API key: "NAME: VALUE" or "NAME=VALUE" on
 * each line.
 */
#pragma once

#include "base/error.h"

enum {
	MAX_CREDENTIALS_BYTES = 4096,
	MAX_HEADERS_BYTES = 8192,
};

/* Zeroed, there are none. */
struct credentials {
	char header[2 * MAX_CREDENTIALS_BYTES];	  /* "Authorization: ..." */
	char secret[MAX_CREDENTIALS_BYTES + 1];	  /* the password or token */
	char more_headers[MAX_HEADERS_BYTES + 1]; /* "Name: value" lines */
};

/* Either path may be NULL. */
int credentials_read(const char *path, const char *headers_path, struct credentials *ret,
		     struct error *error);

/* Whether the @size bytes at @text give them away, as a server's complaint might. */
bool credentials_appear_in(const struct credentials *credentials, const void *text, size_t size);
