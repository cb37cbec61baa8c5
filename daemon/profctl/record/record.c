/* profctl record: a recording, taken by a private profd. */
#include <poll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/task_state.h"
#include "profctl/cli/message.h"
#include "profctl/cli/selection.h"
#include "profctl/record/command.h"
#include "profctl/record/output.h"
#include "profctl/record/processes.h"
#include "profctl/record/unit.h"

enum {
	MAX_STUCK_SECONDS = 3 /* of a command that has been told to end */
};

struct record {
	struct sampling_options sampling;
	const char *path;
	int64_t duration_ns; /* 0 for no limit */
	bool whole_machine;
	const char *unit;

	char *unit_directory;
	struct command command;
	struct private_cgroup cgroup;
	struct private_daemon daemon;
	int signal_fd;
	struct watched_processes processes;
};

enum ending {
	ENDED_NOT,
	ENDED_BY_EXIT,	   /* of the command, the processes or the daemon */
	ENDED_BY_KEYBOARD, /* whose signal has reached the command too */
	ENDED_BY_SIGNAL,
	ENDED_BY_TIME,
};

static const char *flag_event(const char *text, void *field)
{
	struct sampling_options *sampling = field;
	if (!event_list_add(&sampling->event_list, text))
		return "expected " EVENT_SPEC_EXPECTED;
	return ARRAY_PUSH(&sampling->events, text) < 0 ? "out of memory" : NULL;
}

static const char *flag_unit(const char *text, void *field)
{
	const char **unit = field;
	if (*unit || !*text)
		return "expected one unit";
	*unit = text;
	return NULL;
}

#define FIELD(name) offsetof(struct record, name)

static const struct flag target_flags[] = {
	{ 'a', "all", NULL, "the whole machine", flag_true, FIELD(whole_machine) },
	{ 'p', "pid", "LIST", "these processes and their descendants, until these exit",
	  flag_numbers, FIELD(sampling.pids) },
	{ 'u', "unit", "UNIT", "a running systemd unit", flag_unit, FIELD(unit) },
	{ 0, "cgroup", "DIR", "a cgroup v2 directory and those below it", flag_text,
	  FIELD(sampling.cgroup) },
	{ FLAG_COMMAND, "COMMAND", .offset = FIELD(command.argv) },
	{ 0 },
};

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "write the recording to FILE, or with - to stdout", flag_text,
	  FIELD(path) },
	{ 'd', "duration", "TIME", "stop after TIME, and end COMMAND", flag_duration,
	  FIELD(duration_ns) },
	{ 'F', "frequency", "HZ", "samples a second on each CPU (default: 99)", flag_text,
	  FIELD(sampling.frequency) },
	{ 'e', "event", "EVENT", "add off-cpu, heap, a counter or a probe: see profd(8)",
	  flag_event, FIELD(sampling) },
	{ 0, "unwinder", "MODE", "fast (the default), libdwfl or verify", flag_text,
	  FIELD(sampling.unwinder) },
	{ 0, "isolated-cpus", NULL, "interrupt isolated and nohz_full CPUs too", flag_true,
	  FIELD(sampling.isolated_cpus) },
	{ 0, "allow-unsafe-kernel", NULL, "sample even on a kernel that is known to freeze",
	  flag_true, FIELD(sampling.allow_unsafe_kernel) },
	{ 0 },
};

static const struct command_help help = {
	"Records the COMMAND that follows the options, with all that it starts, and exits\n"
	"with its status. With -a, -p, -u or --cgroup, a COMMAND only sets how long to record.\n"
	"Ctrl-C ends a recording and keeps it. It needs root, but no service.",
	"  profctl record -F 999 -o make.profd -- make -j8\n"
	"  profctl record -u nginx -d 30s -o nginx.profd\n"
	"  profctl record -p 4242 -d 30s -o server.profd\n"
	"  profctl record -e off-cpu -e heap -o slow.profd -- ./import\n"
	"  profctl record -a -o machine.profd\n",
};

static bool is_narrowed(const struct record *record)
{
	return record->sampling.pids.n || record->unit || record->sampling.cgroup;
}

static bool has_target(const struct record *record)
{
	return record->whole_machine || is_narrowed(record);
}

static int parse(struct record *record, int argc, char **argv)
{
	const struct flag_group groups[] = {
		{ "What to record, if not COMMAND", target_flags, record },
		{ "Options", flags, record },
		{ 0 },
	};
	int status = parse_command_line(argc, argv, &help, groups);
	if (status)
		return status;

	if (!record->path)
		return FAIL_USAGE(
			"record needs a file to write, as in -o out.profd, before any command");
	if (!record->command.argv && !has_target(record))
		return FAIL_USAGE(
			"say what to record: -- COMMAND, -p PID, -u UNIT, --cgroup DIR, or -a for the whole machine");
	if (record->whole_machine && is_narrowed(record))
		return FAIL_USAGE(
			"-a records the whole machine, so it cannot go with -p, -u or --cgroup");
	record->command.output_to_stderr = strcmp(record->path, "-") == 0;
	return 0;
}

static int find_unit(struct record *record)
{
	if (!record->unit)
		return 0;
	int status =
		unit_find_cgroup(record->unit, record->sampling.cgroup, &record->unit_directory);
	record->sampling.cgroup = record->unit_directory;
	return status;
}

