#include "fleet/pyroscope.h"

#include <ctype.h>
#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/text/escape.h"
#include "format/pprof/write.h"
#include "format/protobuf.h"
#include "profile/import.h"
#include "profile/selector.h"

/*
 * The server takes 4 MiB once unpacked. But its rate limiter lets at most 2 MiB through at once,
 * and would answer anything larger with "try again" for ever.
 */
#define MAX_PROFILE_BYTES MIB

#define SERVICE_SUFFIX ".service"

enum {
	MAX_PROFILE_SAMPLES = 16000,
	MAX_SAMPLE_LABELS = 8, /* free-form ones */
};

/* The fields of push.v1. */
enum {
	REQUEST_SERIES = 1,
	SERIES_LABEL = 1,
	SERIES_SAMPLE = 2,
	PAIR_NAME = 1,
	PAIR_VALUE = 2,
	RAW_PROFILE = 1,
	RAW_ID = 2,
};

struct entry {
	uint32_t service; /* in the planner's names, as is the event */
	uint32_t event;
	uint32_t index; /* of a sample of the window */
};

struct planner {
	const struct profile *window;
	const struct host_identity *identity;
	pyroscope_requests *requests;
	struct string_table names;
	unsigned n_parts; /* of the series so far */
};

void pyroscope_requests_release_cleanup(pyroscope_requests *requests)
{
	ARRAY_FOR_EACH(request, requests)
		buffer_release_cleanup(&request->body);
	ARRAY_RELEASE(requests);
}

bool pyroscope_allows_key(struct sized_string key)
{
	for (size_t i = 0; i < key.length; i++)
		if (!isascii(key.text[i]) || (!isalnum(key.text[i]) && key.text[i] != '_'))
			return false;
	return key.length && key.length < 256 && isalpha(key.text[0]);
}

/* A systemd service is called by its name, and anything else by its process's. */
static int add_service(struct planner *planner, const struct profile_labels *labels)
{
	const char *name = profile_string(planner->window, labels->unit);
	size_t length = strlen(name), suffix = strlen(SERVICE_SUFFIX);
	if (length > suffix && strcmp(name + length - suffix, SERVICE_SUFFIX) == 0)
		return string_table_add(&planner->names, name, length - suffix);
	name = profile_string(planner->window, labels->comm);
	CLEANUP(free) char *clean = text_clean(*name ? name : "unknown", TEXT_LINE);
	return clean ? string_table_add(&planner->names, clean, strlen(clean)) : -ENOMEM;
}

/* A '-' is refused in a sample type, and a ':' would break the name of the profile's type. */
static int add_event_name(struct planner *planner, const struct profile_event *event)
{
	char name[256];
	snprintf(name, sizeof(name), "%s", profile_string(planner->window, event->name));
	for (char *c = name; *c; c++)
		if (!isascii(*c) || !isalnum(*c))
			*c = '_';
	return string_table_add(&planner->names, name, strlen(name));
}

/* Each set of labels becomes a series in the server, so the pid stays behind. */
static int add_labels(const struct planner *planner, struct importer *importer, uint32_t id)
{
	struct profile_labels own = planner->window->labels.items[id];
	CLEANUP(buffer_release) struct buffer extra = { 0 };
	struct label_line label;
	const char *lines = profile_string(planner->window, own.extra);
	for (unsigned n = 0; n < MAX_SAMPLE_LABELS && next_label(&lines, &label);) {
		if (!pyroscope_allows_key(label.key) || !label.value.length)
			continue;
		put_raw(&extra, "\n", n++ > 0);
		put_raw(&extra, label.key.text,
			label.key.length + 1 + MIN(label.value.length, 512));
	}

	struct profile *part = importer->target;
	int text = string_table_add_buffer(&part->strings, &extra);
	if (text < 0)
		return -ENOMEM;
	struct profile_labels labels = { .uid = own.uid, .flags = LABELS_POOLED, .extra = text };
	static const char *const keys[] = { "comm", "container", "container_name", "pod",
					    "namespace" };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const struct label_field *field = find_label_field(label_fields, keys[i]);
		const char *value = profile_string(planner->window, *label_field_of(&own, field));
		int string = host_has_label(planner->identity, sized(keys[i]))
				     ? 0
				     : profile_add_string(part, value);
		if (string < 0)
			return string;
		*label_field_of(&labels, field) = string;
	}
	return profile_add_labels(part, &labels);
}

