#include "explain/evidence.h"

#include "explain/new_code.h"
#include "profile/spans.h"

#define MAX_SIDE_NS (60 * NS_PER_S) /* enough samples, and quick to read on a large machine */
#define BEFORE_KILL_NS (3 * NS_PER_MINUTE)
#define RESTART_NS (2 * NS_PER_MINUTE)

enum {
	MAX_RESTARTS =
		32 /* a program that starts more often is no service, and its start no news */
};

static bool has_effect(const struct explanation *explanation, const struct symptom *cause,
		       enum signal_id signal)
{
	ARRAY_FOR_EACH(effect, &explanation->symptoms)
		if (effect->cause == cause && effect->signal == signal &&
		    subjects_equal(effect->subject, cause->subject))
			return true;
	return false;
}

static void choose_ranges(const struct explanation *explanation, struct finding *finding)
{
	const struct symptom *symptom = finding->symptom;
	struct time_range during = symptom->range;
	int64_t step_ns = symptom->survey->step_ns, length_ns = MAX(MAX_SIDE_NS, step_ns);
	if (symptom->signal == SIGNAL_OOM_KILLS)
		during = (struct time_range){ during.start_ns - BEFORE_KILL_NS,
					      during.start_ns + 2 * step_ns };
	else if (symptom->is_chronic)
		during.start_ns = MAX(during.start_ns, during.end_ns - length_ns);
	else
		during.end_ns = MIN(during.end_ns, during.start_ns + length_ns);
	during.start_ns = MAX(during.start_ns, 1);
	during.end_ns = MIN(during.end_ns, explanation->range.end_ns);
	finding->ranges[SIDE_MAIN] = during;
	/* The step before the first may be partly raised. */
	finding->ranges[SIDE_BASE] =
		(struct time_range){ MAX(during.start_ns - step_ns - length_ns, 1),
				     MAX(during.start_ns - step_ns, 2) };

	/* Under a quota the CPU time need not rise, and growth is a difference already. */
	finding->is_compared =
		symptom->signal == SIGNAL_THROTTLED
			? has_effect(explanation, symptom, SIGNAL_CPU)
			: finding->kind != FINDING_MEMORY && finding->kind != FINDING_OOM;
}

static int ask_side(const struct explanation *explanation, const struct question *model,
		    const char *event, struct finding *finding, enum call_side side,
		    struct error *error)
{
	const struct symptom *symptom = finding->symptom;
	char *name = (char *)subject_name(explanation->totals, symptom->subject);
	char wait[LABEL_VALUE_SIZE], *label = wait;
	snprintf(wait, sizeof(wait), WAIT_KEY "=%s", signals[symptom->signal].wait ?: "");
	struct question question = {
		.backend = model->backend,
		.since_ns = finding->ranges[side].start_ns,
		.until_ns = finding->ranges[side].end_ns,
		.filter = { .units = { &name, .n = !!symptom->subject.unit },
			    .cgroups = { &name, .n = !!symptom->subject.cgroup },
			    .labels = { &label, .n = !!signals[symptom->signal].wait },
			    .event = (char *)event,
			    .detail = DETAIL_ADDRESSES },
		/* After a deploy the old binary is gone, so only one side would have inlined
		   frames. */
		.stacks = STACKS_AS_TAKEN,
		.frames = model->frames,
		.debug = model->debug,
	};
	struct answer *answer = &finding->stacks[side];
	int err = ask(&question, answer, error);
	if (err < 0)
		return err;

	/* A cgroup's selector takes in the units below it too, and so does only its quota. */
	if (symptom->signal == SIGNAL_THROTTLED)
		return 0;
	struct profile *profile = answer->profile;
	ARRAY_KEEP_IF(
		sample, &profile->samples,
		!strcmp(subject_name(profile, subject_of(&profile->labels.items[sample->labels])),
			name));
	return 0;
}

static int64_t find_restart(const struct explanation *explanation, const struct finding *finding)
{
	const struct profile *totals = explanation->totals;
	const struct symptom *symptom = finding->symptom;
	int64_t started_ns = 0;
	uint64_t n_starts = 0;
	char scratch[LABEL_VALUE_SIZE];
	ARRAY_FOR_EACH(sample, &totals->samples) {
		if (!sample_is_of(totals, sample, signals[SIGNAL_STARTS].event, symptom->subject) ||
		    strcmp(profile_label(totals, sample, "program", scratch), finding->program) !=
			    0)
			continue;
		/* A server's fork of itself is a new worker, and no restart. */
		if (!strcmp(profile_label(totals, sample, "parent", scratch), finding->program))
			continue;
		n_starts += sample->weight;
		if (sample->time_ns <= symptom->range.start_ns &&
		    sample->time_ns >= symptom->range.start_ns - RESTART_NS)
			started_ns =
				MAX(started_ns, sample->time_ns + explanation->survey.step_ns / 2);
	}
	return n_starts <= MAX_RESTARTS ? started_ns : 0;
}

/* History from before there were programs has only the kernel's names. */
static int find_program(const struct side sides[N_SIDES], const char *key, char **ret)
{
	int err = find_rising_label(sides, key, ret);
	return err || *ret ? err : find_rising_label(sides, "comm", ret);
}

int gather_evidence(const struct explanation *explanation, const struct question *model,
		    struct finding *finding, struct error *error)
{
	const struct signal *signal = &signals[finding->symptom->signal];
	bool is_spawning = finding->kind == FINDING_SPAWNING;
	choose_ranges(explanation, finding);
	/* A stall has no stacks, so the program is the one that was running. */
	const char *event = is_spawning ? signal->event : signal->stacks ?: EVENT_CPU;
	struct side sides[N_SIDES];
	for (enum call_side side = 0; side < N_SIDES; side++) {
		int err = ask_side(explanation, model, event, finding, side, error);
		if (err < 0)
			return err;
		bool counts = side == SIDE_MAIN ||
			      (finding->is_compared && (is_spawning || signal->stacks));
		sides[side] =
			(struct side){ finding->stacks[side].profile,
				       counts ? finding->stacks[side].summary.covered_ns : 0 };
	}

	int err = find_program(sides, is_spawning ? "parent" : "program", &finding->program);
	if (!err && is_spawning)
		err = find_program(sides, "program", &finding->child);
	if (!err && signal->stacks)
		err = find_culprit(sides, finding->symptom->signal == SIGNAL_FUNCTION,
				   &finding->culprit);
	if (!err && signal->stacks && !finding->symptom->is_chronic) {
		struct time_range lead_up = { finding->ranges[SIDE_BASE].start_ns,
					      finding->symptom->onset_ns };
		err = has_new_code(sides, lead_up);
		finding->has_new_code = err > 0;
		err = MIN(err, 0);
	}
	if (!err && finding->program && !finding->symptom->is_chronic &&
	    finding->kind != FINDING_OOM)
		finding->started_ns = find_restart(explanation, finding);
	return err < 0 ? error_no_memory(error) : 0;
}
