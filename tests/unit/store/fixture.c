/*
 * Stores of every released format, which every later release must open. Neither they nor what
 * add_minute() adds for them may change. `fixture FILE` writes one in the present format.
 */
#include "rig.h"

enum {
	N_MINUTES = 85,
	SAMPLES_PER_MINUTE = 6,
	/* Before these, one summary of an hour, then one of ten minutes, then those of minutes. */
	FIRST_EXACT_MINUTE = 75,
	HOST = 0x1234,
	ROOT = 0x5678,
};

#define EXECUTED_NS (T0 - NS_PER_HOUR)

static uint32_t string(struct profile *profile, const char *text)
{
	return checked_id(profile_add_string(profile, text));
}

static uint32_t add_stack(struct profile *profile, uint32_t n)
{
	uint32_t stack = 0;
	if (n % 5 == 0)
		stack = profile_add_node(profile, 0, profile_add_truncation(profile, "no-rule"));
	for (uint32_t depth = 0; depth <= n % 4; depth++) {
		struct profile_frame frame = { .address = 0x401000 + 16 * (n % 3),
					       .line = depth,
					       .kind = depth,
					       .method = depth + 1 };
		frame.name = numbered(profile, "caf\xc3\xa9::f", depth + n % 2);
		frame.file = checked_id(profile_add_file(profile, "/usr/bin/app", "0123abcd"));
		stack = profile_add_node(profile, stack, profile_add_frame(profile, &frame));
	}
	return stack;
}

static void add_labels_of_version_2(struct profile *profile, struct profile_labels *labels)
{
	labels->program = string(profile, "shop.py");
	labels->parent = string(profile, "supervisord");
	labels->container_name = string(profile, "api");
	labels->pod = string(profile, "web-7d9");
	labels->namespace = string(profile, "shop");
	labels->host = HOST;
	labels->root = ROOT;
	labels->executed_ns = EXECUTED_NS;
}

static void add_minute(struct profile *profile, uint32_t minute, int version)
{
	int64_t start_ns = T0 + minute * NS_PER_MINUTE;
	for (uint32_t i = 0; i < SAMPLES_PER_MINUTE; i++) {
		uint32_t n = minute * SAMPLES_PER_MINUTE + i;
		struct profile_labels labels = { .pid = 500 + n % 3,
						 .tid = 600 + n % 6,
						 .uid = 1000 + n % 3,
						 .flags = n % 3 == 2 ? LABELS_PRIVILEGED : 0 };
		labels.comm = numbered(profile, "app", n % 3);
		labels.thread = numbered(profile, "worker", n % 6);
		labels.cgroup = string(profile, "/system.slice/app.service");
		labels.unit = string(profile, "app.service");
		labels.container = string(profile, "c0ffee");
		labels.extra = string(profile, "zone=north");
		if (version >= 2)
			add_labels_of_version_2(profile, &labels);
		uint64_t period_ns = minute % 2 ? 10101010 : 1001001;
		struct profile_sample sample = { .time_ns = start_ns + i * 9999999999,
						 .weight = period_ns + i,
						 .count = 1 };
		sample.stack = add_stack(profile, n);
		sample.labels = checked_id(profile_add_labels(profile, &labels));
		sample.event = profile_add_event(profile, EVENT_CPU, UNIT_CPU_NS, period_ns);
		sample.cpu = n % 2;
		assert_ok(ARRAY_PUSH(&profile->samples, sample));
	}
	struct profile_span span = {
		start_ns, start_ns + NS_PER_MINUTE, SAMPLES_PER_MINUTE, 90, 1, 2, 0
	};
	span.events = version >= 2 ? string(profile, EVENT_CPU) : 0;
	assert_ok(ARRAY_PUSH(&profile->spans, span));
}

static void write_fixture(const char *path)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(0);
	rig_open(rig, ROOMY);
	for (uint32_t minute = 0; minute < N_MINUTES; minute++) {
		add_minute(rig->live, minute, STORE_VERSION);
		assert_ok(history_take(rig->history, rig->live, false));
		rig->now_ns += NS_PER_MINUTE;
		assert_ok(history_sync(rig->history, rig->now_ns));
		if (minute % 5 == 4 && minute + 1 < N_MINUTES)
			rig_settle(rig);
		if (minute + 1 == 60 || minute + 1 == 70 || minute + 1 == FIRST_EXACT_MINUTE) {
			rig_drop_detail(rig, LEVEL_HOUR);
			rig_open(rig, ROOMY);
		}
	}
	rig_close(rig);
	assert_ok(recording_from_history(rig->directory, path));
}

/* What the totals do not cover. */
static void check_fields_of_version_2(const struct profile *answer, struct time_range exact)
{
	ARRAY_FOR_EACH(span, &answer->spans)
		assert_string_equal(profile_string(answer, span->events), EVENT_CPU);
	ARRAY_FOR_EACH(sample, &answer->samples) {
		if (sample->time_ns < exact.start_ns)
			continue;
		const struct profile_labels *labels = &answer->labels.items[sample->labels];
		assert_int_equal(labels->host, HOST);
		assert_int_equal(labels->root, ROOT);
		assert_int_equal(labels->executed_ns, EXECUTED_NS);
	}
}

static void check_answer(const struct profile *answer, const struct profile *fed, int version)
{
	struct time_range exact = { T0 + FIRST_EXACT_MINUTE * NS_PER_MINUTE, INT64_MAX };
	assert_same(answer, fed, BY_PID | BY_COMM | BY_FUNCTIONS | BY_TRUNCATION);
	assert_same_spans(answer, fed);
	assert_totals(totals_within(answer, exact, BY_EVERYTHING),
		      totals_within(fed, exact, BY_EVERYTHING));
	assert_int_equal(answer->losses, PROFILE_NO_ADDRESSES | PROFILE_NO_THREADS);
	char scratch[LABEL_VALUE_SIZE];
	ARRAY_FOR_EACH(sample, &answer->samples) {
		assert_string_equal(profile_label(answer, sample, "zone", scratch), "north");
		assert_string_equal(profile_label(answer, sample, "container", scratch), "c0ffee");
	}
	if (version >= 2)
		check_fields_of_version_2(answer, exact);
}

static void check_fixture(const char *path, int version)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(0);
	for (uint32_t minute = 0; minute < N_MINUTES; minute++)
		add_minute(rig->fed, minute, version);
	CLEANUP(profile_free) struct profile *as_recording = NULL;
	assert_ok(recording_query(path, &SELECTOR_EXACT, &as_recording));
	check_answer(as_recording, rig->fed, version);

	file_bytes bytes = read_file(path);
	write_file(rig->path, bytes.items, bytes.n);
	ARRAY_RELEASE(&bytes);
	rig_open(rig, ROOMY);
	rig->now_ns += N_MINUTES * NS_PER_MINUTE;
	for (uint32_t minute = N_MINUTES; minute < 130; minute++) {
		add_minute(rig->fed, minute, version);
		add_minute(rig->live, minute, version);
		rig->now_ns += NS_PER_MINUTE;
		rig_settle(rig);
	}
	CLEANUP(profile_free) struct profile *as_history = rig_query(rig, SELECTOR_EXACT);
	check_answer(as_history, rig->fed, version);
}

static void every_version_is_read_and_continued(UNUSED void **state)
{
	for (int version = 1; version <= STORE_VERSION; version++) {
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "tests/unit/store/fixtures/version-%d.db", version);
		check_fixture(path, version);
	}
}

int main(int argc, char **argv)
{
	if (argc == 2) {
		write_fixture(argv[1]);
		return 0;
	}
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_version_is_read_and_continued) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
