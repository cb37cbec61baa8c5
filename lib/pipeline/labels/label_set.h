/*
 * The labels that a program has given to one sample, from whichever source. All are foreign bytes,
 * and none passes for one of profd's own. A later one replaces an earlier one of its key.
 */
#pragma once

#include "abi/record.h"
#include "base/reader.h"
#include "profile/string_list.h"

#define TRACE_ID_KEY "trace_id"
#define SPAN_ID_KEY "span_id"

enum {
	MAX_SET_LABELS = 40
};

/* With @n at 0, it is empty. */
struct label_set {
	size_t n;
	struct thread_label items[MAX_SET_LABELS]; /* in the order of their keys */
};

/*
 * What a key may not have becomes '_', and a value is cut to fit. An empty value takes the label
 * away. One with a key that is too long, or for which there is no room, is left out.
 */
void label_set_put(struct label_set *set, struct sized_string key, struct sized_string value);

/* From an array of struct thread_label. @is_strict leaves out the keys that would be changed. */
void label_set_put_array(struct label_set *set, struct reader labels, bool is_strict);

/* From a key and a value in turn, each with its NUL. */
void label_set_put_pairs(struct label_set *set, struct reader pairs);
