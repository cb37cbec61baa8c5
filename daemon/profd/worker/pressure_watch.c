#include "profd/worker/pressure_watch.h"

/* Anyone may ask, and each reading costs time and room in the history. */
#define QUESTION_GAP_NS (250 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_S)

/* If memory runs out, the samples that were made still count. */
static void run_reading(struct job *job)
{
	struct pressure_watch *watch = (struct pressure_watch *)job;
	pressure_read(watch->pressure, watch->began_ns, watch->reading);
}

static void finish_reading(struct job *job)
{
	struct pressure_watch *watch = (struct pressure_watch *)job;
	pipeline_add_measured(watch->pipeline, watch->reading, watch->sample_ns);
	profile_free(TAKE(watch->reading));
	watch->done_ns = watch->began_ns;
}

int pressure_watch_open(struct pressure_watch *watch, const struct worker_setup *setup,
			int notify_fd)
{
	watch->due_ns = INT64_MAX;
	if (setup->settings.is_recording)
		return 0;
	CLEANUP(pressure_free)
	struct pressure *pressure = pressure_new(&(struct pressure_setup){
		"/proc", setup->cgroup_directory, MAX_MEASURED_CGROUPS, MAX_NAMED_CGROUPS });
	watch->is_hidden = pressure && pressure_is_hidden(pressure);
	if (!pressure || !pressure_measures_on(pressure))
		return pressure ? 0 : -ENOMEM;
	watch->job = (struct job){ .run = run_reading, .finish = finish_reading };
	watch->pool = job_pool_new(1, SIZE_MAX, notify_fd);
	if (!watch->pool)
		return -ENOMEM;
	watch->pressure = TAKE(pressure);
	return 0;
}

uint32_t pressure_watch_measures(const struct pressure_watch *watch)
{
	return watch->pressure ? pressure_measures_on(watch->pressure) : 0;
}

/*
 * Its samples lie in the middle of the time that they tell of, up to @end_ns. So they are within
 * the range of the question that asked for them, and a late timer moves none into the next step.
 */
static void begin_reading(struct pressure_watch *watch, int64_t now_ns, int64_t end_ns)
{
	watch->reading = profile_new();
	if (!watch->reading)
		return;
	int64_t length_ns = watch->began_ns ? end_ns - watch->began_ns : 0;
	watch->sample_ns = end_ns - MIN(length_ns, MEASURE_INTERVAL_NS) / 2;
	watch->began_ns = now_ns;
	job_pool_submit(watch->pool, &watch->job);
}

void pressure_watch_advance(struct pressure_watch *watch, struct pipeline *pipeline, int64_t now_ns,
			    int64_t wall_ns, int64_t asked_ns)
{
	if (!watch->pressure)
		return;
	watch->pipeline = pipeline;
	jobs_finish(job_pool_collect(watch->pool));
	bool is_wanted = asked_ns > watch->began_ns;
	watch->due_ns = is_wanted ? MIN(watch->regular_ns, MAX(watch->question_ns, asked_ns))
				  : watch->regular_ns;
	if (!watch->reading && now_ns >= watch->due_ns) {
		begin_reading(watch, now_ns, is_wanted ? MIN(asked_ns, now_ns) : now_ns);
		if (is_wanted)
			watch->question_ns = now_ns + QUESTION_GAP_NS;
		/* On the clock's round seconds, where the steps of a chart end. */
		watch->due_ns = watch->regular_ns =
			now_ns + MEASURE_INTERVAL_NS - wall_ns % MEASURE_INTERVAL_NS;
	}
	/* The end of the job wakes the worker. */
	if (watch->reading)
		watch->due_ns = INT64_MAX;
}

bool pressure_watch_has_settled(const struct pressure_watch *watch, int64_t asked_ns,
				int64_t now_ns)
{
	return !watch->pressure || watch->done_ns >= asked_ns || now_ns - asked_ns >= PATIENCE_NS;
}
