/* Which of a sample's free-form labels go to a server of series, and under what names. */
#pragma once

#include "base/buffer.h"
#include "fleet/host_identity.h"

enum {
	MAX_SERIES_LABELS = 30
};

/* What a protocol makes of keys. */
struct key_style {
	const char *marks;	 /* that it allows, beside letters and digits; '_' is one */
	const char *service_key; /* of the label that has become the series' service, or NULL */
};

/* Whether @key is a letter, and then letters, digits and @marks. */
bool is_label_key(struct sized_string key, const char *marks);

/*
 * Puts up to @room of @lines in the empty @out: profd's own, then those of the request, and then
 * those of the process. Gives whether one was lost for want of room or of a name.
 */
bool put_series_labels(struct buffer *out, const char *lines, unsigned room,
		       const struct key_style *style, const struct host_identity *identity);
