#include "fleet/http.h"

#include <curl/curl.h>

#include "base/clock.h"
#include "fleet/credentials.h"
#include "profile/string_list.h"

#define MAX_CONNECT_NS (10 * NS_PER_S)
#define MAX_RETRY_AFTER_NS NS_PER_HOUR

enum {
	MAX_QUOTED_BYTES = 300
};

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)
DEFINE_CLEANUP(curl_mime *, curl_mime_free)
DEFINE_CLEANUP(struct curl_slist *, curl_slist_free_all)

struct http {
	struct http_options options;
	CURL *curl;
	CURLU *url;
	char *name;			/* the URL less its query, for messages */
	struct credentials credentials; /* of the last request */
	char problem[CURL_ERROR_SIZE];
};

/* The caller frees it with curl_free(). NULL if there is none. */
static char *url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;
	return curl_url_get(url, part, &text, 0) == CURLUE_OK ? text : NULL;
}

static bool has_parameter(CURLU *url, const char *name)
{
	CLEANUP(curl_free) char *query = url_part(url, CURLUPART_QUERY);
	for (char *rest = query, *value; (value = strsep(&rest, "&"));)
		if (strcasecmp(strsep(&value, "="), name) == 0)
			return true;
	return false;
}

const char *http_url_problem(const char *text)
{
	CLEANUP(curl_url_cleanup) CURLU *url = curl_url();
	if ((strncasecmp(text, "http://", 7) != 0 && strncasecmp(text, "https://", 8) != 0) ||
	    !url || curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK)
		return "expected http://HOST:PORT or https://HOST:PORT";
	if (strchr(text, '@') || has_parameter(url, "password"))
		return "credentials belong in a file, not in the URL";
	return NULL;
}

void http_free(struct http *http)
{
	if (!http)
		return;
	curl_easy_cleanup(http->curl);
	curl_url_cleanup(http->url);
	free(http->name);
	free(http);
}

int http_new(const struct http_options *options, struct http **ret, struct error *error)
{
	const char *problem = http_url_problem(options->url);
	if (problem)
		return error_set(error, -EINVAL, "%s", problem);
	CLEANUP(http_free) struct http *http = calloc(1, sizeof(*http));
	if (!http)
		return error_no_memory(error);
	http->options = *options;
	http->curl = curl_easy_init();
	http->url = curl_url();
	http->name = strndup(options->url, strcspn(options->url, "?#"));
	if (!http->curl || !http->url || !http->name ||
	    curl_url_set(http->url, CURLUPART_URL, options->url, 0) != CURLUE_OK)
		return error_no_memory(error);
	*ret = TAKE(http);
	return 0;
}

static bool add_path(CURLU *url, const char *tail)
{
	CLEANUP(curl_free) char *head = url_part(url, CURLUPART_PATH);
	CLEANUP(free) char *path = NULL;
	if (!head)
		return false;
	int length = (int)strlen(head);
	while (length && head[length - 1] == '/')
		length--;
	int tail_length = (int)strlen(tail);
	if (length >= tail_length && memcmp(head + length - tail_length, tail, tail_length) == 0)
		length -= tail_length;
	return asprintf(&path, "%.*s%s", length, head, tail) >= 0 &&
	       curl_url_set(url, CURLUPART_PATH, path, 0) == CURLUE_OK;
}

static CURLU *make_url(const struct http *http, const struct http_request *request)
{
	CLEANUP(curl_url_cleanup) CURLU *url = curl_url_dup(http->url);
	if (!url || (request->path && !add_path(url, request->path)))
		return NULL;
	for (const struct http_field *field = request->parameters; field && field->name; field++) {
		CLEANUP(free) char *pair = NULL;
		if (!has_parameter(http->url, field->name) &&
		    (asprintf(&pair, "%s=%s", field->name, field->value) < 0 ||
		     curl_url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE)))
			return NULL;
	}
	return TAKE(url);
}

static struct curl_slist *make_headers(const struct http_request *request,
				       const struct credentials *credentials)
{
	/* Waiting for "100 Continue" would cost a round trip. */
	CLEANUP(curl_slist_free_all) struct curl_slist *list = curl_slist_append(NULL, "Expect:");
	if (!list || (*credentials->header && !curl_slist_append(list, credentials->header)))
		return NULL;
	struct sized_string header;
	for (const char *lines = credentials->more_headers; next_in_list(&lines, &header);) {
		CLEANUP(free) char *line = strndup(header.text, header.length);
		if (!line || !curl_slist_append(list, line))
			return NULL;
	}
	for (const struct http_field *field = request->headers; field && field->name; field++) {
		CLEANUP(free) char *line = NULL;
		if (field->value && (asprintf(&line, "%s: %s", field->name, field->value) < 0 ||
				     !curl_slist_append(list, line)))
			return NULL;
	}
	return TAKE(list);
}

