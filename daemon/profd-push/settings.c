#include "profd-push/settings.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/key_file.h"
#include "base/time/duration.h"
#include "rpc/protocol.h"

enum {
	MAX_FAULTS_SHOWN = 20
};

static const char *copy_text(const char *value, char *field, size_t size)
{
	for (const char *c = value; *c; c++)
		if (iscntrl((unsigned char)*c))
			return "it holds a control character";
	return (size_t)snprintf(field, size, "%s", value) < size ? NULL : "it is too long";
}

static const char *parse_path(const char *value, void *field)
{
	return copy_text(value, field, PATH_MAX);
}

static const char *parse_needed_path(const char *value, void *field)
{
	return *value ? parse_path(value, field) : "it is empty";
}

static const char *parse_url(const char *value, void *field)
{
	return (*value ? http_url_problem(value) : NULL) ?: parse_path(value, field);
}

static const char *parse_name(const char *value, void *field)
{
	return copy_text(value, field, MAX_NAME_BYTES + 1);
}

static const char *parse_host(const char *value, void *field)
{
	return *value ? parse_name(value, field) : "it is empty";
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

static const char *parse_label(const char *text, void *field)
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

/* With a unit, for "14" would hardly mean seconds. */
static bool take_duration(const char *value, int64_t min_ns, int64_t max_ns, int64_t *ret_ns)
{
	return parse_duration(value, ret_ns) == 0 && *ret_ns >= min_ns && *ret_ns <= max_ns &&
	       (!*ret_ns || value[strspn(value, DIGITS ". ")]);
}

static const char *parse_interval(const char *value, void *field)
{
	int64_t *ns = field;
	return take_duration(value, NS_PER_S, NS_PER_HOUR, ns) && *ns % NS_PER_S == 0 &&
			       NS_PER_HOUR % *ns == 0
		       ? NULL
		       : "expected whole seconds that divide an hour, such as 10s, 1m or 5m";
}

static const char *parse_backfill(const char *value, void *field)
{
	return take_duration(value, 0, 3660 * NS_PER_DAY, field)
		       ? NULL
		       : "expected a time from 0 to 3660d, such as 1h or 14d";
}

static const char *parse_timeout(const char *value, void *field)
{
	return take_duration(value, NS_PER_S, NS_PER_HOUR, field) ? NULL
								  : "expected a time from 1s to 1h";
}

static const char *parse_max_age(const char *value, void *field)
{
	return take_duration(value, 10 * NS_PER_MINUTE, 3660 * NS_PER_DAY, field)
		       ? NULL
		       : "expected a time from 10m to 3660d";
}

#define AT(member) offsetof(struct push_settings, member)

const struct push_setting push_setting_table[] = {
	{ "clickhouse", "URL", "send to this ClickHouse's HTTP port", parse_url,
	  AT(servers[ENGINE_CLICKHOUSE].url) },
	{ "clickhouse-credentials", "FILE", "a file that holds USER:PASSWORD", parse_path,
	  AT(servers[ENGINE_CLICKHOUSE].credentials_path) },
	{ "pyroscope", "URL", "send to this Pyroscope", parse_url,
	  AT(servers[ENGINE_PYROSCOPE].url) },
	{ "pyroscope-credentials", "FILE", "a file that holds USER:PASSWORD, or a token",
	  parse_path, AT(servers[ENGINE_PYROSCOPE].credentials_path) },
	{ "pyroscope-tenant", "ID", "its X-Scope-OrgID", parse_name, AT(tenant) },
	{ "pyroscope-max-age", "TIME", "the oldest data that it takes (default: 1h)", parse_max_age,
	  AT(pyroscope_max_age_ns) },
	{ "ca-file", "FILE", "trust these certificate authorities alone", parse_path, AT(ca_path) },
	{ "host", "NAME", "this host's name in the fleet (default: its own)", parse_host,
	  AT(host) },
	{ "label", "KEY=VALUE", "add this to every sample; may be repeated", parse_label,
	  AT(labels) },
	{ "interval", "TIME", "the length of a window (default: 1m)", parse_interval,
	  AT(interval_ns) },
	{ "backfill", "TIME", "how far back the first start begins (default: 1h)", parse_backfill,
	  AT(backfill_ns) },
	{ "timeout", "TIME", "the limit on one request (default: 1m)", parse_timeout,
	  AT(timeout_ns) },
	{ "socket", "PATH", "profd's socket (default: " RPC_DEFAULT_SOCKET ")", parse_needed_path,
	  AT(socket) },
	{ "state-dir", "DIR", "for the cursors (default: /var/lib/profd-push)", parse_needed_path,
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
	gethostname(settings->host, MAX_NAME_BYTES);
}

const char *push_setting_apply(const struct push_setting *setting, const char *value,
			       struct push_settings *settings)
{
	return setting->parse(value, (char *)settings + setting->offset);
}

static bool apply_line(const struct key_file *file, const char *path,
		       struct push_settings *settings, FILE *log)
{
	if (!file->value && strcasecmp(file->key, "[profd-push]") == 0)
		return true;
	const struct push_setting *setting = push_setting_table;
	while (setting->name && !key_matches(setting->name, file->key))
		setting++;
	const char *problem = "unknown key; see profd-push(8)";
	if (!file->value)
		problem = "expected 'key = value'";
	else if (setting->name)
		problem = push_setting_apply(setting, file->value, settings);
	if (problem)
		fprintf(log, "profd-push: %s:%u: %s%s%s\n", path, file->line, setting->name ?: "",
			setting->name ? ": " : "", problem);
	return !problem;
}

int push_settings_read(FILE *file, const char *path, struct push_settings *settings, FILE *log)
{
	CLEANUP(free) char *text = NULL;
	int err = key_file_read(file, &text);
	if (err < 0) {
		fprintf(log, "profd-push: cannot read %s: %s\n", path, key_file_problem(err));
		return err;
	}
	unsigned n_faults = 0;
	for (struct key_file lines = { .rest = text };
	     n_faults < MAX_FAULTS_SHOWN && key_file_next(&lines);)
		n_faults += !apply_line(&lines, path, settings, log);
	return n_faults ? -EINVAL : 0;
}
