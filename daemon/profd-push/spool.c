#include "profd-push/spool.h"

#include "profile/levels.h"
#include "profile/merge.h"
#include "profile/waiting.h"
#include "rpc/client.h"

static int explain(const char *socket_path, int err, const struct rpc_error *refusal,
		   struct error *error)
{
	if (err == -ENOENT || err == -ECONNREFUSED)
		error_set(error, 0, "profd is not running: nothing listens on %s", socket_path);
	else
		error_set(error, 0, "cannot ask profd at %s: %s", socket_path,
			  err == -EREMOTE ? refusal->message : strerror(-err));
	return err;
}

static int query(const char *socket_path, const struct selector *selector, struct profile **ret,
		 struct error *error)
{
	CLEANUP(profile_free) struct profile *profile = NULL;
	struct rpc_error refusal;
	bool own_only;
	int err = rpc_query(socket_path, selector, &profile, &own_only, &refusal);
	if (err < 0)
		return explain(socket_path, err, &refusal, error);
	/* A part would pass for the whole host. */
	if (own_only) {
		error_set(
			error, 0,
			"profd shows this user only its own processes; add it to the group profd");
		return -EACCES;
	}
	*ret = TAKE(profile);
	return 0;
}

/* A short window may fall between two snapshots of a heap. A query for those alone looks back. */
static int complete_levels(const char *socket_path, struct selector selector,
			   struct profile **window, struct error *error)
{
	CLEANUP(merger_free) struct merger *merger = merger_new(&selector);
	CLEANUP(profile_free) struct profile *held = NULL;
	struct selector only_held = selector;
	only_held.event = EVENT_HEAP_LIVE;
	int err = merger ? query(socket_path, &only_held, &held, error) : error_no_memory(error);
	if (err < 0 || !held->samples.n)
		return err;

	struct profile *rest = *window;
	ARRAY_KEEP_IF(sample, &rest->samples,
		      rest->events.items[sample->event].unit != UNIT_HELD_BYTES);
	held->spans.n = 0;
	struct merge_part part = { .range = { selector.since_ns, selector.until_ns } };
	err = merger_add(merger, rest, &part);
	merger_forget_source(merger);
	if (err < 0 || merger_add(merger, held, &part) < 0)
		return error_no_memory(error);
	profile_free(rest);
	*window = merger_finish(merger, part.range);
	return 0;
}

int spool_read(const struct push_settings *settings, const struct cursor *cursor,
	       struct profile **ret, struct error *error)
{
	const char *socket_path = settings->socket;
	int64_t step_ns = cursor->interval_ns;
	struct selector selector = { .since_ns = cursor->sent_until_ns,
				     .until_ns = cursor->sent_until_ns + step_ns,
				     .detail = settings->sends_arguments ? DETAIL_ARGUMENTS : 0,
				     .no_measures = true };
	/* This ends, for the range only grows, and no summary reaches into another hour. */
	for (;;) {
		CLEANUP(profile_free) struct profile *window = NULL;
		int err = query(socket_path, &selector, &window, error);
		if (err < 0)
			return err;
		if (!(window->losses & PROFILE_WIDENED)) {
			window->start_ns = selector.since_ns;
			window->end_ns = selector.until_ns;
			if (selector.until_ns - selector.since_ns < LEVEL_LIFETIME_NS)
				err = complete_levels(socket_path, selector, &window, error);
			if (err < 0)
				return err;
			/* A fleet would take looks for traced waits. */
			ARRAY_KEEP_IF(sample, &window->samples,
				      !profile_event_is_background(window, sample->event) &&
					      !profile_event_is_of_looks(window, sample->event));
			*ret = TAKE(window);
			return 0;
		}
		selector.since_ns = round_down(window->start_ns, step_ns);
		selector.until_ns = round_down(window->end_ns + step_ns - 1, step_ns);
	}
}

int spool_find_gap(const char *socket_path, struct time_range range, struct gap *ret,
		   struct error *error)
{
	struct selector selector = { .since_ns = range.start_ns,
				     .until_ns = range.end_ns,
				     .event = NO_EVENT,
				     .no_stacks = true };
	CLEANUP(profile_free) struct profile *profile = NULL;
	int err = query(socket_path, &selector, &profile, error);
	if (!profile)
		return err;

	json_auto_t *status = NULL;
	struct rpc_error refusal;
	err = rpc_status(socket_path, &status, &refusal);
	if (err < 0)
		return explain(socket_path, err, &refusal, error);
	int64_t oldest_ns = json_integer_value(
		json_object_get(json_object_get(status, "history"), "oldest_ns"));
	ret->end_ns = profile->spans.n ? profile->spans.items->start_ns : range.end_ns;
	ret->has_expired = !oldest_ns || oldest_ns > range.start_ns;
	return 0;
}