static curl_mime *make_form(CURL *curl, const struct http_file *files)
{
	CLEANUP(curl_mime_free) curl_mime *form = curl_mime_init(curl);
	for (const struct http_file *file = files; form && file->name; file++) {
		curl_mimepart *part = curl_mime_addpart(form);
		const char *bytes = (const char *)file->content->bytes.items;
		if (!part || file->content->failed || curl_mime_name(part, file->name) ||
		    curl_mime_filename(part, file->name) ||
		    curl_mime_data(part, bytes ?: "", file->content->bytes.n))
			return NULL;
	}
	return TAKE(form);
}

static size_t keep_reply(char *bytes, UNUSED size_t one, size_t size, void *context)
{
	struct buffer *reply = context;
	if (size > MAX_REPLY_BYTES - reply->bytes.n)
		return 0;
	put_raw(reply, bytes, size);
	return reply->failed ? 0 : size;
}

static int check_progress(void *context, UNUSED curl_off_t to_get, UNUSED curl_off_t got,
			  UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
	const struct http_request *request = context;
	return request->should_give_up(request->context);
}

static void set_options(struct http *http)
{
	const struct http_options *options = &http->options;
	CURL *curl = http->curl;
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->problem);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "profd/" PROFD_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(options->timeout_ns / NS_PER_MS));
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)(MAX_CONNECT_NS / NS_PER_MS));
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
	if (options->ca_path) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_path);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
}

void http_quote(const struct http *http, long status, struct reader words, struct error *error)
{
	const char *text = (const char *)words.data;
	int length = (int)MIN(words.size, MAX_QUOTED_BYTES);
	while (length && text[length - 1] == '\n')
		length--;
	if (credentials_appear_in(&http->credentials, text, words.size))
		length = 0;
	error_set(error, 0, "%s answered with status %ld%s%.*s", http->name, status,
		  length ? ": " : "", length, length ? text : "");
	error->http_status = status;
}

static int check_status(const struct http *http, const struct buffer *reply, struct error *error)
{
	long status = 0;
	curl_off_t retry_after_s = 0;
	curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &retry_after_s);
	if (status / 100 == 2)
		return 0;

	http_quote(http, status, buffer_reader(reply), error);
	error->retry_after_ns =
		MIN(MAX(retry_after_s, 0), MAX_RETRY_AFTER_NS / NS_PER_S) * NS_PER_S;
	return -EREMOTE;
}

int http_post(struct http *http, const struct http_request *request, struct buffer *reply,
	      struct error *error)
{
	int err = credentials_read(http->options.credentials_path, http->options.headers_path,
				   &http->credentials, error);
	if (err < 0)
		return err;

	CURL *curl = http->curl;
	CLEANUP(curl_url_cleanup) CURLU *url = make_url(http, request);
	CLEANUP(curl_slist_free_all)
	struct curl_slist *headers = make_headers(request, &http->credentials);
	CLEANUP(curl_mime_free)
	curl_mime *form = request->files ? make_form(curl, request->files) : NULL;
	if (!url || !headers || (request->files && !form))
		return error_no_memory(error);

	set_options(http);
	curl_easy_setopt(curl, CURLOPT_CURLU, url);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, request);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!request->should_give_up);
	if (form) {
		curl_easy_setopt(curl, CURLOPT_MIMEPOST, form);
	} else {
		curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body ?: "");
	}

	CURLcode code = curl_easy_perform(curl);
	if (reply->failed)
		err = error_no_memory(error);
	else if (code == CURLE_WRITE_ERROR)
		err = error_set(error, -E2BIG, "the answer is larger than 512 MiB");
	else if (code != CURLE_OK)
		err = error_set(error, -EIO, "no answer from %s: %s", http->name,
				*http->problem ? http->problem : curl_easy_strerror(code));
	else
		err = check_status(http, reply, error);
	/* It keeps its connections, and forgets what is about to be freed. */
	curl_easy_reset(curl);
	return err;
}
