/* A sample's labels as OTLP has them: its resource, its own attributes, and a link to its span. */
#pragma once

#include "format/otlp/dictionary.h"
#include "format/series_names.h"

/* What is known beside a profile. Each may be NULL. */
struct otlp_origin {
	const char *host;
	const char *labels;  /* the host's, as "key=value" lines */
	const char *service; /* of all its samples */
};

/* The label service.name if the program has set it, or else service_name(). */
service_namer otlp_service_name;

/* Appends the fields of a Resource. */
void otlp_put_resource(struct buffer *resource, const struct profile *profile,
		       const struct profile_sample *sample, const struct otlp_origin *origin);

/* Appends the packed indices of the other labels to @attributes. Gives the link's index, or 0. */
uint32_t otlp_put_attributes(struct buffer *attributes, const struct profile *profile,
			     const struct profile_sample *sample,
			     struct otlp_dictionary *dictionary);

/* Whether @key is that of a trace's or a span's id. */
bool is_link_key(struct sized_string key);
