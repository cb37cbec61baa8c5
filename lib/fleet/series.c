#include "fleet/series.h"

#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "format/protobuf.h"
#include "profile/import.h"
#include "profile/selector.h"

enum {
	MAX_PART_SAMPLES = 16000
};

struct entry {
	uint32_t service; /* in the plan's names, as is the event */
	uint32_t event;
	uint32_t index; /* of a sample of the window */
};

struct planner {
	struct series_plan *plan;
	const struct profile *window;
	const struct host_identity *identity;
	const struct series_style *style;
	unsigned n_shared_labels; /* that every series has */
	int64_t delay_ns;	  /* of the series' next part */
};

static void series_part_release_cleanup(struct series_part *part)
{
	profile_free(TAKE(part->profile));
	buffer_release_cleanup(&part->encoding);
}

void series_plan_release_cleanup(struct series_plan *plan)
{
	ARRAY_FOR_EACH(part, &plan->parts)
		series_part_release_cleanup(part);
	ARRAY_RELEASE(&plan->parts);
	string_table_release(&plan->names);
}

void series_part_set_id(struct series_part *part, const void *bytes, size_t size, uint64_t seed)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, seed);
	uint64_t high = hash.high64, low = hash.low64;
	snprintf(part->id, sizeof(part->id),
		 "%08" PRIx64 "-%04" PRIx64 "-8%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64,
		 high >> 32, high >> 16 & 0xffff, high & 0xfff, low >> 52, low & 0xffffffffffff);
}

/* Each set of labels becomes a series in the server, so the pid stays behind. */
static int add_labels(const struct planner *planner, struct profile *part,
		      const struct profile_sample *sample, uint64_t *n_trimmed)
{
	static const char *const keys[] = { "comm",	 "container", "container_name", "pod",
					    "namespace", "program",   "parent" };
	const struct profile *window = planner->window;
	struct profile_labels own = window->labels.items[sample->labels];
	/* So does the rest of a name such as kworker/3:1. */
	if (is_of_kernel_thread(window, sample))
		own.comm = own.program;

	struct profile_labels labels = { .uid = own.uid, .flags = LABELS_POOLED };
	unsigned n_labels = planner->n_shared_labels + 1;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const struct label_field *field = find_label_field(label_fields, keys[i]);
		const char *value = profile_string(window, *label_field_of(&own, field));
		int string = host_has_label(planner->identity, sized(keys[i]))
				     ? 0
				     : profile_add_string(part, value);
		if (string < 0)
			return string;
		*label_field_of(&labels, field) = string;
		n_labels += string > 0;
	}
	CLEANUP(buffer_release) struct buffer kept = { 0 };
	if (put_series_labels(&kept, profile_string(window, own.extra),
			      MAX_SERIES_LABELS - n_labels, &planner->style->keys,
			      planner->identity))
		*n_trimmed += sample->count;
	int extra = string_table_add_buffer(&part->strings, &kept);
	labels.extra = extra;
	return extra < 0 ? extra : profile_add_labels(part, &labels);
}

