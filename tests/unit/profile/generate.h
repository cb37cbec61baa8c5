/* Seeded samples, and ways to compare profiles that do not depend on ids or order. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "profile/range.h"

/* On the hour. */
#define T0 (1800000000 * NS_PER_S)

#define assert_ok(call) assert_int_equal((call), 0)

static inline uint32_t checked_id(int id)
{
	assert_true(id >= 0);
	return id;
}

struct generator {
	uint64_t state;
	uint32_t n_processes;
	uint32_t n_callees; /* of each function: the more, the more distinct the stacks */
	uint64_t period_ns;
};

static inline struct generator generator_new(uint64_t seed)
{
	return (struct generator){ seed, 12, 3, 10101010 };
}

static inline uint64_t draw(struct generator *generator, uint64_t limit)
{
	return hash_u64(hash_u64(generator->state += 0x632be59bd9b4e019ULL)) % limit;
}

/* Favours low values. */
static inline uint64_t draw_skewed(struct generator *generator, uint64_t limit)
{
	return draw(generator, draw(generator, limit) + 1);
}

static inline uint32_t numbered(struct profile *profile, const char *prefix, unsigned number)
{
	char text[64];
	snprintf(text, sizeof(text), "%s%u", prefix, number);
	return checked_id(profile_add_string(profile, text));
}

static inline uint32_t generate_stack(struct generator *generator, struct profile *profile)
{
	uint32_t stack = 0, function = 0;
	if (!draw(generator, 20))
		stack = checked_id(profile_add_node(
			profile, 0, checked_id(profile_add_truncation(profile, "no-rule"))));
	uint32_t file = checked_id(profile_add_file(profile, "/usr/bin/app", "0a1b2c"));
	for (size_t depth = 1 + draw(generator, 8); depth; depth--) {
		struct profile_frame frame = { .file = file, .method = METHOD_RULE };
		frame.name = numbered(profile, "function", function);
		frame.address = 0x1000 + 64 * function + draw(generator, 2);
		stack = checked_id(profile_add_node(
			profile, stack, checked_id(profile_add_frame(profile, &frame))));
		function = (7 * function + 1 + draw_skewed(generator, generator->n_callees)) % 997;
	}
	return stack;
}

/* Process N has the pid 100 + N. Every fifth is privileged. */
static inline uint32_t generate_labels(struct generator *generator, struct profile *profile)
{
	uint32_t process = draw_skewed(generator, generator->n_processes);
	uint32_t thread = draw(generator, 2);
	struct profile_labels labels = { .pid = 100 + process,
					 .tid = 100 + process + 1000000 * thread,
					 .uid = 1000 + process % 3,
					 .flags = process % 5 == 4 ? LABELS_PRIVILEGED : 0 };
	labels.comm = numbered(profile, "comm", process % 4);
	labels.program = numbered(profile, "program", process % 8);
	labels.parent = numbered(profile, "parent", process % 2);
	labels.thread = numbered(profile, "thread", thread);
	labels.unit = numbered(profile, "unit", process % 2);
	labels.container_name = numbered(profile, "container", process % 2);
	labels.pod = numbered(profile, "pod", process % 2);
	labels.namespace = numbered(profile, "namespace", process % 2);
	labels.cgroup = numbered(profile, "/slice/group", process % 2);
	return checked_id(profile_add_labels(profile, &labels));
}

/* Adds @n samples within @range, and a span for them. */
static inline void generate(struct generator *generator, struct profile *profile,
			    struct time_range range, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		struct profile_sample sample = { .count = 1 };
		sample.time_ns = range.start_ns + draw(generator, range.end_ns - range.start_ns);
		sample.weight = generator->period_ns + draw(generator, 3) * 1000;
		sample.stack = generate_stack(generator, profile);
		sample.labels = generate_labels(generator, profile);
		sample.cpu = draw(generator, 4);
		sample.event = checked_id(
			profile_add_event(profile, EVENT_CPU, UNIT_CPU_NS, generator->period_ns));
		assert_ok(ARRAY_PUSH(&profile->samples, sample));
	}
	struct profile_span span = { range.start_ns, range.end_ns, n, 3 * n + 7, n / 10, 4, 0 };
	assert_ok(ARRAY_PUSH(&profile->spans, span));
}

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
	return hash_u64(hash_u64(hash + 1) ^ value);
}

static inline uint64_t mix_string(uint64_t hash, const struct profile *profile, uint32_t id)
{
	const char *string = profile_string(profile, id);
	return mix(hash, hash_record(string, strlen(string)));
}

/* What a digest tells apart. Users, privilege, units and events always count, and cgroups mostly.
 */
enum aspect {
	BY_PID = 1 << 0,
	BY_COMM = 1 << 1,
	BY_TRUNCATION = 1 << 2,
	BY_FUNCTIONS = 1 << 3,
	BY_ADDRESSES = 1 << 4,
	BY_THREAD = 1 << 5,
	BY_TIME = 1 << 6,
	BY_EVERYTHING = (1 << 7) - 1,
	BY_LEAF = 1 << 7,
	BUT_CGROUP = 1 << 8,
};

