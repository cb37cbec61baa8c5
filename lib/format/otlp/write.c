#include "format/otlp/write.h"

#include "analysis/summary.h"
#include "format/otlp/stacks.h"
#include "format/protobuf.h"
#include "format/writers.h"

enum {
	PROFILE_ID_SIZE = 16
};

/* What a sample's labels have become. */
struct context {
	uint32_t resource; /* in the encoder's sets, as is the next */
	uint32_t attributes;
	uint32_t link;
	bool is_known;
};

struct entry {
	struct context context;
	uint32_t stack;
	uint32_t count;
	uint64_t period; /* of CPU time, and otherwise 0 */
	uint64_t weight;
};

struct encoder {
	struct otlp_request *request;
	const struct profile *profile;
	const struct otlp_origin *origin;
	struct summary summary;
	bool is_cpu;
	struct message_set resources, attribute_lists;
	struct context *contexts; /* two for each set of labels: a kernel thread's is the second */
	struct entry *entries;	  /* one for each sample */
};

void otlp_request_release_cleanup(struct otlp_request *request)
{
	buffer_release_cleanup(&request->body);
	dictionary_release(&request->dictionary);
	ARRAY_RELEASE(&request->counts);
}

static void encoder_release_cleanup(struct encoder *encoder)
{
	message_set_release(&encoder->resources);
	message_set_release(&encoder->attribute_lists);
	free(encoder->contexts);
	free(encoder->entries);
}

static struct context context_of(struct encoder *encoder, const struct profile_sample *sample)
{
	const struct profile *profile = encoder->profile;
	struct context *context = &encoder->contexts[2 * (size_t)sample->labels +
						     is_of_kernel_thread(profile, sample)];
	if (context->is_known)
		return *context;
	CLEANUP(buffer_release) struct buffer message = { 0 };
	otlp_put_resource(&message, profile, sample, encoder->origin);
	context->resource = message_set_add(&encoder->resources, &message);
	context->link =
		otlp_put_attributes(&message, profile, sample, &encoder->request->dictionary);
	context->attributes = message_set_add(&encoder->attribute_lists, &message);
	context->is_known = true;
	return *context;
}

static int compare_profiles(const struct entry *a, const struct entry *b)
{
	return COMPARE(a->context.resource, b->context.resource) ?: COMPARE(a->period, b->period);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = compare_profiles(a, b) ?: COMPARE(a->context.attributes, b->context.attributes);
	return order ?: COMPARE(a->context.link, b->context.link) ?: COMPARE(a->stack, b->stack);
}

/* The period, unless some weight is no multiple of it, as in another tool's file. */
static uint64_t common_divisor(const struct entry *entries, size_t n)
{
	uint64_t divisor = entries->period;
	for (size_t i = 0; i < n; i++)
		for (uint64_t other = entries[i].weight; other;) {
			uint64_t rest = divisor % other;
			divisor = other;
			other = rest;
		}
	return divisor ?: 1;
}

static void put_type(struct encoder *encoder, struct buffer *out, unsigned field, const char *name,
		     const char *unit)
{
	struct otlp_dictionary *dictionary = &encoder->request->dictionary;
	CLEANUP(buffer_release) struct buffer type = { 0 };
	put_number(&type, OTLP_TYPE_NAME, dictionary_add_text(dictionary, sized(name)));
	put_number(&type, OTLP_TYPE_UNIT, dictionary_add_text(dictionary, sized(unit)));
	put_message(out, field, &type);
}

/* Pyroscope knows CPU time only as a count of periods, and off-CPU time only with no period. */
static void put_types(struct encoder *encoder, struct buffer *out, uint64_t cpu_period)
{
	const char *unit = unit_word(encoder->summary.unit);
	struct type_name name = type_name_of(sampled_event(encoder->profile));
	put_type(encoder, out, OTLP_PROFILE_SAMPLE_TYPE, encoder->is_cpu ? "samples" : name.text,
		 encoder->is_cpu ? "count" : unit);
	if (strcmp(name.text, "off_cpu") == 0)
		return;
	put_type(encoder, out, OTLP_PROFILE_PERIOD_TYPE, name.text, unit);
	put_number(out, OTLP_PROFILE_PERIOD,
		   encoder->is_cpu ? cpu_period : MAX(encoder->summary.shortest_period, 1));
}

static void put_samples(struct encoder *encoder, struct buffer *out, const struct entry *entries,
			size_t n, uint64_t divisor)
{
	CLEANUP(buffer_release) struct buffer sample = { 0 };
	for (size_t first = 0, end = 0; first < n; first = end) {
		const struct entry *entry = &entries[first];
		uint64_t weight = 0;
		for (; end < n && compare_entries(entry, &entries[end]) == 0; end++)
			weight += entries[end].weight;
		put_number(&sample, OTLP_SAMPLE_STACK, entry->stack);
		message_set_put(&encoder->attribute_lists, entry->context.attributes, &sample,
				OTLP_SAMPLE_ATTRIBUTES);
		put_number(&sample, OTLP_SAMPLE_LINK, entry->context.link);
		put_list_of_one(&sample, OTLP_SAMPLE_VALUES, MIN(weight / divisor, INT64_MAX));
		put_message(out, OTLP_PROFILE_SAMPLE, &sample);
	}
}

