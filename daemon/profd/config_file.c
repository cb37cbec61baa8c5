#include "profd/config_file.h"

#include <strings.h>

#include "base/key_file.h"
#include "profd/log.h"

enum {
	MAX_FAULTS_SHOWN = 20
};

static bool apply_line(const struct key_file *file, const char *path, struct settings *settings)
{
	if (!file->value && strcasecmp(file->key, "[profd]") == 0)
		return true;
	const struct setting *setting = setting_find(file->key);
	if (!file->value)
		log_message("%s:%u: expected 'key = value', but found '%.80s'", path, file->line,
			    file->key);
	else if (!setting || setting->is_option_only)
		log_message("%s:%u: unknown key '%.80s'; see profd.conf(5)", path, file->line,
			    file->key);
	else if (!setting->parse(settings, file->value))
		log_message("%s:%u: %s is '%.80s', but must be %s", path, file->line, setting->name,
			    file->value, setting->expected);
	else
		return true;
	return false;
}

int config_parse(FILE *file, const char *path, struct settings *settings)
{
	CLEANUP(free) char *text = NULL;
	int err = key_file_read(file, &text);
	if (err < 0) {
		log_message("cannot read %s: %s", path, key_file_problem(err));
		return -EINVAL;
	}
	unsigned n_faults = 0;
	for (struct key_file lines = { .rest = text };
	     n_faults < MAX_FAULTS_SHOWN && key_file_next(&lines);)
		n_faults += !apply_line(&lines, path, settings);
	return n_faults ? -EINVAL : 0;
}
