#include "query/perf_data.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "format/perf/read.h"
#include "query/memory_file.h"

#define MAGIC_SIZE 8

/* On top of perf's default, which leaves out what was not recorded. A full list would fail then. */
#define FIELDS "+pid,+period,+ip,+sym,+symoff,+dso"

bool perf_data_has_magic(const void *start, size_t size)
{
	/* The second is from a machine of the other byte order. */
	return size >= MAGIC_SIZE && (memcmp(start, "PERFILE2", MAGIC_SIZE) == 0 ||
				      memcmp(start, "2ELIFREP", MAGIC_SIZE) == 0);
}

bool is_perf_data_directory(const char *path)
{
	char header[PATH_MAX], start[MAGIC_SIZE];
	snprintf(header, sizeof(header), "%s/data", path);
	CLEANUP(close) int fd = open(header, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       perf_data_has_magic(start, sizeof(start));
}

/*
 * perf finds inlined functions by running addr2line, which can take minutes, and then loses the
 * names and files of the functions that hold them.
 */
static pid_t start_perf(const char *path, int fd, int out_fd, int log_fd)
{
	CLEANUP(free) char *input = NULL;
	if (asprintf(&input, "--input=%s", path) < 0)
		return -ENOMEM;
	const char *const arguments[] = {
		"perf", "script", input,	 "--header", "--ns", "--show-lost-events",
		"-F",	FIELDS,	  "--no-inline", NULL,
	};
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	int err = posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO)
			  ?: posix_spawn_file_actions_adddup2(&actions, log_fd, STDERR_FILENO);
	if (err == 0 && fd >= 0)
		err = posix_spawn_file_actions_adddup2(&actions, fd, fd);
	pid_t pid = -ECHILD;
	err = err ?: posix_spawnp(&pid, "perf", &actions, NULL, (char **)arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return err ? -err : pid;
}

static int read_text(FILE *text, struct input *input)
{
	CLEANUP(perf_reader_free) struct perf_reader *reader = perf_reader_new(input);
	CLEANUP(free) char *line = NULL;
	size_t capacity = 0;
	int err = reader ? 0 : -ENOMEM;
	for (ssize_t length; err == 0 && (length = getline(&line, &capacity, text)) > 0;)
		err = perf_reader_add(reader, line, length);
	if (err == 0 && !feof(text))
		return -errno;
	return err ?: perf_reader_finish(reader);
}

struct complaint {
	char text[400];
};

/* The start of what perf wrote to stderr, as one line. */
static struct complaint read_complaint(FILE *log)
{
	struct complaint complaint = { "" };
	size_t length = 0;
	rewind(log);
	for (int c; length < sizeof(complaint.text) - 1 && (c = fgetc(log)) != EOF;)
		if (!isspace(c) || (length && complaint.text[length - 1] != ' '))
			complaint.text[length++] = (char)(isspace(c) ? ' ' : c);
	if (length && complaint.text[length - 1] == ' ')
		complaint.text[length - 1] = '\0';
	return complaint;
}

/* @err is that of reading its text. Of a file that is cut short, the start is worth having. */
static int judge_perf(int err, int status, FILE *log, struct input *input)
{
	struct complaint complaint = read_complaint(log);
	const char *said = complaint.text;
	if (WIFSIGNALED(status))
		said = strsignal(WTERMSIG(status));
	else if (status && !*said)
		said = "it gave no reason";

	if (err < 0 && status)
		return error_set(&input->problem, -EBADMSG, "'perf script' failed: %s%s", said,
				 strstr(said, "use -f")
					 ? "; if you trust the file, make it yours with chown"
					 : "");
	if (err < 0)
		return *said ? error_set(&input->problem, err, "perf finds no samples in it: %s",
					 said)
			     : err;
	if (status)
		input->profile->losses |= PROFILE_DAMAGED;
	if (*said)
		notes_add(&input->notes, "'perf script' %s: %s",
			  status ? "failed part of the way" : "says", said);
	return 0;
}

int perf_data_read(const char *path, int fd, struct input *ret)
{
	int ends[2];
	CLEANUP(fclose) FILE *log = memory_file_new();
	if (!log || pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	CLEANUP(fclose) FILE *text = fdopen(ends[0], "r");
	if (!text)
		close(ends[0]);
	pid_t pid = text ? start_perf(path, fd, ends[1], fileno(log)) : -ENOMEM;
	close(ends[1]);
	if (pid == -ENOENT)
		return error_set(
			&ret->problem, pid,
			"it is a perf.data, which takes perf to read, and no perf is in PATH; install it (the package linux-perf or perf), or run 'perf script' where it was recorded and give that text");
	if (pid < 0)
		return error_set(&ret->problem, pid,
				 "it is a perf.data, and perf cannot be run: %s", strerror(-pid));

	int err = read_text(text, ret);
	bool is_given_up = err < 0 && err != -ENODATA;
	if (is_given_up)
		kill(pid, SIGKILL);
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return is_given_up ? err : judge_perf(err, status, log, ret);
}
