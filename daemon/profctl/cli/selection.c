#include "profctl/cli/selection.h"

#include <ctype.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "profctl/cli/message.h"
#include "rpc/protocol.h"

static const char *add_string(selector_strings *list, const char *text, size_t length)
{
	if (length == 0)
		return "the value is empty";
	if (length > RPC_MAX_STRING)
		return "the value is longer than 4096 bytes";
	if (list->n == RPC_MAX_LIST)
		return "more than 8192 values";
	char *copy = ARRAY_RESERVE(list, 1) < 0 ? NULL : strndup(text, length);
	if (!copy)
		return strerror(ENOMEM);
	list->items[list->n++] = copy;
	return NULL;
}

static const char *flag_string(const char *text, void *field)
{
	return add_string(field, text, strlen(text));
}

static const char *flag_label(const char *text, void *field)
{
	return *text != '=' && strchr(text, '=') ? flag_string(text, field) : "expected KEY=VALUE";
}

static const char *flag_event(const char *text, void *field)
{
	char **event = field;
	if (*event && strcmp(*event, text) != 0)
		return "a report is about one event";
	if (!*text || strlen(text) > RPC_MAX_STRING)
		return "not the name of an event";
	free(*event);
	*event = strdup(text);
	return *event ? NULL : strerror(ENOMEM);
}

/* Spaces separate too, for the sake of -p "$(pidof nginx)". */
static const char *flag_numbers(const char *text, void *field)
{
	static const char separators[] = ", \t\r\n";
	selector_numbers *list = field;
	text += strspn(text, separators);
	do {
		uint32_t first = 0;
		bool valid = take_uint32(&text, &first);
		uint32_t last = first;
		if (valid && *text == '-') {
			text++;
			valid = take_uint32(&text, &last) && last >= first;
		}
		if (!valid || !strchr(separators, *text))
			return "expected numbers, such as 3 or 0-3,8";
		if (last - first >= RPC_MAX_LIST - list->n)
			return "more than 8192 values";
		for (uint64_t number = first; number <= last; number++)
			if (ARRAY_PUSH(list, number) < 0)
				return strerror(ENOMEM);
		text += strspn(text, separators);
	} while (*text);
	return NULL;
}

/* Where the cgroup begins in @path, which may lead through a mount of the cgroup file system. */
static size_t cgroup_mount_length(char *path)
{
	for (size_t length = 1; path[length - 1]; length++) {
		char next = path[length];
		if (next && next != '/')
			continue;
		struct statfs info;
		path[length] = '\0';
		int err = statfs(path, &info);
		path[length] = next;
		if (err < 0)
			break;
		if (info.f_type == CGROUP2_SUPER_MAGIC)
			return length;
	}
	return 0;
}

static const char *flag_cgroup(const char *text, void *field)
{
	char path[PATH_MAX];
	size_t length = snprintf(path, sizeof(path), "/%s", text + strspn(text, "/"));
	if (!*text || length >= sizeof(path))
		return "not the path of a cgroup";
	while (length > 1 && path[length - 1] == '/')
		path[--length] = '\0';
	const char *cgroup = path + cgroup_mount_length(path);
	return flag_string(*cgroup ? cgroup : "/", field);
}

static const char *flag_debuginfod(const char *text, void *field)
{
	struct inline_options *options = field;
	options->debuginfod = true;
	return text ? flag_duration(text, &options->debuginfod_limit_ns) : NULL;
}

/* ClickHouse needs a pattern as text, and whether it is asked is not known yet. */
static const char *flag_focus(const char *text, void *field)
{
	struct selection *selection = field;
	return flag_pattern(text, &selection->patterns.focus)
		       ?: flag_string(*text ? text : "^", &selection->source.fleet.filter.focus);
}

static const char *flag_ignore(const char *text, void *field)
{
	struct selection *selection = field;
	return flag_pattern(text, &selection->patterns.ignore)
		       ?: flag_string(*text ? text : "^", &selection->source.fleet.filter.ignore);
}

#define AT(member) offsetof(struct selection, member)

static const struct flag selection_flags[] = {
	{ 'S', "since", "TIME", "from TIME: -5m, 03:12, 'yesterday 23:50', @EPOCH", flag_text,
	  AT(since) },
	{ 'U', "until", "TIME", "up to TIME (default: the last 5 minutes)", flag_text, AT(until) },
	{ 'p', "pid", "LIST", "these processes", flag_numbers, AT(filter.pids) },
	{ 0, "comm", "NAME", "processes of this name", flag_string, AT(filter.comms) },
	{ 'u', "unit", "UNIT", "this systemd unit, or glob", flag_string, AT(filter.units) },
	{ 0, "cgroup", "PATH", "this cgroup and those below it", flag_cgroup, AT(filter.cgroups) },
	{ 0, "container", "ID", "the container whose id starts with ID", flag_string,
	  AT(filter.containers) },
	{ 'C', "cpu", "LIST", "these CPUs, as in 0-3,8", flag_numbers, AT(filter.cpus) },
	{ 'e', "event", "EVENT", "this event (default: cpu)", flag_event, AT(filter.event) },
	{ 0, "label", "KEY=VALUE", "samples with this label", flag_label, AT(filter.labels) },
	{ 0, "focus", "REGEX", "stacks with a function that matches", flag_focus, 0 },
	{ 0, "ignore", "REGEX", "stacks with no function that matches", flag_ignore, 0 },
	{ 0, "no-inline", NULL, "do not look up inlined functions", flag_true, AT(no_inline) },
	{ 0, "debuginfod", "[=TIME]", "download debug files, for at most TIME", flag_debuginfod,
	  AT(inline_options) },
	{ 'i', "input", "FILE", "read a recording, pprof or folded file; - is stdin", flag_text,
	  AT(source.path) },
	{ 0, "socket", "PATH", "the daemon's socket", flag_text, AT(source.socket_path) },
	{ 0 },
};

