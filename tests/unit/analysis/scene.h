/* Small profiles whose every sample is known. */
#pragma once

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "profile/profile.h"

#include <cmocka.h>

#define PERIOD_NS (10 * NS_PER_MS)

/* @count samples of CPU time at second @at_s, in the stack "root;...;leaf". "!" is a truncation. */
static inline void add_samples(struct profile *profile, int64_t at_s, uint32_t count,
			       const char *comm, const char *names)
{
	int stack = 0;
	for (char *rest = strdupa(names), *name; (name = strsep(&rest, ";"));) {
		struct profile_frame frame = { .name = profile_add_string(profile, name),
					       .file = profile_add_file(profile, "/bin/app", "") };
		stack = profile_add_node(profile, stack,
					 *name == '!' ? profile_add_truncation(profile, name + 1)
						      : profile_add_frame(profile, &frame));
	}
	struct profile_labels labels = { .pid = 1, .comm = profile_add_string(profile, comm) };
	struct profile_sample sample = {
		.time_ns = at_s * NS_PER_S,
		.weight = count * PERIOD_NS,
		.count = count,
		.stack = stack,
		.labels = profile_add_labels(profile, &labels),
		.event = profile_add_event(profile, EVENT_CPU, UNIT_CPU_NS, PERIOD_NS),
	};
	assert_int_equal(ARRAY_PUSH(&profile->samples, sample), 0);
}

static inline void add_span(struct profile *profile, int64_t from_s, int64_t to_s, uint64_t kept)
{
	struct profile_span span = { from_s * NS_PER_S, to_s * NS_PER_S, kept, .n_cpus = 1 };
	assert_int_equal(ARRAY_PUSH(&profile->spans, span), 0);
	profile->start_ns = profile->start_ns ?: span.start_ns;
	profile->end_ns = span.end_ns;
}

/* web is busy in parse from 1000 to 1010, and in render from 1020 to 1030. profd is off between. */
static inline struct profile *make_scene(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	struct profile *profile = profile_new();
	add_span(profile, 1000, 1010, 400);
	add_samples(profile, 1001, 300, "web", "main;serve;parse");
	add_samples(profile, 1002, 60, "web", "main;serve;render");
	add_samples(profile, 1003, 40, "db", "!no-rule;parse");
	add_span(profile, 1020, 1030, 1000);
	add_samples(profile, 1021, 310, "web", "main;serve;parse");
	add_samples(profile, 1022, 690, "web", "main;serve;render");
	return profile;
}