static int fill_part(const struct planner *planner, struct importer *importer,
		     const struct entry *entries, size_t n)
{
	const struct profile *window = planner->window;
	struct profile *part = importer->target;
	/* The server takes profiles of one series and one moment for copies. */
	part->start_ns = window->start_ns + planner->n_parts * NS_PER_MS;
	part->end_ns = window->end_ns + planner->n_parts * NS_PER_MS;
	ARRAY_FOR_EACH(span, &window->spans) {
		struct profile_span moved = *span;
		moved.events = 0;
		moved.start_ns += part->start_ns - window->start_ns;
		moved.end_ns += part->start_ns - window->start_ns;
		if (ARRAY_PUSH(&part->spans, moved) < 0)
			return -ENOMEM;
	}
	if (importer_follow(importer, window) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++) {
		struct profile_sample sample = window->samples.items[entries[i].index];
		const struct profile_event *own = &window->events.items[sample.event];
		int event =
			profile_add_event(part, string_table_get(&planner->names, entries[i].event),
					  own->unit, own->period);
		int stack = import_stack(importer, sample.stack);
		int labels = add_labels(planner, importer, sample.labels);
		sample.event = event;
		sample.stack = stack;
		sample.labels = labels;
		if (event < 0 || stack < 0 || labels < 0 || ARRAY_PUSH(&part->samples, sample) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int encode_part(const struct planner *planner, const struct entry *entries, size_t n,
		       void **ret, size_t *ret_size)
{
	CLEANUP(profile_free) struct profile *part = profile_new();
	struct importer importer = { .target = part };
	int err = part ? fill_part(planner, &importer, entries, n) : -ENOMEM;
	importer_release(&importer);
	return err ?: pprof_encode(part, NULL, ret, ret_size);
}

static void put_pair(struct buffer *series, struct sized_string key, struct sized_string value)
{
	CLEANUP(buffer_release) struct buffer pair = { 0 };
	CLEANUP(free) char *raw = strndup(value.text, value.length);
	CLEANUP(free) char *clean = raw ? text_clean(raw, TEXT_LINE) : NULL;
	pair.failed = !clean;
	put_bytes(&pair, PAIR_NAME, key.text, key.length);
	put_bytes(&pair, PAIR_VALUE, clean ?: "", strlen(clean ?: ""));
	put_message(series, SERIES_LABEL, &pair);
}

static void put_series_labels(struct buffer *series, const struct planner *planner,
			      const struct entry *entry)
{
	const char *event = string_table_get(&planner->names, entry->event);
	put_pair(series, sized("__name__"),
		 sized(strcmp(event, EVENT_CPU) == 0 ? "process_cpu" : event));
	put_pair(series, sized("service_name"),
		 sized(string_table_get(&planner->names, entry->service)));
	put_pair(series, sized(HOST_LABEL), sized(planner->identity->host));
	struct label_line label;
	for (const char *lines = planner->identity->labels; next_label(&lines, &label);)
		put_pair(series, label.key, label.value);
}

static void make_request(const struct planner *planner, const struct entry *entry,
			 const void *pprof, size_t size, struct pyroscope_request *request)
{
	CLEANUP(buffer_release) struct buffer series = { 0 };
	CLEANUP(buffer_release) struct buffer raw = { 0 };
	put_series_labels(&series, planner, entry);
	XXH128_hash_t hash =
		XXH3_128bits_withSeed(pprof, size, XXH3_64bits(series.bytes.items, series.bytes.n));
	uint64_t high = hash.high64, low = hash.low64;
	snprintf(request->id, sizeof(request->id),
		 "%08" PRIx64 "-%04" PRIx64 "-8%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64,
		 high >> 32, high >> 16 & 0xffff, high & 0xfff, low >> 52, low & 0xffffffffffff);

	put_bytes(&raw, RAW_PROFILE, pprof, size);
	put_bytes(&raw, RAW_ID, request->id, strlen(request->id));
	put_message(&series, SERIES_SAMPLE, &raw);
	put_message(&request->body, REQUEST_SERIES, &series);
}

/* A gzip stream ends with it. */
static uint64_t unpacked_size(const void *gzip, size_t size)
{
	struct reader reader = reader_over(gzip, size);
	reader_seek(&reader, size - 4);
	return reader_uint(&reader, 4);
}

static int plan_series(struct planner *planner, const struct entry *entries, size_t n)
{
	CLEANUP(free) void *pprof = NULL;
	size_t size = 0;
	int err = n <= MAX_PROFILE_SAMPLES ? encode_part(planner, entries, n, &pprof, &size) : 0;
	if (err < 0)
		return err;
	bool fits = pprof && unpacked_size(pprof, size) <= MAX_PROFILE_BYTES;
	if (!fits && n > 1) {
		free(TAKE(pprof));
		return plan_series(planner, entries, n / 2)
			       ?: plan_series(planner, entries + n / 2, n - n / 2);
	}

	if (ARRAY_PUSH(planner->requests, (struct pyroscope_request){ 0 }) < 0)
		return -ENOMEM;
	struct pyroscope_request *request = &planner->requests->items[planner->requests->n - 1];
	for (size_t i = 0; i < n; i++)
		request->n_samples += planner->window->samples.items[entries[i].index].count;
	make_request(planner, entries, pprof, size, request);
	if (!fits)
		ARRAY_RELEASE(&request->body.bytes);
	planner->n_parts++;
	return request->body.failed ? -ENOMEM : 0;
}

static int compare_series(const struct entry *a, const struct entry *b)
{
	return (int)(a->service - b->service) ?: (int)(a->event - b->event);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return compare_series(a, b) ?: COMPARE(a->index, b->index);
}

int pyroscope_plan(const struct profile *window, const struct host_identity *identity,
		   pyroscope_requests *requests)
{
	struct planner planner = { .window = window, .identity = identity, .requests = requests };
	size_t n = window->samples.n;
	CLEANUP(free) struct entry *entries = calloc(n + 1, sizeof(*entries));
	if (!entries)
		return -ENOMEM;
	int err = 0;
	for (size_t i = 0; err == 0 && i < n; i++) {
		const struct profile_sample *sample = &window->samples.items[i];
		int service = add_service(&planner, &window->labels.items[sample->labels]);
		int event = add_event_name(&planner, &window->events.items[sample->event]);
		entries[i] = (struct entry){ service, event, i };
		err = service < 0 || event < 0 ? -ENOMEM : 0;
	}
	qsort(entries, err ? 0 : n, sizeof(*entries), compare_entries);
	for (size_t first = 0, end = 0; err == 0 && first < n; first = end) {
		while (end < n && compare_series(&entries[first], &entries[end]) == 0)
			end++;
		planner.n_parts = 0;
		err = plan_series(&planner, entries + first, end - first);
	}
	string_table_release(&planner.names);
	return err;
}

int pyroscope_send(struct http *http, const char *tenant, const struct pyroscope_request *request,
		   struct error *error)
{
	if (!request->body.bytes.n)
		return error_set(error, -EBADMSG, "one stack alone is larger than 1 MiB");
	const struct http_field headers[] = {
		{ "Content-Type", "application/proto" },
		{ "Connect-Protocol-Version", "1" },
		{ "X-Scope-OrgID", tenant },
		{ 0 },
	};
	const struct http_request post = { .path = "/push.v1.PusherService/Push",
					   .headers = headers,
					   .body = request->body.bytes.items,
					   .body_size = request->body.bytes.n };
	CLEANUP(buffer_release) struct buffer reply = { 0 };
	int err = http_post(http, &post, &reply, error);
	if (err == 0 && !read_numbers(buffer_reader(&reply), NULL, 0))
		return error_set(error, -EPROTO, "the reply makes no sense; is that Pyroscope?");
	/*
	 * Any other status is the server's trouble or a wrong setting, and no fault of the data. So
	 * is the 400 that a TLS port gives to plain HTTP, which lacks the API's code.
	 */
	bool is_invalid = err == -EREMOTE && error->http_status == 400 && reply.bytes.n &&
			  memmem(reply.bytes.items, reply.bytes.n, "\"invalid_argument\"", 18);
	return is_invalid || (err == -EREMOTE && error->http_status == 413) ? -EBADMSG : err;
}
