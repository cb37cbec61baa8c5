#include "profctl/source.h"

#include <sys/stat.h>

#include "profctl/memory_file.h"
#include "profctl/message.h"
#include "store/recording.h"

#define MAX_PIPE_BYTES (2 * GIB)

void source_release(struct source *source)
{
	if (source->copy)
		fclose(TAKE(source->copy));
}

static bool is_stdin(const struct source *source)
{
	return strcmp(source->path, "-") == 0;
}

const char *source_name(const struct source *source)
{
	return is_stdin(source) ? "standard input" : source->path;
}

int fail_daemon_call(const char *socket_path, int err, const struct rpc_error *error)
{
	if (err == -EREMOTE && strcmp(error->name, RPC_ERROR_PERMISSION) == 0)
		return FAIL("no permission: %s; run profctl with sudo", error->message);
	if (err == -EREMOTE && (strcmp(error->name, RPC_ERROR_METHOD) == 0 ||
				strcmp(error->name, RPC_ERROR_PARAMETER) == 0))
		return FAIL(
			"profd did not understand the question (%s); if it was upgraded, restart it",
			error->message);

	switch (err) {
	case -EREMOTE:
		return FAIL("profd could not answer: %s", error->message);
	case -ENOENT:
	case -ECONNREFUSED:
		return FAIL(
			"the daemon is not running: nothing listens on %s; start it with 'systemctl start profd', or profile without it with 'profctl record'",
			socket_path);
	case -EACCES:
	case -EPERM:
		return FAIL(
			"no permission to connect to %s; run profctl with sudo, or join the group that owns that socket",
			socket_path);
	case -ETIMEDOUT:
		return FAIL("profd did not answer in time; see 'journalctl -u profd'");
	case -ECONNRESET:
		return FAIL(
			"profd hung up before it had answered; try again, and see 'journalctl -u profd'");
	case -EPROTONOSUPPORT:
		return FAIL("profd is newer than this profctl; use the profctl that came with it");
	case -EPROTO:
		return FAIL("the reply from %s makes no sense; is that profd's socket?",
			    socket_path);
	default:
		return FAIL("cannot ask profd at %s: %s", socket_path, strerror(-err));
	}
}

static int fail_recording(const char *name, int err)
{
	switch (err) {
	case -EMEDIUMTYPE:
		return FAIL(
			"%s is not a profd recording; 'profctl record' and 'profctl export --format profd' make them",
			name);
	case -EBADMSG:
		return FAIL("%s is damaged or cut short; copy or record it again", name);
	case -EPROTONOSUPPORT:
		return FAIL("%s was written by a newer profd; upgrade profctl to read it", name);
	case -EACCES:
		return FAIL(
			"no permission to read %s; run profctl with sudo, or ask the file's owner",
			name);
	case -EFBIG:
		return FAIL("%s is larger than 2 GiB, the most that a recording may be", name);
	case -EBUSY:
		return FAIL("a running profd is writing %s; leave out -i, and ask the daemon",
			    name);
	default:
		return FAIL("cannot read %s: %s", name, strerror(-err));
	}
}

static int copy_to_memory(FILE *in, FILE **ret)
{
	CLEANUP(fclose) FILE *copy = memory_file_new();
	int err = copy ? copy_stream(in, copy, MAX_PIPE_BYTES) : -errno;
	if (err == 0)
		*ret = TAKE(copy);
	return err;
}

static int copy_if_pipe(struct source *source)
{
	struct stat info;
	if (source->copy)
		return 0;
	if (is_stdin(source))
		return copy_to_memory(stdin, &source->copy);
	if (stat(source->path, &info) < 0)
		return -errno;
	if (!S_ISFIFO(info.st_mode))
		return S_ISDIR(info.st_mode) ? -EISDIR : 0;
	CLEANUP(fclose) FILE *pipe = fopen(source->path, "re");
	return pipe ? copy_to_memory(pipe, &source->copy) : -errno;
}

int source_query(struct source *source, const struct selector *selector, struct profile **ret)
{
	if (!source->path) {
		struct rpc_error error;
		int err = rpc_query(source->socket_path, selector, ret, &source->own_only, &error);
		return err < 0 ? fail_daemon_call(source->socket_path, err, &error) : 0;
	}

	if (is_stdin(source) && isatty(STDIN_FILENO))
		return FAIL_USAGE(
			"standard input is a terminal; pipe a recording in, or name its file");
	int err = copy_if_pipe(source);
	if (err == 0 && source->copy)
		err = recording_query(memory_file_path(source->copy).text, selector, ret);
	else if (err == 0)
		err = recording_query(source->path, selector, ret);
	return err < 0 ? fail_recording(source_name(source), err) : 0;
}
