/* profd-push sends profd's history to ClickHouse or Pyroscope: see profd-push(8). */
#include <assert.h>
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <locale.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "fleet/credentials.h"
#include "profd-push/schedule.h"
#include "profd-push/status.h"

enum {
	EXIT_USAGE = 2, /* the options or the settings make no sense */
	MAX_OPTIONS = 32,
	FIRST_SETTING = 256, /* getopt's code for it */
};

struct request {
	const char *config_path;
	bool once, status, json;
};

static void print_help(void)
{
	fputs("Usage: profd-push [OPTION]...\n\n"
	      "Sends profd's history to ClickHouse or Pyroscope, a window at a time.\n\nOptions:\n"
	      "      --config FILE                  the settings (default: " DEFAULT_CONFIG_PATH
	      ")\n"
	      "      --once                         send what is finished, and exit\n"
	      "      --status                       print the lag, and what was never sent\n"
	      "      --json                         with --status, print JSON\n"
	      "  -h, --help                         this text\n"
	      "      --version                      the version\n"
	      "\nSettings, which are also the keys of the file:\n",
	      stdout);
	for (const struct push_setting *setting = push_setting_table; setting->name; setting++) {
		int width = printf("      --%s %s", setting->name, setting->argument);
		printf("%*s%s\n", 37 - width, "", setting->help);
	}
	fputs("\nSee profd-push(8).\n", stdout);
}

/* Without @settings, it passes over their options. It exits on a fault, and after --help. */
static void read_options(int argc, char **argv, struct request *request,
			 struct push_settings *settings)
{
	struct option options[MAX_OPTIONS] = {
		{ "config", required_argument, NULL, 'c' }, { "once", no_argument, NULL, 'o' },
		{ "status", no_argument, NULL, 's' },	    { "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },	    { "version", no_argument, NULL, 'V' },
	};
	struct option *next = options;
	while (next->name)
		next++;
	for (int i = 0; push_setting_table[i].name; i++) {
		assert(next + 1 < options + MAX_OPTIONS);
		*next++ = (struct option){ push_setting_table[i].name, required_argument, NULL,
					   FIRST_SETTING + i };
	}

	optind = 0;
	for (int at = 1, code; (code = getopt_long(argc, argv, "+:h", options, NULL)) >= 0;
	     at = optind) {
		if (code == 'h' || code == 'V') {
			code == 'h' ? print_help() : (void)puts("profd-push " PROFD_VERSION);
			exit(EXIT_SUCCESS);
		}
		if (code == ':' || code == '?')
			errx(EXIT_USAGE, "%.*s %s; see 'profd-push --help'",
			     (int)strcspn(argv[at], "="), argv[at],
			     code == ':' ? "needs a value" : "is not an option");
		request->config_path = code == 'c' ? optarg : request->config_path;
		request->once |= code == 'o';
		request->status |= code == 's';
		request->json |= code == 'j';
		if (code < FIRST_SETTING || !settings)
			continue;
		const struct push_setting *setting = &push_setting_table[code - FIRST_SETTING];
		const char *problem = push_setting_apply(setting, optarg, settings);
		if (problem)
			errx(EXIT_USAGE, "--%s: %s", setting->name, problem);
	}
	if (optind < argc)
		errx(EXIT_USAGE, "it takes only options; see 'profd-push --help'");
	if ((request->json && !request->status) || (request->once && request->status))
		errx(EXIT_USAGE, "--json goes with --status, and --once does not");
}

static int read_config(const char *given_path, struct push_settings *settings)
{
	const char *path = given_path ?: DEFAULT_CONFIG_PATH;
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	if (file)
		return push_settings_read(file, path, settings, stderr);
	if (errno == ENOENT && !given_path)
		return 0;
	warn("cannot read %s", path);
	return -EIO;
}

static int check_credentials(const char *path)
{
	struct credentials credentials;
	struct fleet_error error;
	struct stat info;
	if (!*path)
		return 0;
	int err = credentials_read(path, &credentials, &error);
	if (err < 0)
		warnx("%s", error.message);
	else if (stat(path, &info) == 0 && info.st_mode & S_IROTH)
		warnx("any user may read %s; give it the mode 640 and the group profd-push", path);
	return err;
}

/* Two that shared the cursors would each undo the other's. Gives the lock's descriptor. */
static int lock_state(const char *directory)
{
	mkdir(directory, 0755);
	char path[PATH_MAX + 8];
	snprintf(path, sizeof(path), "%s/lock", directory);
	CLEANUP(close) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		return TAKE_FD(fd);
	if (errno == EWOULDBLOCK)
		warnx("another profd-push is using %s", directory);
	else
		warn("cannot write to %s", directory);
	return -1;
}

/* Nothing needs finishing: what was not acknowledged is sent again. */
static void stop(UNUSED int number)
{
	_exit(EXIT_SUCCESS);
}

static int push(const struct push_settings *settings, bool once)
{
	for (enum engine_id engine = 0; engine < N_ENGINES; engine++)
		if (*settings->servers[engine].url &&
		    check_credentials(settings->servers[engine].credentials_path) < 0)
			return EXIT_USAGE;
	CLEANUP(close) int lock = lock_state(settings->state_directory);
	if (lock < 0)
		return EXIT_FAILURE;

	struct feed feeds[N_ENGINES] = { 0 };
	struct fleet_error error;
	size_t n = 0;
	int err = 0;
	for (enum engine_id engine = 0; err == 0 && engine < N_ENGINES; engine++)
		if (*settings->servers[engine].url)
			err = feed_open(&feeds[n++], engine, settings, clock_ns(CLOCK_REALTIME),
					&error);
	if (err < 0)
		warnx("%s", error.message);
	if (err == 0 && !once) {
		signal(SIGTERM, stop);
		signal(SIGINT, stop);
		schedule_forever(feeds, n);
	}
	int status = err < 0 ? EXIT_FAILURE : schedule_once(feeds, n);
	while (n)
		feed_release(&feeds[--n]);
	return status;
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	signal(SIGPIPE, SIG_IGN);

	struct request request = { 0 };
	struct push_settings settings;
	push_settings_init(&settings);
	read_options(argc, argv, &request, NULL);
	if (read_config(request.config_path, &settings) < 0)
		return EXIT_USAGE;
	read_options(argc, argv, &request, &settings);
	if (!*settings.servers[ENGINE_CLICKHOUSE].url && !*settings.servers[ENGINE_PYROSCOPE].url)
		errx(EXIT_USAGE, "there is nowhere to send to: set clickhouse or pyroscope in %s",
		     request.config_path ?: DEFAULT_CONFIG_PATH);
	return request.status ? status_print(&settings, request.json)
			      : push(&settings, request.once);
}
