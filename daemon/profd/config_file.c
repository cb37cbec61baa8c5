#include "profd/config_file.h"

#include <sys/stat.h>

#include "profd/log.h"
#include "unwind/unwinder.h"

#define DEFAULT_CONFIG_PATH "/etc/profd.conf"

static const struct program profd = {
	.name = "profd",
	.manual = "profd(8) and profd.conf(5)",
	.keys_manual = "profd.conf(5)",
	.file_hint = "settings are read with --config FILE",
	.help.about =
		"Samples what every CPU is doing, and keeps the stacks for profctl to ask about.\n"
		"It stays in the foreground.",
};

static const struct flag config_flags[] = {
	{ 0, "config", "FILE", "read settings from FILE (" DEFAULT_CONFIG_PATH ")", flag_text, 0 },
	{ 0 },
};

/* As options_parse(), but it logs the fault. */
static int apply_options(const struct options *options, struct settings *settings,
			 const char **ret_config_path)
{
	char version[128];
	snprintf(version, sizeof(version), PROFD_VERSION "\nelfutils %s%s",
		 unwind_elfutils_version(),
		 unwind_has_real_tracker() ? " with libdwfl_stacktrace" : "");
	struct program program = profd;
	program.version = version;
	const struct flag_group groups[] = {
		{ "Options", config_flags, ret_config_path },
		{ "Settings, which override the keys of the same name in the file", setting_flags,
		  settings },
		{ "For profctl record", recording_flags, settings },
		{ 0 },
	};

	/* Events that are given replace those of the file. */
	struct event_list earlier_events = settings->events;
	settings->events.n = 0;
	struct options_fault fault;
	int result = options_parse(&program, groups, options->argc, options->argv, stdout, &fault);
	if (result < 0)
		log_message("%s", fault.text);
	if (!settings->events.n)
		settings->events = earlier_events;
	return result;
}

int options_check(const struct options *options)
{
	struct settings settings = settings_defaults();
	int result = apply_options(options, &settings, &(const char *){ NULL });
	return result < 0 ? EXIT_USAGE : result == OPTIONS_ANSWERED ? EXIT_SUCCESS : -1;
}

int config_parse(FILE *file, const char *path, struct settings *settings)
{
	struct options_fault faults[MAX_FILE_FAULTS];
	size_t n = options_read_file(&profd, setting_flags, settings, file, path, faults);
	for (size_t i = 0; i < n; i++)
		log_message("%s", faults[i].text);
	return n ? -EINVAL : 0;
}

/* A probe changes the code of other processes, and of the kernel. */
static int check_probes(const struct settings *settings, bool is_roots_word)
{
	for (size_t i = 0; i < settings->events.n && getuid() != 0 && !is_roots_word; i++) {
		if (!event_is_probe(&settings->events.items[i]))
			continue;
		log_message("only root may add a probe such as %s: run as root, or name it in a "
			    "configuration file that only root can write",
			    settings->events.items[i].name);
		return -EPERM;
	}
	return 0;
}

static bool only_root_writes(FILE *file)
{
	struct stat info;
	return file && fstat(fileno(file), &info) == 0 && info.st_uid == 0 &&
	       S_ISREG(info.st_mode) && !(info.st_mode & (S_IWGRP | S_IWOTH));
}

int options_load_settings(const struct options *options, struct settings *ret)
{
	struct settings settings = settings_defaults();
	const char *given_path = NULL;
	int err = apply_options(options, &settings, &given_path) ?: check_probes(&settings, false);
	if (err == 0 && (given_path || !settings.is_recording)) {
		const char *path = given_path ?: DEFAULT_CONFIG_PATH;
		CLEANUP(fclose) FILE *file = fopen(path, "re");
		if (!file && (given_path || errno != ENOENT))
			return log_error(-errno, "cannot read %s", path);
		err = file ? config_parse(file, path, &settings) : 0;
		if (err == 0)
			err = apply_options(options, &settings, &given_path)
				      ?: check_probes(&settings, only_root_writes(file));
	}
	if (!settings.is_recording && !settings.omits_growth)
		event_list_add_default(&settings.events, EVENT_MEMORY_GROWTH);
	if (err == 0)
		*ret = settings;
	return err;
}
