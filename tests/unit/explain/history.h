/* A made-up history, second by second, and what explain says of it. */
#pragma once

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>

#include "explain/explain.h"
#include "query/memory_file.h"
#include "store/recording.h"

#include <cmocka.h>

#define FIRST_S 1700000000
#define ALL_EVENTS \
	"cpu\noff-cpu\nstarts\nthrottled\ncpu-stall\nio-stall\nmemory\nresident\nmemory-growth\noom-kills\n"

static struct rig {
	struct profile *profile;
	FILE *file;
	struct memory_path path;
	struct backend backend;
	struct selector filter;
	struct explanation said;
	unsigned short seed[3];
} rig;

static inline int set_up(UNUSED void **state)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	setenv("TZ", "UTC", 1);
	rig = (struct rig){ .profile = profile_new(), .file = memory_file_new(), .seed = { 1 } };
	rig.path = memory_file_path(rig.file);
	rig.backend.path = rig.path.text;
	return 0;
}

static inline int tear_down(UNUSED void **state)
{
	explanation_release_cleanup(&rig.said);
	backend_release(&rig.backend);
	profile_free(rig.profile);
	fclose(rig.file);
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static inline double uniform(double low, double high)
{
	return low + (high - low) * erand48(rig.seed);
}

static inline int64_t time_of(double second)
{
	return FIRST_S * NS_PER_S + (int64_t)(second * NS_PER_S);
}

static inline void was_on(int from_s, int to_s, const char *events)
{
	struct profile_span span = { time_of(from_s), time_of(to_s), .kept = 1, .n_cpus = 4,
				     .events = profile_add_string(rig.profile, events) };
	assert_int_equal(ARRAY_PUSH(&rig.profile->spans, span), 0);
}

struct what {
	const char *unit, *program, *parent, *wait, *signal_name;
	const char *stack; /* "root;...;leaf", where a name that starts with "_" is libc's */
	const char *build_id;
	const char *cgroup;    /* or "/system.slice" */
	const char *container; /* the id of shop/web-7d9/api */
};

static inline uint32_t add_stack(const struct what *what)
{
	struct profile *profile = rig.profile;
	int stack = 0;
	for (char *rest = what->stack ? strdupa(what->stack) : NULL, *name;
	     (name = strsep(&rest, ";"));) {
		struct profile_frame frame = {
			.name = profile_add_string(profile, name),
			.file = *name == '_' ? profile_add_file(profile, "/lib/libc.so.6", "cc")
					     : profile_add_file(profile, "/bin/app",
								what->build_id ?: "aa"),
		};
		stack = profile_add_node(profile, stack, profile_add_frame(profile, &frame));
	}
	return stack;
}

/* @amount of @signal's event in that second: seconds, bytes or a count. */
static inline void add_event(int second, const char *event, enum event_unit unit, double amount,
			     struct what what)
{
	struct profile *profile = rig.profile;
	char extra[32] = "";
	if (what.wait || what.signal_name)
		snprintf(extra, sizeof(extra), "%s=%s\n", what.wait ? "wait" : "signal",
			 what.wait ?: what.signal_name);
	struct profile_labels labels = {
		.unit = profile_add_string(profile, what.unit),
		.cgroup = profile_add_string(profile, what.cgroup ?: "/system.slice"),
		.container = profile_add_string(profile, what.container ?: ""),
		.container_name = profile_add_string(profile, what.container ? "api" : ""),
		.pod = profile_add_string(profile, what.container ? "web-7d9" : ""),
		.namespace = profile_add_string(profile, what.container ? "shop" : ""),
		.program = profile_add_string(profile, what.program ?: ""),
		.parent = profile_add_string(profile, what.parent ?: ""),
		.extra = profile_add_string(profile, extra),
		.flags = (measure_find(event) ? LABELS_MEASURE : 0) |
			 (unit == UNIT_HELD_BYTES ? LABELS_LEVEL : 0),
	};
	struct profile_sample sample = {
		.time_ns = time_of(second + 0.5),
		.weight = (uint64_t)(amount * (unit_is_time(unit) ? NS_PER_S : 1)),
		.count = 1,
		.stack = add_stack(&what),
		.labels = profile_add_labels(profile, &labels),
		.event = profile_add_event(profile, event, unit, 1),
	};
	if (amount > 0)
		assert_int_equal(ARRAY_PUSH(&profile->samples, sample), 0);
}

/* The same in each second of a range, give or take a tenth. */
#define STEADY(from_s, to_s, signal, amount, ...)                       \
	for (int second_ = (from_s); second_ < (to_s); second_++)       \
	add_event(second_, signals[signal].event, signals[signal].unit, \
		  (amount)*uniform(0.9, 1.1),                           \
		  (struct what){ .wait = signals[signal].wait, __VA_ARGS__ })

static int compare_sample_times(const void *left, const void *right)
{
	const struct profile_sample *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns);
}

/* Of the 15 minutes up to @until_s. Returns how many findings there are. */
static inline size_t explain_stored(int until_s)
{
	explanation_release_cleanup(&rig.said);
	rig.said = (struct explanation){ 0 };
	struct question question = { .backend = &rig.backend,
				     .since_ns = time_of(until_s - 900),
				     .until_ns = time_of(until_s),
				     .filter = rig.filter };
	struct error error;
	assert_int_equal(explain(&question, &rig.said, &error), 0);
	return rig.said.n_findings;
}

/* The same, of what has been added so far. */
static inline size_t explain_up_to(int until_s)
{
	ARRAY_SORT(&rig.profile->samples, compare_sample_times);
	assert_int_equal(recording_write(rig.profile, rig.path.text), 0);
	return explain_stored(until_s);
}

static inline void expect_within(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static inline void expect_one(int until_s, enum finding_kind kind, const char *unit,
			      const char *function, int onset_s)
{
	size_t n = explain_up_to(until_s);
	if (n != 1)
		fail_msg("%zu findings: %s", n, n ? rig.said.findings[1].text : "");
	const struct finding *finding = &rig.said.findings[0];
	assert_string_equal(finding_kind_name(finding->kind), finding_kind_name(kind));
	assert_string_equal(subject_name(rig.said.totals, finding->symptom->subject), unit);
	assert_string_equal(finding->culprit.function ?: "", function);
	assert_in_range(finding->symptom->onset_ns, time_of(onset_s - 5), time_of(onset_s + 5));
}
