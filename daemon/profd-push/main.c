/* profd-push sends profd's history to ClickHouse, Pyroscope or an OTLP server: see profd-push(8).
 */
#include <err.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "fleet/credentials.h"
#include "profd-push/schedule.h"
#include "profd-push/status.h"

struct request {
	const char *config_path;
	bool once, status, json;
};

#define AT(member) offsetof(struct request, member)

static const struct flag request_flags[] = {
	{ 0, "config", "FILE", "the settings (default: " DEFAULT_CONFIG_PATH ")", flag_text,
	  AT(config_path) },
	{ 0, "once", NULL, "send what is finished, and exit", flag_true, AT(once) },
	{ 0, "status", NULL, "print the lag, and what was never sent", flag_true, AT(status) },
	{ 0, "json", NULL, "with --status, print JSON", flag_true, AT(json) },
	{ 0 },
};

/* It exits on a fault, and after --help. */
static void read_options(int argc, char **argv, struct request *request,
			 struct push_settings *settings)
{
	const struct flag_group groups[] = {
		{ "Options", request_flags, request },
		{ "Settings, which are also the keys of the file", push_setting_flags, settings },
		{ 0 },
	};
	struct options_fault fault;
	int result = options_parse(&push_program, groups, argc, argv, stdout, &fault);
	if (result == OPTIONS_ANSWERED)
		exit(EXIT_SUCCESS);
	if (result < 0)
		errx(EXIT_USAGE, "%s", fault.text);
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

static void warn_if_public(const char *path)
{
	struct stat info;
	if (*path && stat(path, &info) == 0 && info.st_mode & S_IROTH)
		warnx("any user may read %s; give it the mode 640 and the group profd-push", path);
}

static int check_credentials(const struct push_server *server)
{
	struct credentials credentials;
	struct error error;
	int err = credentials_read(or_null(server->credentials_path), or_null(server->headers_path),
				   &credentials, &error);
	if (err < 0) {
		warnx("%s", error.message);
		return err;
	}
	warn_if_public(server->credentials_path);
	warn_if_public(server->headers_path);
	return 0;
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
		    check_credentials(&settings->servers[engine]) < 0)
			return EXIT_USAGE;
	CLEANUP(close) int lock = lock_state(settings->state_directory);
	if (lock < 0)
		return EXIT_FAILURE;

	struct sender senders[N_ENGINES] = { 0 };
	struct error error;
	size_t n = 0;
	int err = 0;
	for (enum engine_id engine = 0; err == 0 && engine < N_ENGINES; engine++)
		if (*settings->servers[engine].url)
			err = sender_open(&senders[n++], engine, settings, clock_ns(CLOCK_REALTIME),
					  &error);
	if (err < 0)
		warnx("%s", error.message);
	if (err == 0 && !once) {
		signal(SIGTERM, stop);
		signal(SIGINT, stop);
		schedule_forever(senders, n);
	}
	int status = err < 0 ? EXIT_FAILURE : schedule_once(senders, n);
	while (n)
		sender_release(&senders[--n]);
	return status;
}

static bool has_engine(const struct push_settings *settings)
{
	for (enum engine_id engine = 0; engine < N_ENGINES; engine++)
		if (*settings->servers[engine].url)
			return true;
	return false;
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	signal(SIGPIPE, SIG_IGN);

	struct request request = { 0 };
	struct push_settings settings;
	/* The options name the file and outrank it, so they are read before it and after. */
	read_options(argc, argv, &request, &(struct push_settings){ 0 });
	push_settings_init(&settings);
	if (read_config(request.config_path, &settings) < 0)
		return EXIT_USAGE;
	read_options(argc, argv, &request, &settings);
	if (!has_engine(&settings))
		errx(EXIT_USAGE,
		     "there is nowhere to send to: set clickhouse, pyroscope or otlp in %s",
		     request.config_path ?: DEFAULT_CONFIG_PATH);
	return request.status ? status_print(&settings, request.json)
			      : push(&settings, request.once);
}
