/* The live heap, against a model: over any range, at each level of detail. */
#include "profile/levels.h"

#include "rig.h"

#define LENGTH_NS (130 * NS_PER_MINUTE)

enum {
	N_PROGRAMS = 60,
	N_PIDS = 30, /* so each is used twice */
	N_TICKS = LENGTH_NS / TICK_NS,
};

/* By program and tick. */
struct model {
	int64_t first[N_PROGRAMS], last[N_PROGRAMS];
	uint64_t held[N_PROGRAMS][N_TICKS];
};

static int64_t time_of(int64_t tick)
{
	return T0 + tick * TICK_NS + NS_PER_S;
}

static void add_snapshot(struct rig *rig, struct model *model, uint32_t program, int64_t tick)
{
	struct profile *live = rig->live;
	size_t n_sites = draw(&rig->generator, 4);
	for (size_t site = 0; site < MAX(n_sites, 1); site++) {
		char name[32];
		snprintf(name, sizeof(name), "site%lu", (unsigned long)draw(&rig->generator, 50));
		struct profile_frame frame = { .name = profile_add_string(live, name) };
		struct profile_labels labels = {
			.pid = 5000 + program % N_PIDS,
			.flags = level_flags(program, tick == model->last[program]),
		};
		struct profile_sample sample = {
			.time_ns = time_of(tick),
			.weight = n_sites ? 1 + draw(&rig->generator, GIB) : 0,
			.count = !!n_sites,
			.stack = profile_add_node(live, 0, profile_add_frame(live, &frame)),
			.labels = profile_add_labels(live, &labels),
			.event = profile_add_event(live, EVENT_HEAP_LIVE, UNIT_HELD_BYTES, 0),
		};
		assert_ok(ARRAY_PUSH(&live->samples, sample));
		model->held[program][tick] += sample.weight;
	}
}

static void feed(struct rig *rig, struct model *model)
{
	for (int program = 0; program < N_PROGRAMS; program++) {
		int64_t start = program < N_PIDS ? 0 : model->last[program - N_PIDS] + 1;
		model->first[program] = start + (int64_t)draw(&rig->generator, N_TICKS / 4);
		model->last[program] =
			model->first[program] + (int64_t)draw(&rig->generator, N_TICKS / 2);
	}
	/* Enough CPU samples that the summaries must fold and pool. */
	rig->generator.n_processes = 400;
	rig->generator.n_callees = 40;
	for (int64_t tick = 0; tick < N_TICKS; tick++) {
		for (uint32_t program = 0; program < N_PROGRAMS; program++)
			if (tick >= model->first[program] && tick <= model->last[program])
				add_snapshot(rig, model, program, tick);
		rig_run(rig, 1, TICK_NS, 150);
	}
	rig_settle(rig);
}

/* What was held at the end of the range, or at an exit within it. */
static uint64_t expected(const struct model *model, uint32_t pid, struct time_range range)
{
	uint64_t total = 0;
	for (uint32_t program = 0; program < N_PROGRAMS; program++) {
		int64_t tick = MIN(model->last[program], N_TICKS - 1);
		while (tick >= model->first[program] && time_of(tick) >= range.end_ns)
			tick--;
		if (tick >= model->first[program] && (!pid || pid == 5000 + program % N_PIDS) &&
		    (tick < model->last[program] || time_of(tick) >= range.start_ns))
			total += model->held[program][tick];
	}
	return total;
}

static void check_ranges(struct rig *rig, const struct model *model)
{
	struct generator *random = &rig->generator;
	for (int i = 0; i < 60; i++) {
		int64_t length_ns = 1 + (int64_t)draw(random, i % 2 ? LENGTH_NS : 2 * TICK_NS);
		int64_t start_ns = T0 + (int64_t)draw(random, LENGTH_NS - length_ns);
		uint32_t pid = i % 3 ? 0 : 5000 + draw(random, N_PIDS);
		struct selector selector = { start_ns, start_ns + length_ns,
					     .pids = { &pid, !!pid, 1 }, .event = EVENT_HEAP_LIVE,
					     .no_stacks = i % 5 == 0 };
		CLEANUP(profile_free) struct profile *answer = rig_query(rig, selector);
		uint64_t total = 0;
		ARRAY_FOR_EACH(sample, &answer->samples) {
			assert_true(sample->count);
			total += sample->weight;
		}
		struct time_range covered = { answer->start_ns, answer->end_ns };
		assert_true(range_contains(covered,
					   (struct time_range){ start_ns, start_ns + length_ns }));
		assert_int_equal(total, expected(model, pid, covered));
	}
}

static void the_live_heap_is_right_over_any_range_and_under_roll_up(UNUSED void **state)
{
	CLEANUP(rig_free) struct rig *rig = rig_new(9);
	CLEANUP(free) struct model *model = calloc(1, sizeof(*model));
	assert_non_null(model);
	rig_open(rig, ROOMY);
	feed(rig, model);
	check_ranges(rig, model);
	for (int level = LEVEL_MINUTE; level < N_LEVELS; level++) {
		rig_drop_detail(rig, level);
		rig_open(rig, ROOMY);
		check_ranges(rig, model);
	}
	CLEANUP(profile_free) struct profile *all = rig_query(rig, SELECTOR_ALL);
	assert_true(all->losses & PROFILE_POOLED_PROCESSES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_live_heap_is_right_over_any_range_and_under_roll_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
