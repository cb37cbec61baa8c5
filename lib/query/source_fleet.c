#include "query/source_fleet.h"

#include "base/clock.h"
#include "profctl/cli/message.h"

#define TIMEOUT_NS (5 * NS_PER_MINUTE)

enum {
	MAX_SUMS = 300000
};

static void release_strings(selector_strings *strings)
{
	ARRAY_FOR_EACH(string, strings)
		free(*string);
	ARRAY_RELEASE(strings);
}

void fleet_source_release(struct fleet_source *fleet)
{
	release_strings(&fleet->filter.hosts);
	release_strings(&fleet->filter.focus);
	release_strings(&fleet->filter.ignore);
	http_free(TAKE(fleet->http));
}

static const char *remedy(int err, const struct fleet_error *error)
{
	if (err == -E2BIG)
		return "; ask about a shorter range or fewer hosts";
	if (error->http_status == 401 || error->http_status == 403)
		return "; --credentials FILE gives a user and a password";
	if (error->http_status == 404)
		return "; profd-push(8) says how to create the tables";
	return "";
}

int fleet_source_query(struct fleet_source *fleet, const struct selector *selector,
		       struct profile **ret)
{
	static const char *const export_keys[] = { "comm", "unit", "uid" };
	/* There are no threads, so an export by thread gets their processes. */
	bool has_keys = fleet->keys && !(fleet->n_keys == 1 && selector->detail & DETAIL_THREADS);
	const struct fleet_question question = {
		.selector = selector,
		.filter = &fleet->filter,
		.keys = has_keys ? fleet->keys : export_keys,
		.n_keys = has_keys ? fleet->n_keys : ARRAY_SIZE(export_keys),
		.all_labels = fleet->all_labels,
		.max_sums = MAX_SUMS,
	};
	const char *problem = fleet_question_problem(&question);
	if (problem)
		return FAIL_USAGE("%s", problem);

	struct fleet_error error;
	fleet->server.timeout_ns = TIMEOUT_NS;
	int err = fleet->http ? 0 : http_new(&fleet->server, &fleet->http, &error);
	err = err ?: fleet_query(fleet->http, &question, ret, &fleet->n_hosts, &error);
	return err < 0 ? FAIL("cannot ask the fleet: %s%s", error.message, remedy(err, &error)) : 0;
}
