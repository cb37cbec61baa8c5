/* Puts in words why an answer is empty. */
#include "base/time/timespec.h"
#include "format/text/units.h"
#include "query/question.h"
#include "query/similar_units.h"

static void explain_uncovered(struct backend *recording, struct notes *notes)
{
	struct question all = { .backend = recording, .until_ns = INT64_MAX };
	struct error error;
	if (question_close_range(&all, &error) < 0)
		notes_add(notes, "%s", error.message);
	else if (all.since_ns < all.until_ns)
		notes_add(notes, "%s does not cover that time; it goes from %s",
			  backend_name(recording), range_text(all.since_ns, all.until_ns).text);
	else
		notes_add(notes, "%s is empty; record it again", backend_name(recording));
}

/* Whether a span says so. Those of older stores, and of other tools' files, cannot. */
static bool was_surely_on(const struct profile *profile)
{
	ARRAY_FOR_EACH(span, &profile->spans)
		if (span->events)
			return true;
	return false;
}

/* Says so if the range has no sample of @event at all, and which events it has. */
static bool explain_missing_event(const struct answer *answer, const char *event,
				  struct notes *notes)
{
	struct selector all = { .since_ns = answer->profile->start_ns,
				.until_ns = answer->profile->end_ns,
				.no_stacks = true,
				.no_measures = true };
	CLEANUP(profile_free) struct profile *profile = NULL;
	if (strcmp(event, EVENT_CPU) == 0 || was_surely_on(answer->profile) ||
	    backend_is_fleet(answer->backend) || answer->backend->input.profile)
		return false;
	struct error error;
	if (backend_query(answer->backend, &all, &profile, &error) < 0) {
		notes_add(notes, "%s", error.message);
		return false;
	}

	char names[512] = "";
	for (size_t id = 1, length = 0; id < profile->events.n; id++) {
		uint32_t name = profile->events.items[id].name;
		if (strcmp(profile_string(profile, name), event) == 0 ||
		    (strcmp(profile_string(profile, name), EVENT_WALL) == 0 &&
		     strcmp(event, EVENT_OFF_CPU) == 0))
			return false;
		if (is_first_of_its_name(profile, id) && length < sizeof(names))
			length += snprintf(names + length, sizeof(names) - length, "%s%s",
					   length ? ", " : "", profile_string(profile, name));
	}
	notes_add(notes, "there is no %s in that time%s%s; an event is sampled only if %s names it",
		  event, *names ? ", only " : "", names,
		  answer->backend->path ? "profctl record -e" : "profd -e or profd.conf");
	return true;
}

static void explain_idleness(const struct answer *answer, struct notes *notes)
{
	if (strcmp(answer->event, EVENT_CPU) != 0)
		notes_add(notes, "%s was being sampled, and there was none in that time",
			  answer->event);
	else if (answer->summary.kept)
		notes_add(
			notes,
			"no CPU time was sampled in that time; for time spent waiting, give -e off-cpu");
	else
		notes_add(
			notes,
			"the machine was idle: profd was sampling, and nothing that it watches used the CPU; if something was slow, it was waiting. 'profctl timeline' shows the busy times");
}

/* The totals of every unit in the range of @answer, or NULL. */
static struct profile *read_units(const struct answer *answer)
{
	const struct selector all = { .since_ns = answer->profile->start_ns,
				      .until_ns = answer->profile->end_ns,
				      .event = (char *)answer->event,
				      .no_stacks = true };
	const struct fleet_question by_unit = { .selector = &all,
						.hosts = answer->question.hosts,
						.keys = (const char *[]){ "unit" },
						.n_keys = 1 };
	struct fleet_answer units = { 0 };
	struct error error;
	int err = backend_is_fleet(answer->backend)
			  ? backend_query_fleet(answer->backend, &by_unit, &units, &error)
			  : backend_query(answer->backend, &all, &units.profile, &error);
	return err < 0 ? NULL : units.profile;
}

static bool names_container(const struct profile *profile, char *wanted)
{
	const struct selector selector = { .containers = { &wanted, .n = 1 } };
	for (uint32_t id = 1; id < profile->labels.n; id++)
		if (selector_passes_labels(&selector, profile, id))
			return true;
	return false;
}

