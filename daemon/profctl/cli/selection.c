#include "profctl/cli/selection.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/time/timespec.h"
#include "profctl/cli/message.h"
#include "profctl/cli/progress.h"
#include "profctl/debug/jobs.h"

#define DEFAULT_RANGE_NS (5 * NS_PER_MINUTE)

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

const char *flag_numbers(const char *text, void *field)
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
	struct debug_options *options = field;
	options->run = debuginfod_jobs_run;
	return text ? flag_duration(text, &options->download_limit_ns) : NULL;
}

static const char *flag_pattern(const char *text, void *field)
{
	static struct error error;
	CLEANUP(pattern_release) struct pattern pattern = { 0 };
	if (pattern_compile(text, &pattern, &error) < 0)
		return error.message;
	return flag_string(*text ? text : "^", field);
}

static const char *flag_frames(const char *text, void *field)
{
	enum frames_shown *frames = field;
	*frames = strcasecmp(text, "all") == 0 ? FRAMES_ALL : FRAMES_PROGRAM;
	return *frames == FRAMES_ALL || strcasecmp(text, "program") == 0
		       ? NULL
		       : "expected program or all";
}

#define AT(member) offsetof(struct selection, member)
#define ASKED(member) AT(question.member)

static const struct flag selection_flags[] = {
	{ 'S', "since", "TIME", "from TIME: -5m, 03:12, 'yesterday 23:50', @EPOCH", flag_text,
	  AT(since) },
	{ 'U', "until", "TIME", "up to TIME (default: the last 5 minutes)", flag_text, AT(until) },
	{ 'p', "pid", "LIST", "these processes", flag_numbers, ASKED(filter.pids) },
	{ 0, "comm", "NAME", "processes of this name", flag_string, ASKED(filter.comms) },
	{ 'u', "unit", "UNIT", "this systemd unit, or glob", flag_string, ASKED(filter.units) },
	{ 0, "cgroup", "PATH", "this cgroup and those below it", flag_cgroup,
	  ASKED(filter.cgroups) },
	{ 0, "container", "NAME", "this container, by name, glob or start of its id", flag_string,
	  ASKED(filter.containers) },
	{ 'C', "cpu", "LIST", "these CPUs, as in 0-3,8", flag_numbers, ASKED(filter.cpus) },
	{ 'e', "event", "EVENT", "this event (default: cpu)", flag_event, ASKED(filter.event) },
	{ 0, "label", "KEY=VALUE", "samples with this label", flag_label, ASKED(filter.labels) },
	{ 0, "focus", "REGEX", "stacks with a function that matches", flag_pattern,
	  ASKED(patterns.focus) },
	{ 0, "ignore", "REGEX", "stacks with no function that matches", flag_pattern,
	  ASKED(patterns.ignore) },
	{ 0, "frames", "program|all", "all keeps a runtime's own, as export does", flag_frames,
	  ASKED(frames) },
	{ 0, "no-inline", NULL, "do not look up inlined functions", flag_true, ASKED(no_inline) },
	{ 0, "debuginfod", "[=TIME]", "download debug files, for at most TIME", flag_debuginfod,
	  ASKED(debug) },
	{ 'i', "input", "FILE", "a recording, or a perf, pprof or folded file; - is stdin",
	  flag_text, AT(backend.path) },
	{ 0, "socket", "PATH", "the daemon's socket", flag_text, AT(backend.socket_path) },
	{ 0 },
};

static const struct flag fleet_flags[] = {
	{ 0, "fleet", "URL", "ask the ClickHouse that profd-push fills", flag_text,
	  AT(backend.fleet.url) },
	{ 0, "host", "NAME", "this host, or glob; see also --by host", flag_string, ASKED(hosts) },
	{ 0, "credentials", "FILE", "a file that holds USER:PASSWORD", flag_text,
	  AT(backend.fleet.credentials_path) },
	{ 0, "ca-file", "FILE", "trust these certificate authorities alone", flag_text,
	  AT(backend.fleet.ca_path) },
	{ 0 },
};

