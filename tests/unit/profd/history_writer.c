/* The spans that the worker stores: when it sampled, which events, and what a dead one had lost. */
#include "profd/worker/history_writer.h"

#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "profile/spans.h"

#include <cmocka.h>

struct rig {
	struct shared_state shared;
	struct history_writer writer;
	struct profile *live;
	int64_t start_ns;
};

static void start_worker(struct rig *rig)
{
	rig->writer = (struct history_writer){ 0 };
	rig->live = profile_new();
	assert_int_equal(history_writer_open(&rig->writer, &rig->shared, 0, -1), 0);
}

/* A write that has begun is finished, and nobody hears of it. */
static void kill_worker(struct rig *rig)
{
	job_pool_free(TAKE(rig->writer.pool));
	history_close(rig->writer.history);
	profile_free(rig->live);
	free(rig->writer.events);
}

static int set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));
	struct worker_setup *setup = &rig->shared.setup;
	setup->settings = settings_defaults();
	setup->settings.omits_looks = true;
	setup->n_cpus = setup->n_sampled_cpus = 2;
	snprintf(setup->settings.state_directory, PATH_MAX, "/tmp/profd-spans.XXXXXX");
	assert_non_null(mkdtemp(setup->settings.state_directory));
	rig->start_ns = clock_ns(CLOCK_REALTIME) / NS_PER_S * NS_PER_S - 2 * NS_PER_HOUR;
	start_worker(rig);
	return 0;
}

static int tear_down(void **state)
{
	CLEANUP(free) struct rig *rig = *state;
	kill_worker(rig);
	char command[PATH_MAX + 16];
	snprintf(command, sizeof(command), "rm -r %s", rig->shared.setup.settings.state_directory);
	return system(command);
}

static void take(struct rig *rig, bool is_last)
{
	struct profile *next = history_writer_take(&rig->writer, rig->live, is_last);
	if (next) {
		profile_free(rig->live);
		rig->live = next;
	}
}

static void advance(struct rig *rig, const struct moment *now)
{
	if (!history_writer_advance(&rig->writer, rig->live, now))
		return;
	take(rig, false);
	history_writer_write(&rig->writer);
}

static int finish(struct rig *rig)
{
	take(rig, true);
	return history_writer_finish(&rig->writer);
}

/* A hundred samples are kept each second. */
static void run(struct rig *rig, int64_t first_second, int64_t last_second)
{
	for (int64_t second = first_second; second <= last_second; second++)
		advance(rig, &(struct moment){ rig->start_ns + second * NS_PER_S,
					       (1 + second) * NS_PER_S, .kept = 100 * second });
}

static struct profile *ask(struct rig *rig, const char *event)
{
	struct selector selector = SELECTOR_EXACT;
	selector.event = (char *)event;
	struct profile *answer = NULL;
	assert_int_equal(history_query(rig->writer.history, &selector, INT64_MAX, &answer), 0);
	profile_keep_spans_of(answer, event);
	return answer;
}

static struct profile_span sum_spans(struct rig *rig, const char *event)
{
	CLEANUP(profile_free) struct profile *answer = ask(rig, event);
	struct profile_span sum = { 0 };
	ARRAY_FOR_EACH(span, &answer->spans) {
		sum.end_ns += span->end_ns - span->start_ns;
		sum.kept += span->kept;
		sum.lost += span->lost;
	}
	return sum;
}

static void a_suspend_is_a_gap_between_spans(void **state)
{
	struct rig *rig = *state;
	for (int64_t second = 0; second <= 6; second++)
		advance(rig, &(struct moment){ rig->start_ns + second * NS_PER_S +
						       (second > 3) * NS_PER_HOUR,
					       (1 + second) * NS_PER_S, .idle = 10 * second });
	assert_int_equal(finish(rig), 0);

	CLEANUP(profile_free) struct profile *answer = ask(rig, NULL);
	assert_int_equal(answer->spans.n, 2);
	for (int64_t i = 0; i < 2; i++) {
		const struct profile_span *span = &answer->spans.items[i];
		assert_int_equal(span->start_ns, rig->start_ns + i * (NS_PER_HOUR + 3 * NS_PER_S));
		assert_int_equal(span->end_ns - span->start_ns, 3 * NS_PER_S);
		assert_int_equal(span->idle, 30);
	}
}