static inline uint64_t hash_stack(const struct profile *profile, uint32_t stack, unsigned aspects)
{
	uint64_t hash = 0;
	for (; stack; stack = profile->nodes.items[stack].parent) {
		/* Damage can make a second zeroed node, which is the empty stack too. */
		if (!profile->nodes.items[stack].frame && !profile->nodes.items[stack].parent)
			break;
		struct profile_frame frame =
			profile->frames.items[profile->nodes.items[stack].frame];
		struct profile_file file = profile->files.items[frame.file];
		if (aspects & BY_TRUNCATION && frame.kind == FRAME_TRUNCATED)
			hash = mix_string(hash, profile, frame.source);
		if (aspects & BY_FUNCTIONS) {
			hash = mix_string(mix(hash, frame.kind), profile, frame.name);
			hash = mix_string(mix_string(hash, profile, file.path), profile,
					  file.build_id);
		}
		if (aspects & BY_ADDRESSES)
			hash = mix(mix(mix(hash, frame.address), frame.line), frame.method);
	}
	return hash;
}

static inline uint64_t hash_sample(const struct profile *profile,
				   const struct profile_sample *sample, unsigned aspects)
{
	struct profile_labels labels = profile->labels.items[sample->labels];
	struct profile_event event = profile->events.items[sample->event];
	uint64_t hash = hash_stack(profile, sample->stack, aspects);
	hash = mix(mix(hash, labels.uid), labels.flags & LABELS_PRIVILEGED);
	hash = mix_string(mix_string(hash, profile, labels.unit), profile, labels.container_name);
	hash = mix_string(mix_string(hash, profile, labels.pod), profile, labels.namespace);
	if (!(aspects & BUT_CGROUP))
		hash = mix_string(mix_string(hash, profile, labels.cgroup), profile, labels.parent);
	hash = mix_string(mix(hash, event.period), profile, event.name);
	if (aspects & BY_LEAF)
		hash = mix_string(
			hash, profile,
			profile->frames.items[profile->nodes.items[sample->stack].frame].name);
	if (aspects & BY_PID)
		hash = mix(hash, labels.pid);
	if (aspects & BY_COMM)
		hash = mix_string(mix_string(hash, profile, labels.comm), profile, labels.program);
	if (aspects & BY_THREAD)
		hash = mix_string(mix(mix(hash, labels.tid), sample->cpu), profile, labels.thread);
	return aspects & BY_TIME ? mix(hash, sample->time_ns) : hash;
}

/* The digests are linear, so two are equal when the totals of every class of samples are. */
struct totals {
	uint64_t count, weight, count_digest, weight_digest;
};

static inline void totals_add(struct totals *totals, const struct profile *profile,
			      const struct profile_sample *sample, unsigned aspects)
{
	uint64_t hash = hash_sample(profile, sample, aspects);
	totals->count += sample->count;
	totals->weight += sample->weight;
	totals->count_digest += hash * sample->count;
	totals->weight_digest += hash * sample->weight;
}

static inline struct totals totals_within(const struct profile *profile, struct time_range range,
					  unsigned aspects)
{
	struct totals totals = { 0 };
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (sample->time_ns >= range.start_ns && sample->time_ns < range.end_ns)
			totals_add(&totals, profile, sample, aspects);
	return totals;
}

static inline struct totals totals_of(const struct profile *profile, unsigned aspects)
{
	return totals_within(profile, RANGE_ALL, aspects);
}

#define assert_totals(actual, expected)                                    \
	do {                                                               \
		struct totals got = (actual), wanted = (expected);         \
		assert_int_equal(got.count, wanted.count);                 \
		assert_int_equal(got.weight, wanted.weight);               \
		assert_int_equal(got.count_digest, wanted.count_digest);   \
		assert_int_equal(got.weight_digest, wanted.weight_digest); \
	} while (0)

#define assert_same(actual, expected, aspects) \
	assert_totals(totals_of(actual, aspects), totals_of(expected, aspects))

/* The spans added up, with their length as end_ns. */
static inline struct profile_span span_totals(const struct profile *profile)
{
	struct profile_span sum = { 0 };
	ARRAY_FOR_EACH(span, &profile->spans) {
		sum.end_ns += span->end_ns - span->start_ns;
		sum.kept += span->kept;
		sum.idle += span->idle;
		sum.lost += span->lost;
	}
	return sum;
}

static inline void assert_same_spans(const struct profile *actual, const struct profile *expected)
{
	struct profile_span got = span_totals(actual), wanted = span_totals(expected);
	assert_int_equal(got.end_ns, wanted.end_ns);
	assert_int_equal(got.kept, wanted.kept);
	assert_int_equal(got.idle, wanted.idle);
	assert_int_equal(got.lost, wanted.lost);
}
