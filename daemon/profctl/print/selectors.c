#include "profctl/print/selectors.h"

#include <inttypes.h>

#include "base/text/shell.h"
#include "format/text/units.h"
#include "profctl/cli/message.h"

/* Of a selection's line. A list of pids may be thousands long. */
enum {
	MAX_OPTIONS_SHOWN = 12
};

static int add_option(json_t *options, const char *flag, const char *value)
{
	return value && json_array_append_new(options, json_pack("[s o]", flag, text_json(value))) <
				       0
		       ? -ENOMEM
		       : 0;
}

static int add_strings(json_t *options, const char *flag, const selector_strings *values)
{
	ARRAY_FOR_EACH(value, values)
		if (add_option(options, flag, *value) < 0)
			return -ENOMEM;
	return 0;
}

static int add_numbers(json_t *options, const char *flag, const selector_numbers *values)
{
	ARRAY_FOR_EACH(value, values)
		if (json_array_append_new(options, json_pack("[s o]", flag,
							     json_sprintf("%" PRIu32, *value))) < 0)
			return -ENOMEM;
	return 0;
}

static int add_selectors(json_t *options, const struct question *question)
{
	const struct selector *filter = &question->filter;
	return add_strings(options, "--host", &question->hosts) ?:
	       add_strings(options, "-u", &filter->units) ?:
	       add_strings(options, "--cgroup", &filter->cgroups) ?:
	       add_strings(options, "--container", &filter->containers) ?:
	       add_strings(options, "--comm", &filter->comms) ?:
	       add_strings(options, "--label", &filter->labels) ?:
	       add_strings(options, "--focus", &question->patterns.focus) ?:
	       add_strings(options, "--ignore", &question->patterns.ignore) ?:
	       add_numbers(options, "-p", &filter->pids) ?:
	       add_numbers(options, "-C", &filter->cpus);
}

json_t *options_json(const struct question *question)
{
	const struct backend *backend = question->backend;
	bool has_own_socket = !backend->path && !backend_is_fleet(backend) &&
			      strcmp(backend->socket_path, RPC_DEFAULT_SOCKET) != 0;
	json_auto_t *options = json_array();
	int err = add_option(options, "-i", backend->path && strcmp(backend->path, "-") == 0 ? "FILE" : backend->path) ?:
		  add_option(options, "--socket", has_own_socket ? backend->socket_path : NULL) ?:
		  add_option(options, "--fleet", backend->fleet.url) ?:
		  add_option(options, "--credentials", backend->fleet.credentials_path) ?:
		  add_option(options, "--ca-file", backend->fleet.ca_path) ?:
		  add_selectors(options, question);
	if (!err && question->no_inline)
		err = json_array_append_new(options, json_pack("[s]", "--no-inline"));
	return err ? NULL : TAKE(options);
}

static int add_time(json_t *options, const char *prefix, const char *name, int64_t time_ns)
{
	json_t *option =
		json_pack("[s+ o]", prefix, name,
			  json_sprintf("@%lld.%09lld", time_ns / NS_PER_S, time_ns % NS_PER_S));
	return json_array_append_new(options, option) < 0 ? -ENOMEM : 0;
}

int add_range_options(json_t *options, const char *prefix, const struct question *question)
{
	int err = question->since_ns ? add_time(options, prefix, "since", question->since_ns) : 0;
	return err || question->until_ns == INT64_MAX
		       ? err
		       : add_time(options, prefix, "until", question->until_ns);
}

int write_selection(FILE *out, const struct answer *answer, const char *prefix)
{
	json_auto_t *options = json_array();
	if (add_selectors(options, &answer->question) < 0)
		return FAIL_NO_MEMORY();
	size_t n = json_array_size(options);
	if (n == 0)
		return 0;
	uint64_t whole;
	struct error error;
	int err = ask_whole_weight(&answer->question, &whole, &error);
	if (err < 0)
		return write_failure(stderr, err, &error);

	fprintf(out, "%sOnly %s of the %s in this range is here, selected by", prefix,
		percent_text(share_of(answer->summary.weight, whole)).text,
		weight_text(whole, answer->summary.unit).text);
	for (size_t i = 0; i < MIN(n, MAX_OPTIONS_SHOWN); i++) {
		const json_t *option = json_array_get(options, i);
		CLEANUP(free)
		char *value = text_clean(json_string_value(json_array_get(option, 1)), TEXT_LINE);
		if (!value)
			return FAIL_NO_MEMORY();
		fprintf(out, " %s ", json_string_value(json_array_get(option, 0)));
		write_shell_word(out, value);
	}
	fputs(n > MAX_OPTIONS_SHOWN ? " and more\n" : "\n", out);
	return 0;
}
