/* Files of "key = value" lines, as people type and save them. */
#pragma once

#include "base/lines.h"

/* Each line in turn of a text that key_file_read() gave, which is changed on the way. */
struct key_file {
	char *rest;
	unsigned line; /* the number of the last one */
	char *key;
	char *value; /* without quotes or a comment; NULL if the line has no '=' */
};

/* All of @file, less a byte order mark. -EFBIG past 1 MiB, -EILSEQ if it holds NUL bytes. */
int key_file_read(FILE *file, char **ret);

/* What is wrong with a file for which key_file_read() gave @err. */
const char *key_file_problem(int err);

/* Passes over blank lines and comments. False at the end. */
bool key_file_next(struct key_file *file);

/* Whether @typed is @key in any case, and with '_' or ' ' for '-'. */
bool key_matches(const char *key, const char *typed);
