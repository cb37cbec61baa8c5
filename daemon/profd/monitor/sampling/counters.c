#include "profd/monitor/sampling/counters.h"

#include "profd/log.h"

/* A hybrid processor has a PMU for each type of core, and only one of them takes a given CPU. */
static const char *const pmu_names[] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };

static struct perf_event_attr describe(const struct event_spec *spec, uint64_t default_hz)
{
	struct perf_event_attr attributes = { .type = spec->perf_type,
					      .config = spec->perf_config };
	attributes.freq =
		spec->frequency_hz || (!spec->period && spec->perf_type != PERF_TYPE_SOFTWARE);
	if (attributes.freq)
		attributes.sample_freq = spec->frequency_hz ?: default_hz;
	else
		attributes.sample_period = spec->period ?: 1;
	return attributes;
}

/* -ENODEV if there is no PMU at all. */
static int open_on_pmu(attachments *list, const struct perf_event_attr *counter,
		       struct perf_target target, const struct bpf_program *program, uint32_t event)
{
	int err = -ENODEV;
	for (size_t i = 0; err < 0 && i < ARRAY_SIZE(pmu_names); i++) {
		int type = perf_source_type(pmu_names[i]);
		if (type < 0)
			continue;
		struct perf_event_attr attributes = *counter;
		if (counter->type == PERF_TYPE_RAW)
			attributes.type = type;
		else if (i > 0)
			attributes.config |= (uint64_t)type << PERF_PMU_TYPE_SHIFT;
		err = attachments_add(list, attributes, target, program, event);
	}
	return err;
}

static int explain_failure(int err, const struct event_spec *spec, int cpu)
{
	if (err == -ENODEV)
		log_message(
			"cannot count %s: this machine has no hardware counters (no PMU), as is "
			"usual in a virtual machine; page-faults and context-switches need none",
			spec->name);
	else if (err == -ENOENT || err == -EOPNOTSUPP)
		log_message("cannot count %s: the PMU of CPU %d cannot sample it", spec->name, cpu);
	else if (err == -EINVAL && spec->frequency_hz)
		log_message(
			"cannot count %s at %lu Hz; is kernel.perf_event_max_sample_rate lower?",
			spec->name, spec->frequency_hz);
	else
		log_error(err, "cannot count %s", spec->name);
	return err;
}

int counters_open(attachments *list, const struct settings *settings, int cpu,
		  const struct bpf_program *program)
{
	struct perf_target target = { -1, cpu };
	for (uint32_t event = 0; event < settings->events.n; event++) {
		const struct event_spec *spec = &settings->events.items[event];
		if (spec->source != SOURCE_COUNTER)
			continue;
		struct perf_event_attr counter = describe(spec, settings->frequency_hz);
		int err = counter.type == PERF_TYPE_SOFTWARE
				  ? attachments_add(list, counter, target, program, event)
				  : open_on_pmu(list, &counter, target, program, event);
		if (err < 0)
			return explain_failure(err, spec, cpu);
	}
	return 0;
}
