#include "profd/options.h"

#include <getopt.h>
#include <sys/stat.h>

#include "profd/config_file.h"
#include "profd/log.h"
#include "unwind/unwinder.h"

enum {
	OPTION_CONFIG = 0x100,
	OPTION_VERSION,
	OPTION_SETTING, /* plus its index */
	MAX_OPTIONS = 32,
};

static void print_option(char short_option, const char *name, const char *argument,
			 const char *help)
{
	char text[64];
	snprintf(text, sizeof(text), "%s %s", name, argument ?: "");
	printf(short_option ? "  -%c, " : "     %c", short_option ?: ' ');
	printf("--%-20s %s\n", text, help);
}

static void print_help(void)
{
	puts("usage: profd [OPTION]...\n\n"
	     "Samples what every CPU is doing, and keeps the stacks for profctl to ask about.\n"
	     "It stays in the foreground. Options override the keys of the same name in profd.conf.\n");
	print_option(0, "config", "FILE", "read settings from FILE (" DEFAULT_CONFIG_PATH ")");
	for (const struct setting *setting = setting_table; setting->name; setting++)
		print_option(setting->short_option, setting->name, setting->argument,
			     setting->help);
	print_option('h', "help", NULL, "show this help");
	print_option(0, "version", NULL, "show the versions of profd and elfutils");
	puts("\nSee profd(8) and profd.conf(5).");
}

/* Events that are given replace those of the file. */
static void apply_given(const struct options *options, struct settings *settings)
{
	ARRAY_FOR_EACH(given, &options->given)
		if (given->setting->short_option == 'e')
			settings->events = (struct event_list)EVENT_LIST_CPU;
	ARRAY_FOR_EACH(given, &options->given)
		given->setting->parse(settings, given->value);
}

static int add_given(struct options *options, int code)
{
	const struct setting *setting = setting_table;
	while (setting->short_option != code && OPTION_SETTING + (setting - setting_table) != code)
		setting++;
	struct given_option given = { setting, setting->argument ? optarg : "yes" };
	struct settings trial = settings_defaults();
	apply_given(options, &trial);
	if (!setting->parse(&trial, given.value)) {
		log_message("--%s is '%s', but must be %s", setting->name, given.value,
			    setting->expected);
		return EXIT_USAGE;
	}
	return ARRAY_PUSH(&options->given, given) < 0 ? EXIT_FAILURE : -1;
}

int options_parse(int argc, char **argv, struct options *options)
{
	struct option known[MAX_OPTIONS] = { { "config", required_argument, NULL, OPTION_CONFIG },
					     { "help", no_argument, NULL, 'h' },
					     { "version", no_argument, NULL, OPTION_VERSION } };
	for (int i = 0; setting_table[i].name; i++)
		known[3 + i] =
			(struct option){ setting_table[i].name, setting_table[i].argument != NULL,
					 NULL, OPTION_SETTING + i };

	int status = -1;
	for (int code; status < 0 && (code = getopt_long(argc, argv, "hF:e:", known, NULL)) >= 0;) {
		if (code == OPTION_CONFIG) {
			options->config_path = optarg;
		} else if (code == 'h') {
			print_help();
			status = EXIT_SUCCESS;
		} else if (code == OPTION_VERSION) {
			printf("profd %s\nelfutils %s%s\n", PROFD_VERSION,
			       unwind_elfutils_version(),
			       unwind_has_real_tracker() ? " with libdwfl_stacktrace" : "");
			status = EXIT_SUCCESS;
		} else if (code == '?') {
			log_message("try 'profd --help'");
			status = EXIT_USAGE;
		} else {
			status = add_given(options, code);
		}
	}
	if (status < 0 && optind < argc) {
		log_message("unexpected argument '%s'; try 'profd --help'", argv[optind]);
		status = EXIT_USAGE;
	}
	return status;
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
	apply_given(options, &settings);
	if (check_probes(&settings, false) < 0)
		return -EPERM;
	const char *path = options->config_path ?: DEFAULT_CONFIG_PATH;
	if (options->config_path || !settings.is_recording) {
		CLEANUP(fclose) FILE *file = fopen(path, "re");
		if (!file && (options->config_path || errno != ENOENT))
			return log_error(-errno, "cannot read %s", path);
		int err = file ? config_parse(file, path, &settings) : 0;
		if (err < 0)
			return err;
		apply_given(options, &settings);
		if (check_probes(&settings, only_root_writes(file)) < 0)
			return -EPERM;
	}
	*ret = settings;
	return 0;
}