/* These need addresses, or how each frame was unwound, or the host itself. */
static bool is_local_verb(const char *verb)
{
	return strcmp(verb, "annotate") == 0 || strcmp(verb, "stats") == 0 ||
	       strcmp(verb, "doctor") == 0 || strcmp(verb, "explain") == 0;
}

static int check_backend(const struct selection *selection)
{
	const struct http_options *fleet = &selection->backend.fleet;
	if (!fleet->url &&
	    (selection->question.hosts.n || fleet->credentials_path || fleet->ca_path))
		return FAIL_USAGE("--host, --credentials and --ca-file go with --fleet URL");
	if (fleet->url && selection->backend.path)
		return FAIL_USAGE("ask either a fleet or a file: leave out --fleet or --input");
	const char *problem = fleet->url ? http_url_problem(fleet->url) : NULL;
	return problem ? FAIL_USAGE("--fleet: %s", problem) : 0;
}

struct selection selection_new(void)
{
	return (struct selection){
		.backend.socket_path = RPC_DEFAULT_SOCKET,
		.now_ns = clock_ns(CLOCK_REALTIME),
		.backend.on_progress = progress_show,
		.question.frames = FRAMES_PROGRAM,
		.question.hides_idle = true,
		.question.debug.run = debug_jobs_run,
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
	selection->question.backend = &selection->backend;
	return parse_command_line(argc, argv, help, groups) ?: check_backend(selection);
}

void selection_release_cleanup(struct selection *selection)
{
	backend_release(&selection->backend);
	selector_release(&selection->question.filter);
	selector_strings_release(&selection->question.patterns.focus);
	selector_strings_release(&selection->question.patterns.ignore);
	selector_strings_release(&selection->question.hosts);
}

int read_time(const struct selection *selection, const char *option, const char *text,
	      int64_t *ret_ns)
{
	int err = parse_time(text, selection->now_ns, ret_ns);
	return err < 0 ? FAIL_USAGE("%s '%.200s': %s", option, text, time_error_text(err)) : 0;
}

int refuse_future(const struct selection *selection, const struct backend *backend,
		  const char *option, int64_t time_ns)
{
	if (backend->path || time_ns < selection->now_ns)
		return 0;
	if (time_ns - selection->now_ns < NS_PER_MINUTE || time_ns - selection->now_ns > NS_PER_DAY)
		return FAIL_USAGE("%s (%s) is not in the past", option,
				  time_text(time_ns, TIME_FULL).text);
	return FAIL_USAGE("%s (%s) is in the future; for last night, say 'yesterday %s'", option,
			  time_text(time_ns, TIME_FULL).text, time_text(time_ns, "%R").text);
}

int read_range(const struct selection *selection, struct question *question)
{
	int64_t since_ns = 0, until_ns = INT64_MAX;
	if ((selection->since && read_time(selection, "--since", selection->since, &since_ns)) ||
	    (selection->until && read_time(selection, "--until", selection->until, &until_ns)))
		return EXIT_USAGE;
	if (selection->since && since_ns >= until_ns)
		return FAIL_USAGE("--since (%s) must come before --until (%s)",
				  time_text(since_ns, TIME_FULL).text,
				  time_text(until_ns, TIME_FULL).text);

	if (refuse_future(selection, &selection->backend, "--since", since_ns))
		return EXIT_USAGE;
	if (!selection->backend.path) {
		until_ns = MIN(until_ns, selection->now_ns);
		if (!selection->since)
			since_ns = MAX(until_ns - DEFAULT_RANGE_NS, 0);
	}
	question->since_ns = since_ns;
	question->until_ns = until_ns;
	return 0;
}

bool is_start_fixed(const struct selection *selection)
{
	const char *text = selection->since ?: selection->until;
	int64_t first_ns, second_ns;
	return text && parse_time(text, selection->now_ns, &first_ns) == 0 &&
	       parse_time(text, selection->now_ns + 1, &second_ns) == 0 && first_ns == second_ns;
}

int read_closed_range(const struct selection *selection, struct question *question)
{
	struct error error;
	return read_range(selection, question)
		       ?: write_failure(stderr, question_close_range(question, &error), &error);
}
