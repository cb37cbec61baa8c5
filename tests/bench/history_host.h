/* The units of the generated host, and what a default profd keeps of them beside CPU samples. */
#pragma once

#include <err.h>

#include "profile/import.h"
#include "profile/levels.h"
#include "profile/measures.h"
#include "profile/waiting.h"

enum {
	N_CPUS = 16,
	N_BUSY_UNITS = 8,
	N_ACTIVE_UNITS = 40, /* the busy ones first, here and below */
	N_UNITS = 100,
	N_PROCESSES = 150, /* that last, and are large enough for "resident" */
	N_PARKED_THREADS = 1500,
	PARKED_SLICE_S = 20,
	N_WORKING_THREADS = 400,
	BRIEF_WAITS_PER_S = 64, /* as many as a look copies on so many CPUs */
	WAITS_PER_PROCESS = 12, /* different stacks */
	GROWTHS_PER_S = 40,
	N_BRIEF_PROGRAMS = 8, /* each starts three times a second */
	SECONDS_PER_FAILURE = 10,
	/* Once in each period, some unit takes a quarter of the CPUs for a while. */
	INCIDENT_PERIOD_S = 900,
	INCIDENT_S = 120,
};

#define HOST_EVENTS                                                                 \
	"cpu\nmemory-growth\nresident\nlooks\nstarts\nexits\ncpu-used\nthrottled\n" \
	"cpu-stall\nmemory-stall\nio-stall\nmemory\noom-kills\n"

static int checked(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
	return result;
}
#define CHECK(call) checked(call, #call)

/* One second of the host. The importer's source is a recording, and its target the live profile. */
struct host_second {
	struct importer *importer;
	int64_t second;
	uint64_t n_draws;
};

static uint64_t draw(struct host_second *now, uint64_t n)
{
	return hash_u64(hash_u64(now->second) + now->n_draws++) % n;
}

static uint32_t add_name(struct profile *live, const char *prefix, int number, const char *suffix)
{
	char name[64];
	snprintf(name, sizeof(name), "%s%d%s", prefix, number, suffix);
	return CHECK(profile_add_string(live, name));
}

static struct profile_labels in_unit(struct profile *live, struct profile_labels labels, int unit)
{
	labels.unit = add_name(live, "app", unit, ".service");
	labels.cgroup = add_name(live, "/system.slice/app", unit, ".service");
	labels.uid = 1000 + unit;
	return labels;
}

static int unit_on_cpu(int64_t second, int cpu)
{
	uint64_t chance = hash_u64(second / INCIDENT_PERIOD_S);
	int64_t into_s =
		second % INCIDENT_PERIOD_S - (int64_t)(chance % (INCIDENT_PERIOD_S - INCIDENT_S));
	if (into_s >= 0 && into_s < INCIDENT_S && cpu < N_CPUS / 4)
		return N_BUSY_UNITS + (int)(hash_u64(chance) % (N_ACTIVE_UNITS - N_BUSY_UNITS));
	return cpu % N_BUSY_UNITS;
}

static struct profile_labels of_process(struct profile *live, int process)
{
	struct profile_labels labels = { .pid = 500 + process,
					 .comm = add_name(live, "server", process, ""),
					 .parent = CHECK(profile_add_string(live, "systemd")) };
	labels.program = labels.comm;
	return in_unit(live, labels, process % N_UNITS);
}

/* @sample's time is within the second, and its stack is one of the recording's. */
static void add_default(struct host_second *now, const char *event, enum event_unit unit,
			uint64_t period, struct profile_labels labels, struct profile_sample sample)
{
	struct profile *live = now->importer->target;
	sample.time_ns += now->second * NS_PER_S;
	sample.stack = CHECK(import_stack(now->importer, sample.stack));
	sample.labels = CHECK(profile_add_labels(live, &labels));
	sample.event = CHECK(profile_add_event(live, event, unit, period));
	sample.count = sample.count ?: 1;
	sample.cpu = CPU_UNKNOWN;
	CHECK(ARRAY_PUSH(&live->samples, sample));
}

static uint32_t some_stack(const struct host_second *now, uint64_t which)
{
	const struct profile *source = now->importer->source;
	return source->samples.items[hash_u64(which) % source->samples.n].stack;
}

static void add_wait(struct host_second *now, int thread, int process, int place, const char *line,
		     struct profile_sample sample)
{
	struct profile *live = now->importer->target;
	struct profile_labels labels = of_process(live, process);
	labels.tid = 1000 + thread;
	labels.thread = add_name(live, "worker-", thread, "");
	labels.extra = CHECK(profile_add_string(live, line));
	sample.stack = some_stack(now, process * WAITS_PER_PROCESS + place);
	add_default(now, EVENT_OFF_CPU, UNIT_WAIT_NS, LOOK_PERIOD_NS, labels, sample);
}