static void what_dead_workers_had_not_written_is_lost_once(void **state)
{
	struct rig *rig = *state;
	run(rig, 0, 8);
	for (struct history_status status = { 0 }; !status.last_write_ns; usleep(1000))
		history_get_status(rig->writer.history, &status);
	kill_worker(rig);
	start_worker(rig);
	run(rig, 13, 15);
	assert_int_equal(rig->shared.totals.died_unwritten, 500);
	kill_worker(rig);
	start_worker(rig);
	run(rig, 16, 20);
	assert_int_equal(finish(rig), 0);

	struct profile_span sum = sum_spans(rig, EVENT_CPU);
	assert_int_equal(rig->shared.totals.died_unwritten, 800);
	assert_int_equal(sum.lost, 800);
	assert_int_equal(sum.kept, 1200);
	assert_int_equal(sum.end_ns, 20 * NS_PER_S);
}

static void add_tick(struct rig *rig, int64_t second)
{
	struct profile *live = rig->live;
	struct profile_sample tick = { .time_ns = rig->start_ns + second * NS_PER_S,
				       .weight = second,
				       .count = 1 };
	tick.event = profile_add_event(live, EVENT_CPU, UNIT_CPU_NS, 1);
	assert_int_equal(ARRAY_PUSH(&live->samples, tick), 0);
}

static void an_event_covers_only_the_time_in_which_it_was_on(void **state)
{
	struct rig *rig = *state;
	run(rig, 0, 3);
	add_tick(rig, 1);
	assert_int_equal(finish(rig), 0);
	kill_worker(rig);
	rig->shared.written = (struct moment){ 0 };
	assert_true(event_list_add(&rig->shared.setup.settings.events, "wall,heap"));
	start_worker(rig);
	run(rig, 3, 5);
	add_tick(rig, 4);
	assert_int_equal(finish(rig), 0);

	assert_int_equal(sum_spans(rig, EVENT_CPU).end_ns, 5 * NS_PER_S);
	assert_int_equal(sum_spans(rig, EVENT_OFF_CPU).end_ns, 2 * NS_PER_S);
	assert_int_equal(sum_spans(rig, EVENT_HEAP_LIVE).end_ns, 2 * NS_PER_S);
	assert_int_equal(sum_spans(rig, "off").end_ns, 0);
	CLEANUP(profile_free) struct profile *wall = ask(rig, EVENT_WALL);
	assert_int_equal(wall->spans.n, 1);
	assert_int_equal(wall->samples.n, 1);
	assert_int_equal(wall->samples.items->weight, 4);
}

static void no_summary_spans_the_switch_of_an_event(void **state)
{
	struct rig *rig = *state;
	rig->start_ns -= rig->start_ns % NS_PER_HOUR;
	run(rig, 0, 20);
	add_tick(rig, 1);
	assert_int_equal(finish(rig), 0);
	kill_worker(rig);
	rig->shared.written = (struct moment){ 0 };
	assert_true(event_list_add(&rig->shared.setup.settings.events, "off-cpu"));
	start_worker(rig);
	run(rig, 21, 40);
	add_tick(rig, 30);
	assert_int_equal(finish(rig), 0);
	history_close(TAKE(rig->writer.history));

	char command[PATH_MAX + 256];
	snprintf(command, sizeof(command),
		 "test $(sqlite3 %s/" HISTORY_FILE
		 " 'SELECT count(*) FROM parts WHERE level = 3') = 2",
		 rig->shared.setup.settings.state_directory);
	assert_int_equal(system(command), 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_suspend_is_a_gap_between_spans),
		TEST(what_dead_workers_had_not_written_is_lost_once),
		TEST(an_event_covers_only_the_time_in_which_it_was_on),
		TEST(no_summary_spans_the_switch_of_an_event),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