/* Made of nothing that hangs on the dictionary, so that it is the same in any request. */
static void put_id(struct encoder *encoder, struct buffer *out, const struct entry *entries,
		   size_t n, int64_t time_ns)
{
	uint64_t weight = 0, count = 0;
	for (size_t i = 0; i < n; i++) {
		weight += entries[i].weight;
		count += entries[i].count;
	}
	out->failed |= ARRAY_PUSH(&encoder->request->counts, count) < 0;

	CLEANUP(buffer_release) struct buffer facts = { 0 };
	message_set_put(&encoder->resources, entries->context.resource, &facts, OTLP_GROUP_SUBJECT);
	const uint64_t numbers[] = { time_ns, encoder->summary.covered_ns, weight, count, n };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_varint(&facts, numbers[i]);
	put_text(&facts, sampled_event(encoder->profile));
	struct message_hash id = hash_message(&facts);
	out->failed |= facts.failed;
	put_bytes(out, OTLP_PROFILE_ID, &id, PROFILE_ID_SIZE);
}

static void put_profile(struct encoder *encoder, struct buffer *scope, const struct entry *entries,
			size_t n, int64_t time_ns)
{
	CLEANUP(buffer_release) struct buffer out = { 0 };
	uint64_t divisor = encoder->is_cpu ? common_divisor(entries, n) : 1;
	put_types(encoder, &out, divisor);
	put_samples(encoder, &out, entries, n, divisor);
	put_fixed64(&out, OTLP_PROFILE_TIME_NS, time_ns);
	put_number(&out, OTLP_PROFILE_DURATION_NS, encoder->summary.covered_ns);
	put_id(encoder, &out, entries, n, time_ns);
	put_message(scope, OTLP_GROUP_MEMBER, &out);
}

/* Writes the resource that @entries begin with, and gives how many of them it has. */
static size_t put_resource(struct encoder *encoder, const struct entry *entries, size_t n)
{
	CLEANUP(buffer_release) struct buffer group = { 0 };
	CLEANUP(buffer_release) struct buffer scope = { 0 };
	put_string(&group, OTLP_SCOPE_NAME, sized("profd"));
	put_string(&group, OTLP_SCOPE_VERSION, sized(PROFD_VERSION));
	put_message(&scope, OTLP_GROUP_SUBJECT, &group);

	uint32_t resource = entries->context.resource;
	int64_t time_ns = encoder->profile->start_ns;
	size_t end = 0;
	for (size_t first = 0; first < n && entries[first].context.resource == resource;
	     first = end) {
		while (end < n && compare_profiles(&entries[first], &entries[end]) == 0)
			end++;
		put_profile(encoder, &scope, entries + first, end - first, time_ns);
		/* Pyroscope takes profiles of one series and one moment for copies. */
		time_ns += time_ns ? NS_PER_MS : 0;
	}
	message_set_put(&encoder->resources, resource, &group, OTLP_GROUP_SUBJECT);
	put_message(&group, OTLP_GROUP_MEMBER, &scope);
	put_message(&encoder->request->body, OTLP_REQUEST_RESOURCE, &group);
	return end;
}

void otlp_request_add(struct otlp_request *request, const struct profile *profile,
		      const struct otlp_origin *origin)
{
	dictionary_begin(&request->dictionary);
	size_t n = profile->samples.n;
	CLEANUP(encoder_release)
	struct encoder encoder = {
		.request = request,
		.profile = profile,
		.origin = origin,
		.contexts = calloc(2 * profile->labels.n, sizeof(struct context)),
		.entries = calloc(n + 1, sizeof(struct entry)),
	};
	CLEANUP(otlp_stacks_free)
	struct otlp_stacks *stacks = otlp_stacks_new(profile, &request->dictionary);
	if (!encoder.contexts || !encoder.entries || !stacks ||
	    summarize(profile, &encoder.summary) < 0) {
		request->body.failed = true;
		return;
	}

	encoder.is_cpu = encoder.summary.unit == UNIT_CPU_NS &&
			 strcmp(sampled_event(profile), EVENT_CPU) == 0;
	for (size_t i = 0; i < n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct entry *entry = &encoder.entries[i];
		entry->context = context_of(&encoder, sample);
		entry->stack = otlp_stacks_add(stacks, sample->stack);
		entry->period = encoder.is_cpu ? profile->events.items[sample->event].period : 0;
		entry->count = sample->count;
		entry->weight = sample->weight;
	}
	qsort(encoder.entries, n, sizeof(struct entry), compare_entries);
	for (size_t done = 0; done < n;)
		done += put_resource(&encoder, encoder.entries + done, n - done);
}

int otlp_request_finish(struct otlp_request *request)
{
	dictionary_put(&request->dictionary, &request->body);
	return request->body.failed ? -ENOMEM : 0;
}

int write_otlp(const struct profile *profile, const struct format_options *options, FILE *out)
{
	CLEANUP(otlp_request_release) struct otlp_request request = { 0 };
	otlp_request_add(&request, profile, &(struct otlp_origin){ .host = options->host });
	int err = otlp_request_finish(&request);
	if (err == 0)
		fwrite(request.body.bytes.items, 1, request.body.bytes.n, out);
	return err;
}