static void suggest_unit(const struct profile *profile, char *wanted, struct notes *notes)
{
	struct similar_units similar = { .wanted = wanted };
	ARRAY_FOR_EACH(labels, &profile->labels) {
		const char *unit = profile_string(profile, labels->unit);
		/* Then another selector is the cause. */
		if (unit_matches(wanted, unit))
			return;
		similar_units_offer(&similar, unit);
	}
	/* A table of units shows containers by their names. */
	if (names_container(profile, wanted))
		notes_add(notes, "'%s' is a container, and no unit; give it to --container",
			  wanted);
	else if (similar.n)
		notes_add(notes, "no unit '%s' has samples in that time; %s", wanted,
			  similar_units_suggest(&similar).text);
}

static void suggest_units(const struct answer *answer, struct notes *notes)
{
	CLEANUP(profile_free)
	struct profile *profile = answer->question.filter.units.n ? read_units(answer) : NULL;
	for (size_t i = 0; profile && i < answer->question.filter.units.n; i++)
		suggest_unit(profile, answer->question.filter.units.items[i], notes);
}

/* False if it is just that profd was off. */
static bool explain_missing_measure(const struct answer *answer, struct notes *notes)
{
	const struct measure *measure = answer->measure;
	if (backend_is_fleet(answer->backend))
		notes_add(notes, "%s is not pushed to a fleet; ask the host's own profd",
			  measure->name);
	else if (answer->was_event_off)
		notes_add(
			notes,
			"%s was not measured in that time: it needs %s, and 'profctl record' leaves it out",
			measure->name, measure->needs);
	else if (answer->emptiness == EMPTY_OFF)
		return false;
	else if (answer->backend->own_only)
		notes_add(
			notes,
			"no such cgroup that you own had any %s in that time; the others and the machine need full access",
			measure->name);
	else
		notes_add(
			notes, "%s was measured every %s, and %s in that time%s", measure->name,
			duration_text(MEASURE_INTERVAL_NS).text,
			answer->is_of_machine ? "there was none" : "no such cgroup had any",
			measure->is_stall || measure == &measures[MEASURE_CPU_USED]
				? ""
				: "; a cgroup has it only with its controller on, and on cgroup v1 only if it shares that cgroup with no other");
	return true;
}

void explain_emptiness(const struct answer *answer, struct notes *notes)
{
	enum emptiness reason = answer->emptiness;
	if (reason != NOT_EMPTY && answer->idle_ns) {
		notes_add(notes, "every thread that matched was idle");
		return;
	}
	bool was_sampling = reason != EMPTY_OFF || answer->was_event_off;
	if (answer->measure && reason != NOT_EMPTY && explain_missing_measure(answer, notes))
		return;
	/* Without its waits, wall time would pass for whole. */
	if (was_sampling &&
	    (strcmp(answer->event, EVENT_WALL) == 0
		     ? explain_missing_event(answer, EVENT_OFF_CPU, notes)
		     : reason != NOT_EMPTY && explain_missing_event(answer, answer->event, notes)))
		return;
	switch (reason) {
	case NOT_EMPTY:
		break;
	case EMPTY_OFF:
		if (answer->backend->path)
			explain_uncovered(answer->backend, notes);
		else if (backend_is_fleet(answer->backend))
			notes_add(
				notes,
				"no such host has sent anything for that time, or it had that event off; a window comes once it is over, and 'profd-push --status' on a host shows its lag");
		else
			notes_add(
				notes,
				"profd was off then, or that history has expired; 'profctl timeline -S -14d' shows when it was sampling");
		break;
	case EMPTY_LOST:
		notes_add(notes, "every %s of that time was lost%s; 'profctl status' says why",
			  answer->summary.kept ? "such sample" : "sample",
			  answer->summary.kept ? ", if there was one" : "");
		break;
	case EMPTY_IDLE:
		explain_idleness(answer, notes);
		break;
	case EMPTY_NO_MATCH:
		notes_add(
			notes,
			"nothing matched, among the %s samples of that time; 'profctl top --by unit,comm,pid' with no other selector shows what ran",
			count_text(answer->summary.kept).text);
		suggest_units(answer, notes);
		break;
	}
}