/* From here on no signal may end profctl, for it has things to save and to remove. */
static int catch_signals(struct record *record)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	struct sigaction hangup;
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* as it is under nohup */
		sigaddset(&signals, SIGHUP);
	record->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (record->signal_fd < 0)
		return FAIL("cannot catch signals: %s", strerror(errno));

	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, &record->command.signal_mask);
	return 0;
}

static enum ending read_signals(const struct record *record)
{
	for (struct signalfd_siginfo info; read(record->signal_fd, &info, sizeof(info)) > 0;)
		if (info.ssi_signo != SIGCHLD)
			return info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP
				       ? ENDED_BY_KEYBOARD
				       : ENDED_BY_SIGNAL;
	return ENDED_NOT;
}

static int start(struct record *record)
{
	if (!has_target(record)) {
		int status = private_cgroup_create(&record->cgroup);
		if (status)
			return status;
		record->sampling.cgroup = record->cgroup.path;
	}
	int status = private_daemon_start(&record->daemon, &record->sampling);
	if (status)
		return status;
	if (read_signals(record))
		return FAIL("interrupted before anything was recorded");
	const struct event_spec *heap = event_list_find(&record->sampling.event_list, SOURCE_HEAP);
	if (record->command.argv)
		return (heap ? preload_heap_library(heap) : 0)
			       ?: command_start(&record->command, &record->cgroup);
	print_note("recording; Ctrl-C ends it");
	return 0;
}

static enum ending wait_for_ending(struct record *record)
{
	int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	for (;;) {
		enum ending ending = read_signals(record);
		if (ending)
			return ending;
		struct pollfd watched[] = {
			{ .fd = record->signal_fd, .events = POLLIN },
			{ .fd = watched_processes_next(&record->processes), .events = POLLIN },
		};
		if ((record->sampling.pids.n && watched[1].fd < 0) ||
		    private_daemon_has_exited(&record->daemon) ||
		    (record->command.argv && !command_is_running(&record->command)))
			return ENDED_BY_EXIT;

		int64_t left_ns = record->duration_ns - (clock_ns(CLOCK_MONOTONIC) - start_ns);
		if (record->duration_ns && left_ns <= 0)
			return ENDED_BY_TIME;
		struct timespec left = { left_ns / NS_PER_S, left_ns % NS_PER_S };
		ppoll(watched, ARRAY_SIZE(watched), record->duration_ns ? &left : NULL, NULL);
	}
}

static void end_command(struct record *record)
{
	if (record->cgroup.path)
		private_cgroup_signal(&record->cgroup, SIGTERM);
	else if (command_is_running(&record->command))
		kill(record->command.pid, SIGTERM);
}

/* A command may take its time to end, but no signal ends one that a FUSE server holds. */
static int wait_for_command(struct record *record, enum ending ending)
{
	struct pollfd signals = { .fd = record->signal_fd, .events = POLLIN };
	for (int n_stuck = 0; command_is_running(&record->command);) {
		if (n_stuck == MAX_STUCK_SECONDS)
			return FAIL("%s, process %d, waits in the kernel and is left behind",
				    record->command.argv[0], record->command.pid);
		if (poll(&signals, 1, NS_PER_S / NS_PER_MS) == 0 && ending != ENDED_BY_EXIT)
			n_stuck = task_state_read(record->command.pid).letter == 'D' ? n_stuck + 1
										     : 0;
		enum ending later = read_signals(record);
		if (later == ENDED_BY_SIGNAL)
			end_command(record);
		ending = later ?: ending;
	}
	return command_exit_status(&record->command);
}

static int finish(struct record *record, enum ending ending)
{
	if (ending == ENDED_BY_SIGNAL || ending == ENDED_BY_TIME)
		end_command(record);

	/* The recording is safe, and nothing is left behind, however long the command lingers. */
	int daemon_status = private_daemon_stop(&record->daemon);
	int save_status =
		record_output_save(record->path, &record->daemon, &record->sampling.event_list);
	private_daemon_release(&record->daemon);
	private_cgroup_remove(&record->cgroup);

	int status = wait_for_command(record, ending);
	if (ending == ENDED_BY_TIME && status == 128 + SIGTERM)
		status = 0;
	return status ? status : MAX(daemon_status, save_status);
}

int verb_record(UNUSED struct selection *selection, int argc, char **argv)
{
	struct record record = { .sampling.event_list = EVENT_LIST_CPU, .signal_fd = -1 };
	int status = parse(&record, argc, argv) ?: record_output_check(record.path);
	status = status ?: find_unit(&record);
	status = status ?: watched_processes_open(&record.processes, &record.sampling.pids);
	status = status ?: catch_signals(&record);
	status = status ?: start(&record);
	status = status ?: finish(&record, wait_for_ending(&record));

	private_daemon_release(&record.daemon);
	private_cgroup_remove(&record.cgroup);
	close_cleanup(&record.signal_fd);
	watched_processes_close(&record.processes);
	free(record.unit_directory);
	ARRAY_RELEASE(&record.sampling.pids);
	ARRAY_RELEASE(&record.sampling.events);
	return status;
}
