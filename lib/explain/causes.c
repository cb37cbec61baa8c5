#include "explain/causes.h"

#include "base/clock.h"

#define SAME_TIME_NS (15 * NS_PER_S)
#define MIN_LONE_STALL 2 /* in severity: the machine's usual jostling gives less */

static bool overlap(const struct symptom *a, const struct symptom *b)
{
	return a->range.start_ns < b->range.end_ns + SAME_TIME_NS &&
	       b->range.start_ns < a->range.end_ns + SAME_TIME_NS;
}

static bool began_together(const struct symptom *a, const struct symptom *b)
{
	return llabs(a->onset_ns - b->onset_ns) <= SAME_TIME_NS;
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
	return a->signal < b->signal;
}

static bool explains(const struct symptom *cause, const struct symptom *effect)
{
	/* What has always been so, or comes and goes, explains only what came with it. */
	if (!overlap(cause, effect) ||
	    (cause->is_recurring &&
	     !(began_together(cause, effect) &&
	       llabs(cause->range.end_ns - effect->range.end_ns) <= SAME_TIME_NS &&
	       effect->signal == SIGNAL_CPU_STALL)))
		return false;
	if (subjects_equal(cause->subject, effect->subject))
		return precedes(cause, effect) && (!cause->is_chronic || effect->is_chronic ||
						   effect->signal == SIGNAL_CPU_STALL);
	if (!began_together(cause, effect))
		return false;
	if (effect->signal == SIGNAL_CPU_STALL)
		return takes_cpu(cause);
	/* A paced client sleeps more or less as its server's speed changes. */
	if (effect->signal == SIGNAL_SLEEP)
		return signals[cause->signal].kind != FINDING_WAITING &&
		       cause->signal != SIGNAL_CPU_STALL;
	/* Of two that wait for others, the lighter is most likely a client of the heavier. */
	return signals[effect->signal].waits_for_others && cause->signal != SIGNAL_CPU_STALL &&
	       (!signals[cause->signal].waits_for_others || cause < effect);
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
static const struct symptom *find_cause(const symptom_list *symptoms, const struct symptom *effect)
{
	const struct symptom *neighbour = NULL;
	ARRAY_FOR_EACH(cause, symptoms) {
		if (root_of(cause) == effect || !explains(cause, effect))
			continue;
		if (subjects_equal(cause->subject, effect->subject))
			return cause;
		neighbour = neighbour ?: cause;
	}
	return neighbour;
}

void link_causes(symptom_list *symptoms)
{
	ARRAY_SORT(symptoms, compare_importance);
	ARRAY_FOR_EACH(effect, symptoms)
		effect->cause = effect->is_recurring ? NULL : find_cause(symptoms, effect);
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
