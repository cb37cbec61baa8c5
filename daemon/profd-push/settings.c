#include "profd-push/settings.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/host_name.h"
#include "base/lines.h"
#include "rpc/protocol.h"

const struct program push_program = {
	.name = "profd-push",
	.version = PROFD_VERSION,
	.manual = "profd-push(8)",
	.keys_manual = "profd-push(8)",
	.hides_values = true,
	.help.about =
		"Sends profd's history to ClickHouse, Pyroscope or an OTLP server, a window at a time.",
};

static const char *copy_text(const char *value, char *field, size_t size)
{
	for (const char *c = value; *c; c++)
		if (iscntrl((unsigned char)*c))
			return "it holds a control character";
	return (size_t)snprintf(field, size, "%s", value) < size ? NULL : "it is too long";
}

static const char *flag_optional_path(const char *value, void *field)
{
	return copy_text(value, field, PATH_MAX);
}

static const char *flag_url(const char *value, void *field)
{
	return (*value ? http_url_problem(value) : NULL) ?: flag_optional_path(value, field);
}

static const char *flag_name(const char *value, void *field)
{
	return copy_text(value, field, MAX_NAME_BYTES + 1);
}

static const char *flag_host(const char *value, void *field)
{
	return *value ? flag_name(value, field) : "it is empty";
}

/* A label of the host by one of these names could not be told from profd's own. */
static bool is_taken(const char *key)
{
	static const char *const keys[] = { HOST_LABEL, "service_name", "function", "file", "comm",
					    "pid",	"thread",	"tid",	    "uid",  "cpu",
					    "unit",	"cgroup",	"container" };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcasecmp(key, keys[i]) == 0)
			return true;
	return false;
}

static const char *flag_label(const char *text, void *field)
{
	char pair[2 * MAX_NAME_BYTES + 2], *value = pair, *labels = field;
	const char *problem = copy_text(text, pair, sizeof(pair));
	if (problem)
		return problem;
	const char *key = trim(strsep(&value, "="));
	if (!value || !*(value = trim(value)))
		return "expected KEY=VALUE";
	if (!pyroscope_allows_key((struct sized_string){ key, strlen(key) }))
		return "its key must be letters, digits and '_', and start with a letter";
	if (is_taken(key))
		return "its key is one that profd sets itself";

	size_t n = 0;
	struct label_line label;
	for (const char *lines = labels; next_label(&lines, &label); n++)
		if (is_string(label.key, key, strlen(key)))
			return "its key is given twice";
	if (n == MAX_HOST_LABELS)
		return "there may be at most 12";
	sprintf(labels + strlen(labels), "%s=%s\n", key, value);
	return NULL;
}

static const char *flag_interval(const char *value, void *field)
{
	int64_t *ns = field;
	return parse_duration_within(value, NS_PER_S, NS_PER_HOUR, ns) && *ns % NS_PER_S == 0 &&
			       NS_PER_HOUR % *ns == 0
		       ? NULL
		       : "expected whole seconds that divide an hour, such as 10s, 1m or 5m";
}

static const char *flag_backfill(const char *value, void *field)
{
	return parse_duration_within(value, 0, 3660 * NS_PER_DAY, field)
		       ? NULL
		       : "expected a time from 0 to 3660d, such as 1h or 14d";
}

static const char *flag_timeout(const char *value, void *field)
{
	return parse_duration_within(value, NS_PER_S, NS_PER_HOUR, field)
		       ? NULL
		       : "expected a time from 1s to 1h";
}

static const char *flag_max_age(const char *value, void *field)
{
	return parse_duration_within(value, 10 * NS_PER_MINUTE, 3660 * NS_PER_DAY, field)
		       ? NULL
		       : "expected a time from 10m to 3660d";
}

#define AT(member) offsetof(struct push_settings, member)

const struct flag push_setting_flags[] = {
	{ 0, "clickhouse", "URL", "send to this ClickHouse's HTTP port", flag_url,
	  AT(servers[ENGINE_CLICKHOUSE].url) },
	{ 0, "clickhouse-credentials", "FILE", "a file that holds USER:PASSWORD",
	  flag_optional_path, AT(servers[ENGINE_CLICKHOUSE].credentials_path) },
	{ 0, "pyroscope", "URL", "send to this Pyroscope", flag_url,
	  AT(servers[ENGINE_PYROSCOPE].url) },
	{ 0, "pyroscope-credentials", "FILE", "a file that holds USER:PASSWORD, or a token",
	  flag_optional_path, AT(servers[ENGINE_PYROSCOPE].credentials_path) },
	{ 0, "pyroscope-tenant", "ID", "its X-Scope-OrgID", flag_name,
	  AT(servers[ENGINE_PYROSCOPE].tenant) },
	{ 0, "pyroscope-max-age", "TIME", "the oldest data that it takes (default: 1h)",
	  flag_max_age, AT(pyroscope_max_age_ns) },
	{ 0, "otlp", "URL", "send to this OTLP server's HTTP port", flag_url,
	  AT(servers[ENGINE_OTLP].url) },
	{ 0, "otlp-credentials", "FILE", "a file that holds USER:PASSWORD, or a token",
	  flag_optional_path, AT(servers[ENGINE_OTLP].credentials_path) },
	{ 0, "otlp-headers", "FILE", "a file with NAME: VALUE on each line", flag_optional_path,
	  AT(servers[ENGINE_OTLP].headers_path) },
	{ 0, "ca-file", "FILE", "trust these certificate authorities alone", flag_optional_path,
	  AT(ca_path) },
	{ 0, "host", "NAME", "this host's name in the fleet (default: its own)", flag_host,
	  AT(host) },
	{ 0, "label", "KEY=VALUE", "add this to every sample; may be repeated", flag_label,
	  AT(labels) },
	{ 0, "send-arguments", NULL, "send the processes' arguments, if profd keeps them",
	  flag_true, AT(sends_arguments) },
	{ 0, "interval", "TIME", "the length of a window (default: 1m)", flag_interval,
	  AT(interval_ns) },
	{ 0, "backfill", "TIME", "how far back the first start begins (default: 1h)", flag_backfill,
	  AT(backfill_ns) },
	{ 0, "timeout", "TIME", "the limit on one request (default: 1m)", flag_timeout,
	  AT(timeout_ns) },
	{ 0, "socket", "PATH", "profd's socket (default: " RPC_DEFAULT_SOCKET ")", flag_path,
	  AT(socket) },
	{ 0, "state-dir", "DIR", "for the cursors (default: /var/lib/profd-push)", flag_path,
	  AT(state_directory) },
	{ 0 },
};

void push_settings_init(struct push_settings *settings)
{
	*settings = (struct push_settings){ .socket = RPC_DEFAULT_SOCKET,
					    .state_directory = "/var/lib/profd-push",
					    .interval_ns = NS_PER_MINUTE,
					    .backfill_ns = NS_PER_HOUR,
					    .timeout_ns = NS_PER_MINUTE,
					    .pyroscope_max_age_ns = NS_PER_HOUR };
	host_name(settings->host, MAX_NAME_BYTES);
}

int push_settings_read(FILE *file, const char *path, struct push_settings *settings, FILE *log)
{
	struct options_fault faults[MAX_FILE_FAULTS];
	size_t n =
		options_read_file(&push_program, push_setting_flags, settings, file, path, faults);
	for (size_t i = 0; i < n; i++)
		fprintf(log, "profd-push: %s\n", faults[i].text);
	return n ? -EINVAL : 0;
}
