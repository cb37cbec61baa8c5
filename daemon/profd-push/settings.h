/* The settings of profd-push. Each is a key of its file and a long option of the same name. */
#pragma once

#include <limits.h>

#include "base/options/options.h"
#include "fleet/pyroscope.h"

#define DEFAULT_CONFIG_PATH "/etc/profd-push.conf"

enum {
	MAX_NAME_BYTES = 255
};

enum engine_id {
	ENGINE_CLICKHOUSE,
	ENGINE_PYROSCOPE,
	ENGINE_OTLP,
	N_ENGINES,
};

/* An empty text is not set. */
struct push_settings {
	struct push_server {
		char url[PATH_MAX];
		char credentials_path[PATH_MAX];
		char headers_path[PATH_MAX];
		char tenant[MAX_NAME_BYTES + 1];
	} servers[N_ENGINES];
	char ca_path[PATH_MAX];
	char socket[PATH_MAX];
	char state_directory[PATH_MAX];
	char host[MAX_NAME_BYTES + 1];
	char labels[MAX_HOST_LABELS * (2 * MAX_NAME_BYTES + 2) + 1]; /* "key=value" lines */
	int64_t interval_ns;
	int64_t backfill_ns;
	int64_t timeout_ns;
	int64_t pyroscope_max_age_ns;
	bool sends_arguments;
};

static inline const char *or_null(const char *text)
{
	return *text ? text : NULL;
}

extern const struct program push_program;
extern const struct flag push_setting_flags[];

void push_settings_init(struct push_settings *settings);

/* Writes each fault to @log, with its line in @path. On failure @settings is partly changed. */
int push_settings_read(FILE *file, const char *path, struct push_settings *settings, FILE *log);
