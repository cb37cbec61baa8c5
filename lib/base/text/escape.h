/*
 * Names are raw bytes that a profiled program chose. Each reaches an output through this file.
 * LC_CTYPE must be a UTF-8 locale.
 */
#pragma once

#include <jansson.h>

#include "base/macro.h"

/* Each style does what those before it do, except that the last two exclude each other. */
enum text_style {
	TEXT_UNICODE, /* what is not UTF-8 becomes U+FFFD */
	TEXT_LINE,    /* controls, line separators and direction overrides become a space */
	TEXT_FOLDED,  /* ';' becomes ':' */
	TEXT_XML,     /* markup becomes character references */
};

void text_write(FILE *out, const char *raw, enum text_style style);

/* The caller frees the result, which is NULL if memory runs out. */
char *text_clean(const char *raw, enum text_style style);
json_t *text_json(const char *raw);

/* The terminal columns that @raw takes as TEXT_LINE. */
size_t text_width(const char *raw);

/* Writes at most @width columns of @raw, ending in an ellipsis if it is cut. Returns how many. */
size_t text_write_cut(FILE *out, const char *raw, enum text_style style, size_t width);

void write_base64(FILE *out, const void *data, size_t size);