static const struct flag fleet_flags[] = {
	{ 0, "fleet", "URL", "ask the ClickHouse that profd-push fills", flag_text,
	  AT(source.fleet.server.url) },
	{ 0, "host", "NAME", "this host, or glob; see also --by host", flag_string,
	  AT(source.fleet.filter.hosts) },
	{ 0, "credentials", "FILE", "a file that holds USER:PASSWORD", flag_text,
	  AT(source.fleet.server.credentials_path) },
	{ 0, "ca-file", "FILE", "trust these certificate authorities alone", flag_text,
	  AT(source.fleet.server.ca_path) },
	{ 0 },
};

/* These need addresses, or how each frame was unwound, or the host itself. */
static bool is_local_verb(const char *verb)
{
	return strcmp(verb, "annotate") == 0 || strcmp(verb, "stats") == 0 ||
	       strcmp(verb, "doctor") == 0;
}

static int settle_source(struct selection *selection)
{
	const struct fleet_source *fleet = &selection->source.fleet;
	if (!source_is_fleet(&selection->source))
		return fleet->filter.hosts.n || fleet->server.credentials_path ||
				       fleet->server.ca_path
			       ? FAIL_USAGE(
					 "--host, --credentials and --ca-file go with --fleet URL")
			       : 0;
	if (selection->source.path)
		return FAIL_USAGE("ask either a fleet or a file: leave out --fleet or --input");
	const char *problem = http_url_problem(fleet->server.url);
	if (problem)
		return FAIL_USAGE("--fleet: %s", problem);
	/* ClickHouse applies the patterns, and has no addresses. */
	patterns_release(&selection->patterns);
	selection->no_inline = true;
	return 0;
}

struct selection selection_new(const struct global_options *global)
{
	return (struct selection){
		.source.socket_path = global->socket_path,
		.now_ns = clock_ns(CLOCK_REALTIME),
		.filter = SELECTOR_ALL,
	};
}

int parse_selection(int argc, char **argv, const struct command_help *help,
		    const struct flag *flags, void *options, struct selection *selection)
{
	const struct flag_group groups[] = {
		{ "Options", flags, options },
		{ "Selectors", selection_flags, selection },
		{ "Many hosts", is_local_verb(argv[0]) ? NULL : fleet_flags, selection },
		{ 0 },
	};
	return parse_command_line(argc, argv, help, groups) ?: settle_source(selection);
}

void selection_release_cleanup(struct selection *selection)
{
	source_release(&selection->source);
	selector_release(&selection->filter);
	patterns_release(&selection->patterns);
}

bool selection_has_filter(const struct selection *selection)
{
	const struct selector *filter = &selection->filter;
	return filter->pids.n || filter->cpus.n || filter->comms.n || filter->units.n ||
	       filter->cgroups.n || filter->containers.n || filter->labels.n ||
	       (filter->event && strcmp(filter->event, EVENT_CPU) != 0) ||
	       selection->source.fleet.filter.focus.n || selection->source.fleet.filter.ignore.n ||
	       has_patterns(&selection->patterns);
}

bool lists_key(const struct key_list *keys, const char *key)
{
	for (size_t i = 0; i < keys->n; i++)
		if (strcmp(keys->items[i], key) == 0)
			return true;
	return false;
}

const char *flag_keys(const char *text, void *field)
{
	struct key_list *keys = field;
	if ((size_t)snprintf(keys->text, sizeof(keys->text), "%s", text) >= sizeof(keys->text))
		return "too long";
	for (; *text; text++)
		if (!isprint((unsigned char)*text) || *text == '=')
			return "expected labels, from " STANDARD_KEYS;

	keys->n = 0;
	char *rest = keys->text;
	for (char *key; (key = strtok_r(rest, ", ", &rest));) {
		if (keys->n == MAX_KEYS)
			return "more than 8 labels";
		if (is_standard_key(key) || strcasecmp(key, "host") == 0)
			for (char *letter = key; *letter; letter++)
				*letter = (char)tolower((unsigned char)*letter);
		if (lists_key(keys, key))
			return "a label is named twice";
		keys->items[keys->n++] = key;
	}
	return keys->n ? NULL : "expected labels, from " STANDARD_KEYS;
}

bool is_standard_key(const char *key)
{
	for (const char *known = STANDARD_KEYS; *known; known += strspn(known, ", ")) {
		size_t length = strcspn(known, ",");
		if (strlen(key) == length && strncasecmp(known, key, length) == 0)
			return true;
		known += length;
	}
	return false;
}

uint32_t keys_detail(const struct key_list *keys)
{
	bool by_thread =
		lists_key(keys, "tid") || lists_key(keys, "thread") || lists_key(keys, "cpu");
	return by_thread ? DETAIL_THREADS : 0;
}
