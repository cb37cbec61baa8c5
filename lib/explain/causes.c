#include "explain/causes.h"

#include "base/clock.h"

#define SAME_TIME_NS (15 * NS_PER_S)
#define MIN_LONE_STALL 2 /* in severity: the machine's usual jostling gives less */

static int64_t same_time_ns(const struct symptom *a, const struct symptom *b)
{
	return MAX(MAX(a->survey->step_ns, b->survey->step_ns), SAME_TIME_NS);
}

static bool overlap(const struct symptom *a, const struct symptom *b)
{
	return a->range.start_ns < b->range.end_ns + SAME_TIME_NS &&
	       b->range.start_ns < a->range.end_ns + SAME_TIME_NS;
}

static bool began_together(const struct symptom *a, const struct symptom *b)
{
	return llabs(a->onset_ns - b->onset_ns) <= same_time_ns(a, b);
}

static bool is_level(const struct symptom *symptom)
{
	return signals[symptom->signal].unit == UNIT_HELD_BYTES;
}

static bool takes_cpu(const struct symptom *symptom)
{
	return symptom->signal == SIGNAL_CPU || symptom->signal == SIGNAL_STARTS;
}

/* Work takes memory, and a leak makes work for a collector, so there the larger is the cause. */
static bool precedes(const struct symptom *a, const struct symptom *b)
{
	if ((a->signal == SIGNAL_CPU && is_level(b)) || (b->signal == SIGNAL_CPU && is_level(a)))
		return a->severity != b->severity ? a->severity > b->severity
						  : a->signal < b->signal;
	/* Of two functions that rose together, the larger stands for both. */
	return a->signal == b->signal ? a < b : a->signal < b->signal;
}

/* A slice's quota holds back all the units in it. */
static bool is_held_by(const struct profile *names, const struct symptom *effect,
		       const struct symptom *cause)
{
	return cause->signal == SIGNAL_THROTTLED && effect->signal == SIGNAL_CPU_STALL &&
	       cause->subject.cgroup &&
	       cgroup_matches(profile_string(names, cause->subject.cgroup),
			      profile_string(names, effect->cgroup));
}

/* Of two that wait for others, the client is the one that never waits for work, or else the
 * lighter. */
static bool serves(const struct symptom *a, const struct symptom *b)
{
	return a->is_server != b->is_server ? a->is_server : a < b;
}

/* A unit has the stalls of those within it, as user@.service has of a user's services. */
static bool is_counted_in(const struct profile *names, const struct symptom *inner,
			  const struct symptom *outer)
{
	return inner->signal == outer->signal && inner->cgroup != outer->cgroup && outer->cgroup &&
	       signals[outer->signal].words && !signals[outer->signal].wait &&
	       cgroup_matches(profile_string(names, outer->cgroup),
			      profile_string(names, inner->cgroup));
}

static bool explains(const struct profile *names, const struct symptom *cause,
		     const struct symptom *effect)
{
	/* What has always been so, or comes and goes, explains only what came with it. */
	if (!overlap(cause, effect) ||
	    (cause->is_recurring &&
	     !(began_together(cause, effect) &&
	       llabs(cause->range.end_ns - effect->range.end_ns) <= SAME_TIME_NS &&
	       effect->signal == SIGNAL_CPU_STALL)))
		return false;
	if (subjects_equal(cause->subject, effect->subject) || is_held_by(names, effect, cause))
		return precedes(cause, effect) && (!cause->is_chronic || effect->is_chronic ||
						   effect->signal == SIGNAL_CPU_STALL);
	if (!began_together(cause, effect))
		return false;
	if (is_counted_in(names, cause, effect))
		return true;
	if (effect->signal == SIGNAL_CPU_STALL)
		return takes_cpu(cause);
	/* A paced client sleeps more or less as its server's speed changes. */
	if (effect->signal == SIGNAL_SLEEP)
		return signals[cause->signal].kind != FINDING_WAITING &&
		       cause->signal != SIGNAL_CPU_STALL;
	return signals[effect->signal].waits_for_others && cause->signal != SIGNAL_CPU_STALL &&
	       (!signals[cause->signal].waits_for_others || serves(cause, effect));
}

/* The lower, the more likely it is the cause of what the user has noticed. */
static int tier_of(const struct symptom *symptom)
{
	if (symptom->is_recurring)
		return 4;
	if (symptom->signal == SIGNAL_CPU_STALL)
		return 3;
	return symptom->is_chronic ? 2 : signals[symptom->signal].kind == FINDING_WAITING;
}

static int compare_importance(const void *left, const void *right)
{
	const struct symptom *a = left, *b = right;
	return COMPARE(tier_of(a), tier_of(b)) ?: COMPARE(b->severity, a->severity) ?: COMPARE(a->onset_ns, b->onset_ns);
}

static const struct symptom *root_of(const struct symptom *symptom)
{
	while (symptom->cause)
		symptom = symptom->cause;
	return symptom;
}

/* A cause within the unit is nearer than a neighbour. */
static const struct symptom *find_cause(const struct profile *names, const symptom_list *symptoms,
					const struct symptom *effect)
{
	const struct symptom *neighbour = NULL;
	ARRAY_FOR_EACH(cause, symptoms) {
		if (root_of(cause) == effect || !explains(names, cause, effect))
			continue;
		if (subjects_equal(cause->subject, effect->subject))
			return cause;
		neighbour = neighbour ?: cause;
	}
	return neighbour;
}

void link_causes(const struct profile *names, symptom_list *symptoms)
{
	ARRAY_SORT(symptoms, compare_importance);
	ARRAY_FOR_EACH(effect, symptoms)
		effect->cause = effect->is_recurring ? NULL : find_cause(names, symptoms, effect);
	ARRAY_FOR_EACH(effect, symptoms)
		if (effect->cause)
			effect->cause = root_of(effect);
}

bool is_finding(const struct symptom *symptom)
{
	return !symptom->cause && !symptom->is_recurring &&
	       (symptom->signal != SIGNAL_CPU_STALL || symptom->severity >= MIN_LONE_STALL);
}

enum finding_kind kind_of_finding(const symptom_list *symptoms, const struct symptom *finding)
{
	ARRAY_FOR_EACH(effect, symptoms)
		if (finding->signal == SIGNAL_CPU && effect->cause == finding &&
		    effect->signal == SIGNAL_CPU_STALL &&
		    !subjects_equal(effect->subject, finding->subject))
			return FINDING_CONTENTION;
	return signals[finding->signal].kind;
}
