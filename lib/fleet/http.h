/* POST requests to one server, with verified TLS and a time limit. Redirects are not followed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The strings are borrowed for as long as the client lives. */
struct http_options {
	const char *url;
	const char *credentials_path; /* or NULL; read for each request, so that it may change */
	const char *headers_path;     /* likewise */
	const char *ca_path;	      /* or NULL for the system's authorities */
	int64_t timeout_ns;
};

/* Lists of these end with a NULL name. */
struct http_field {
	const char *name;
	const char *value;
};

struct http_file {
	const char *name;
	const struct buffer *content;
};

struct http_request {
	const char *path; /* added to the URL's, unless that ends in it; or NULL */
	const struct http_field *parameters; /* added to the URL's, unless it has them; or NULL */
	const struct http_field *headers;    /* or NULL; one without a value is left out */
	const struct http_file *files;	     /* to be sent as a form, or NULL */
	const void *body;		     /* otherwise */
	size_t body_size;
	/* Or NULL. It is asked at least once a second, and true makes the exchange fail. */
	bool (*should_give_up)(const void *context);
	const void *context;
};

#define MAX_REPLY_BYTES (512 * MIB)

struct http;

/* What is wrong with the URL in @text, or NULL. A URL that is wrong may hold a password: do not
 * show it. */
const char *http_url_problem(const char *text);

int http_new(const struct http_options *options, struct http **ret, struct error *error);
void http_free(struct http *http);
DEFINE_CLEANUP(struct http *, http_free)

/*
 * Appends the reply's body to @reply. -EREMOTE for a status other than 2xx, -E2BIG past
 * MAX_REPLY_BYTES, and -EIO if the exchange failed.
 */
int http_post(struct http *http, const struct http_request *request, struct buffer *reply,
	      struct error *error);

/* Says that the last request got @status, and quotes @words of the reply unless they are secret. */
void http_quote(const struct http *http, long status, struct reader words, struct error *error);