static int fill_part(const struct planner *planner, struct importer *importer,
		     const struct entry *entries, size_t n, uint64_t *n_trimmed)
{
	const struct profile *window = planner->window;
	const char *name = string_table_get(&planner->plan->names, entries->event);
	struct profile *part = importer->target;
	part->start_ns = window->start_ns + planner->delay_ns;
	part->end_ns = window->end_ns + planner->delay_ns;
	ARRAY_FOR_EACH(span, &window->spans) {
		struct profile_span moved = *span;
		moved.events = 0;
		moved.start_ns += planner->delay_ns;
		moved.end_ns += planner->delay_ns;
		if (ARRAY_PUSH(&part->spans, moved) < 0)
			return -ENOMEM;
	}
	if (importer_follow(importer, window) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++) {
		struct profile_sample sample = window->samples.items[entries[i].index];
		const struct profile_event *own = &window->events.items[sample.event];
		int event = profile_add_event(part, name, own->unit, own->period);
		int stack = import_stack(importer, sample.stack);
		int labels = add_labels(planner, part, &sample, n_trimmed);
		sample.event = event;
		sample.stack = stack;
		sample.labels = labels;
		if (event < 0 || stack < 0 || labels < 0 || ARRAY_PUSH(&part->samples, sample) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Gives how many rates it has. */
static int make_part(const struct planner *planner, const struct entry *entries, size_t n,
		     struct series_part *part)
{
	part->service = string_table_get(&planner->plan->names, entries->service);
	part->event = string_table_get(&planner->plan->names, entries->event);
	for (size_t i = 0; i < n; i++)
		part->n_samples += planner->window->samples.items[entries[i].index].count;
	part->profile = profile_new();
	struct importer importer = { .target = part->profile };
	int err = part->profile ? fill_part(planner, &importer, entries, n, &part->n_trimmed)
				: -ENOMEM;
	importer_release(&importer);
	if (err < 0)
		return err;
	int n_rates = (int)part->profile->events.n - 1;
	return planner->style->encode(part, planner->identity) ?: n_rates;
}

static int plan_series(struct planner *planner, const struct entry *entries, size_t n)
{
	CLEANUP(series_part_release) struct series_part part = { 0 };
	int n_rates = n <= MAX_PART_SAMPLES ? make_part(planner, entries, n, &part) : 0;
	if (n_rates < 0)
		return n_rates;
	if (n > MAX_PART_SAMPLES || (part.size > MAX_PART_BYTES && n > 1)) {
		series_part_release_cleanup(&part);
		return plan_series(planner, entries, n / 2)
			       ?: plan_series(planner, entries + n / 2, n - n / 2);
	}
	if (ARRAY_PUSH(&planner->plan->parts, part) < 0)
		return -ENOMEM;
	part = (struct series_part){ 0 };
	/*
	 * The server takes profiles of one series and one moment for copies. OTLP has a profile for
	 * each rate.
	 */
	planner->delay_ns += n_rates * NS_PER_MS;
	return 0;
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

/* Names that the server cannot tell apart are one series. */
static int list_entries(const struct planner *planner, struct entry *entries)
{
	const struct profile *window = planner->window;
	struct string_table *names = &planner->plan->names;
	CLEANUP(buffer_release) struct buffer clean = { 0 };
	struct sized_string last = { 0 };
	for (size_t i = 0; i < window->samples.n; i++) {
		const struct profile_sample *sample = &window->samples.items[i];
		struct sized_string name = planner->style->name_service(window, sample);
		if (name.text != last.text || name.length != last.length) {
			clean.bytes.n = 0;
			put_clean(&clean, name);
			last = name;
		}
		int service = string_table_add_buffer(names, &clean);
		struct type_name type = type_name_of(
			profile_string(window, window->events.items[sample->event].name));
		int event = string_table_add(names, type.text, strlen(type.text));
		if (service < 0 || event < 0)
			return -ENOMEM;
		entries[i] = (struct entry){ service, event, i };
	}
	qsort(entries, window->samples.n, sizeof(*entries), compare_entries);
	return 0;
}

int series_plan_make(struct series_plan *plan, const struct profile *window,
		     const struct host_identity *identity, const struct series_style *style)
{
	struct planner planner = { plan, window, identity, style, style->n_own_labels, 0 };
	struct label_line label;
	for (const char *lines = identity->labels; next_label(&lines, &label);)
		planner.n_shared_labels++;

	size_t n = window->samples.n;
	CLEANUP(free) struct entry *entries = calloc(n + 1, sizeof(*entries));
	int err = entries ? list_entries(&planner, entries) : -ENOMEM;
	for (size_t first = 0, end = 0; err == 0 && first < n; first = end) {
		while (end < n && compare_series(&entries[first], &entries[end]) == 0)
			end++;
		planner.delay_ns = 0;
		err = plan_series(&planner, entries + first, end - first);
	}
	return err;
}
