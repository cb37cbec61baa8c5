/* The words and numbers in a line of `perf script`. */
#pragma once

#include <ctype.h>
#include <string.h>

#include "base/lines.h"

enum {
	/* perf prints an address in 16 columns, after a space or a tab. */
	ADDRESS_COLUMNS = 17,
};

static inline size_t span_length(struct text_span text)
{
	return text.end - text.start;
}

static inline struct text_span span_of(const char *text)
{
	return (struct text_span){ text, text + strlen(text) };
}

static inline bool span_starts_with(struct text_span text, const char *start)
{
	return span_length(text) >= strlen(start) && memcmp(text.start, start, strlen(start)) == 0;
}

static inline bool span_ends_with(struct text_span text, const char *end)
{
	return span_length(text) >= strlen(end) &&
	       memcmp(text.end - strlen(end), end, strlen(end)) == 0;
}

static inline bool span_is(struct text_span text, const char *other)
{
	return span_length(text) == strlen(other) && span_starts_with(text, other);
}

static inline const char *span_find(struct text_span text, const char *part)
{
	return memmem(text.start, span_length(text), part, strlen(part));
}

/* Whether @text is not empty, and has only bytes of @set. */
static inline bool span_is_made_of(struct text_span text, const char *set)
{
	for (const char *c = text.start; c < text.end; c++)
		if (!*c || !strchr(set, *c))
			return false;
	return text.start < text.end;
}

/* Empty at the end of *@rest. */
static inline struct text_span take_word(struct text_span *rest)
{
	while (rest->start < rest->end && isblank((uint8_t)*rest->start))
		rest->start++;
	const char *start = rest->start;
	while (rest->start < rest->end && !isblank((uint8_t)*rest->start))
		rest->start++;
	return (struct text_span){ start, rest->start };
}

/* All of @word, in base 10 or 16, and in lower case. Leaves *@ret alone if it is no number. */
static inline bool word_to_number(struct text_span word, unsigned base, uint64_t *ret)
{
	uint64_t value = 0;
	for (const char *c = word.start; c < word.end; c++) {
		unsigned digit = *c >= 'a' ? *c - 'a' + 10U : *c <= '9' ? *c - (unsigned)'0' : base;
		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	if (word.start < word.end)
		*ret = value;
	return word.start < word.end;
}

/* Whether @text begins with an address, which its padding tells from a word such as "add". */
static inline bool starts_with_padded_address(struct text_span text)
{
	const char *start = text.start;
	return word_to_number(take_word(&text), 16, &(uint64_t){ 0 }) &&
	       text.start - start >= ADDRESS_COLUMNS;
}