static void add_look(struct host_second *now)
{
	static const char *const lines[] = { (WAIT_IDLE_LINE), "wait=socket", "wait=lock",
					     "wait=sleep",     "wait=disk",   "wait=cpu" };
	struct profile_sample look = { .time_ns = (int64_t)draw(now, NS_PER_S),
				       .weight = NS_PER_S / 2 + draw(now, NS_PER_S) };
	for (int i = 0; i < BRIEF_WAITS_PER_S; i++) {
		int thread = (int)draw(now, N_WORKING_THREADS);
		int place = (int)draw(now, WAITS_PER_PROCESS);
		add_wait(now, thread, thread % N_ACTIVE_UNITS, place,
			 lines[place % ARRAY_SIZE(lines)], look);
	}
	look.count = PARKED_SLICE_S;
	look.weight += (PARKED_SLICE_S - 1) * NS_PER_S;
	for (int i = 0; now->second % PARKED_SLICE_S == 0 && i < N_PARKED_THREADS; i++)
		add_wait(now, N_WORKING_THREADS + i, i % N_PROCESSES, i / N_PROCESSES % 3,
			 WAIT_IDLE_LINE, look);
}

static void add_growth(struct host_second *now)
{
	for (int i = 0; i < GROWTHS_PER_S; i++) {
		struct profile_labels labels =
			of_process(now->importer->target, (int)draw(now, N_BUSY_UNITS));
		add_default(now, EVENT_MEMORY_GROWTH, UNIT_BYTES, MIB, labels,
			    (struct profile_sample){ .time_ns = (int64_t)draw(now, NS_PER_S),
						     .weight = MIB + 4 * KIB * draw(now, 64),
						     .stack = some_stack(now, draw(now, 20000)) });
	}
}

/* As in the daemon, one of each kind a second keeps its pid, and the rest are summed. */
static void add_lifetimes(struct host_second *now)
{
	struct profile *live = now->importer->target;
	int n_exact = now->second % SECONDS_PER_FAILURE ? 1 : 2;
	for (int i = 0; i < N_BRIEF_PROGRAMS + n_exact; i++) {
		bool is_sum = i < N_BRIEF_PROGRAMS;
		int program = is_sum ? i : (int)draw(now, N_BRIEF_PROGRAMS);
		struct profile_labels labels = of_process(live, program);
		labels.parent = labels.program;
		labels.program = labels.comm = add_name(live, "tool", program, "");
		labels.pid = labels.tid = is_sum ? 0 : 5000 + (now->second * 25 + i) % 4000000;
		struct profile_sample sample = { .time_ns = (int64_t)draw(now, NS_PER_S) };
		sample.weight = sample.count = is_sum ? 1 + draw(now, 5) : 1;
		bool has_failed = i > N_BRIEF_PROGRAMS;
		if (!has_failed)
			add_default(now, EVENT_STARTS, UNIT_COUNT, 1, labels, sample);
		labels.extra = add_name(live, "status=", has_failed, "");
		add_default(now, EVENT_EXITS, UNIT_COUNT, 1, labels, sample);
	}
}

static void add_residents(struct host_second *now)
{
	for (int process = 0; process < N_PROCESSES; process++) {
		struct profile_labels labels = of_process(now->importer->target, process);
		labels.flags = level_flags(level_program(LEVEL_RESIDENT, process, 1), false);
		uint64_t n_pages = 2048 + 256 * process;
		n_pages += process < N_ACTIVE_UNITS ? draw(now, 1024) : 0;
		add_default(now, EVENT_RESIDENT, UNIT_HELD_BYTES, 0, labels,
			    (struct profile_sample){ .weight = n_pages * 4 * KIB });
	}
}

static void add_measures(struct host_second *now)
{
	static const struct {
		int n_units;
		uint64_t least, grain, n_grains;
	} amounts[N_MEASURES] = {
		[MEASURE_CPU_USED] = { N_ACTIVE_UNITS, NS_PER_MS, NS_PER_US, 1000000 },
		[MEASURE_THROTTLED] = { 3, NS_PER_MS, NS_PER_US, 100000 },
		[MEASURE_CPU_STALL] = { N_ACTIVE_UNITS, NS_PER_MS, NS_PER_US, 1500000 },
		[MEASURE_MEMORY_STALL] = { 2, NS_PER_US, NS_PER_US, 10000 },
		[MEASURE_IO_STALL] = { 15, NS_PER_US, NS_PER_US, 300000 },
		[MEASURE_MEMORY] = { N_UNITS, 200 * MIB, 4 * KIB, 2048 },
	};
	for (enum measure_id id = 0; id < N_MEASURES; id++) {
		uint32_t flags = LABELS_MEASURE | (id == MEASURE_MEMORY ? LABELS_LEVEL : 0);
		struct profile_sample all = { .time_ns = NS_PER_S / 2 }, own = all;
		for (int unit = 0; unit < amounts[id].n_units; unit++) {
			own.weight = amounts[id].least +
				     amounts[id].grain * draw(now, amounts[id].n_grains);
			all.weight += own.weight;
			add_default(now, measures[id].name, measures[id].unit, 0,
				    in_unit(now->importer->target,
					    (struct profile_labels){ .flags = flags }, unit),
				    own);
		}
		flags |= LABELS_MACHINE | LABELS_PRIVILEGED;
		if (all.weight)
			add_default(now, measures[id].name, measures[id].unit, 0,
				    (struct profile_labels){ .flags = flags }, all);
	}
}

static void add_defaults(struct importer *importer, int64_t second)
{
	struct host_second now = { .importer = importer, .second = second };
	add_look(&now);
	add_growth(&now);
	add_lifetimes(&now);
	if (second % (MEASURE_INTERVAL_NS / NS_PER_S) == 0) {
		add_residents(&now);
		add_measures(&now);
	}
}
