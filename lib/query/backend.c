#include "query/backend.h"

#include <sys/stat.h>
#include <zlib.h>

#include "base/clock.h"
#include "profile/merge.h"
#include "query/memory_file.h"
#include "query/perf_data.h"
#include "store/database.h"
#include "store/recording.h"

#define FLEET_TIMEOUT_NS (5 * NS_PER_MINUTE)

void backend_release(struct backend *backend)
{
	if (backend->copy)
		fclose(TAKE(backend->copy));
	input_release_cleanup(&backend->input);
	http_free(TAKE(backend->http));
}

static bool is_stdin(const struct backend *backend)
{
	return strcmp(backend->path, "-") == 0;
}

const char *backend_name(const struct backend *backend)
{
	return is_stdin(backend) ? "standard input" : backend->path;
}

static int fail_daemon_call(const char *socket_path, int err, const struct rpc_error *refusal,
			    struct error *error)
{
	if (err == -EREMOTE && strcmp(refusal->name, RPC_ERROR_PERMISSION) == 0)
		return error_set(error, err, "no permission: %s; run profctl with sudo",
				 refusal->message);
	if (err == -EREMOTE && (strcmp(refusal->name, RPC_ERROR_METHOD) == 0 ||
				strcmp(refusal->name, RPC_ERROR_PARAMETER) == 0))
		return error_set(
			error, err,
			"profd did not understand the question (%s); if it was upgraded, restart it",
			refusal->message);

	switch (err) {
	case -EREMOTE:
		return error_set(error, err, "profd could not answer: %s", refusal->message);
	case -ENOENT:
	case -ECONNREFUSED:
		return error_set(
			error, err,
			"the daemon is not running: nothing listens on %s; start it with 'systemctl start profd', or profile without it with 'profctl record'",
			socket_path);
	case -EACCES:
	case -EPERM:
		return error_set(
			error, err,
			"no permission to connect to %s; run profctl with sudo, or join the group that owns that socket",
			socket_path);
	case -ETIMEDOUT:
		return error_set(error, err,
				 "profd did not answer in time; see 'journalctl -u profd'");
	case -ECONNRESET:
		return error_set(
			error, err,
			"profd hung up before it had answered; try again, and see 'journalctl -u profd'");
	case -EPROTONOSUPPORT:
		return error_set(
			error, err,
			"profd is newer than this profctl; use the profctl that came with it");
	case -EPROTO:
		return error_set(error, err,
				 "the reply from %s makes no sense; is that profd's socket?",
				 socket_path);
	default:
		return error_set(error, err, "cannot ask profd at %s: %s", socket_path,
				 strerror(-err));
	}
}

int daemon_status(const char *socket_path, json_t **ret, struct error *error)
{
	struct rpc_error refusal;
	int err = rpc_status(socket_path, ret, &refusal);
	return err < 0 ? fail_daemon_call(socket_path, err, &refusal, error) : 0;
}

static int fail_recording(const struct backend *backend, int err, struct error *error)
{
	const char *name = backend_name(backend);
	switch (err) {
	case -EMEDIUMTYPE:
		return error_set(
			error, err,
			"%s is not a profd recording, a pprof file or folded stacks, and not perf's data or text; 'profctl record' makes a recording",
			name);
	case -EBADMSG:
		return error_set(
			error, err,
			"%s is damaged or cut short, and none of it can be read; copy or record it again",
			name);
	case -EPROTONOSUPPORT:
		return error_set(error, err,
				 "%s was written by a newer profd; upgrade profctl to read it",
				 name);
	case -EACCES:
		return error_set(
			error, err,
			"no permission to read %s%s; run profctl with sudo, or ask the file's owner",
			name,
			access(name, R_OK) == 0 ? LOG_SUFFIX ", which has its newest samples" : "");
	case -EFBIG:
		return error_set(error, err,
				 "%s holds more than 2 GiB, the most that a recording may", name);
	case -EBUSY:
		return error_set(error, err,
				 "a running profd is writing %s; leave out -i, and ask the daemon",
				 name);
	default:
		return error_set(error, err, "cannot read %s: %s", name, strerror(-err));
	}
}

static int copy_to_memory(FILE *in, FILE **ret)
{
	CLEANUP(fclose) FILE *copy = memory_file_new();
	int err = copy ? copy_stream(in, copy, MAX_RECORDING_BYTES) : -errno;
	if (err == 0)
		*ret = TAKE(copy);
	return err;
}

static int copy_if_pipe(struct backend *backend)
{
	struct stat info;
	if (backend->copy)
		return 0;
	if (is_stdin(backend))
		return copy_to_memory(stdin, &backend->copy);
	if (stat(backend->path, &info) < 0)
		return -errno;
	if (!S_ISFIFO(info.st_mode))
		return S_ISDIR(info.st_mode) && !is_perf_data_directory(backend->path) ? -EISDIR
										       : 0;
	CLEANUP(fclose) FILE *pipe = fopen(backend->path, "re");
	return pipe ? copy_to_memory(pipe, &backend->copy) : -errno;
}

/* Of a file that is cut short or damaged, what comes before that is worth having. */
static int unpack(gzFile packed, FILE **ret)
{
	CLEANUP(fclose) FILE *copy = memory_file_new();
	if (!copy || gzrewind(packed) < 0)
		return -errno;
	char chunk[4 * KIB];
	size_t total = 0;
	for (int size; (size = gzread(packed, chunk, sizeof(chunk))) > 0;) {
		total += size;
		if (total > MAX_RECORDING_BYTES)
			return -EFBIG;
		if (fwrite(chunk, size, 1, copy) != 1)
			return -errno;
	}
	if (fflush(copy) != 0)
		return -errno;
	if (*ret)
		fclose(*ret);
	*ret = TAKE(copy);
	return 0;
}

enum file_kind {
	FILE_IMPORT,
	FILE_RECORDING,
	FILE_PERF_DATA,
};

/* Returns its file_kind. Only an import is read as it is unpacked, so the others get a copy. */
static int identify_file(struct backend *backend, const char *path)
{
	if (is_perf_data_directory(path))
		return FILE_PERF_DATA;
	uint8_t start[DATABASE_HEADER_SIZE];
	gzFile file = gzopen(path, "rbe");
	if (!file)
		return FILE_IMPORT;
	int size = gzread(file, start, sizeof(start)), kind = FILE_IMPORT;
	if (size > 0 && database_has_magic(start, size))
		kind = FILE_RECORDING;
	else if (size > 0 && perf_data_has_magic(start, size))
		kind = FILE_PERF_DATA;
	if (kind != FILE_IMPORT && !gzdirect(file))
		kind = unpack(file, &backend->copy) ?: kind;
	gzclose(file);
	return kind;
}

static int read_perf_data(struct backend *backend)
{
	if (!backend->copy)
		return perf_data_read(backend->path, -1, &backend->input);
	return perf_data_read(memory_file_path(backend->copy).text, fileno(backend->copy),
			      &backend->input);
}

static int open_file(struct backend *backend, const char *path, struct error *error)
{
	int kind = identify_file(backend, path);
	if (kind < 0 || kind == FILE_RECORDING)
		return kind < 0 ? fail_recording(backend, kind, error) : 0;
	int err = kind == FILE_PERF_DATA ? read_perf_data(backend)
					 : input_read(path, &backend->input);
	if (err < 0 && *backend->input.problem.message)
		return error_set(error, err, "cannot read %s: %s", backend_name(backend),
				 backend->input.problem.message);
	return err < 0 ? fail_recording(backend, err, error) : 0;
}

int backend_open(struct backend *backend, struct error *error)
{
	if (!backend->path || backend->is_open)
		return 0;
	if (is_stdin(backend) && isatty(STDIN_FILENO))
		return ERROR_USAGE(
			error,
			"standard input is a terminal; pipe a recording in, or name its file");
	int err = copy_if_pipe(backend);
	if (err < 0)
		return fail_recording(backend, err, error);
	err = open_file(backend,
			backend->copy ? memory_file_path(backend->copy).text : backend->path,
			error);
	if (err < 0)
		input_release_cleanup(&backend->input);
	backend->is_open = err == 0;
	return err;
}

const char *backend_default_event(const struct backend *backend)
{
	const struct input *input = &backend->input;
	return input->profile ? profile_string(input->profile, input->default_event) : EVENT_CPU;
}

static int check_event(const struct backend *backend, const struct selector *selector,
		       struct error *error)
{
	const struct profile *profile = backend->input.profile;
	char names[256] = "";
	for (size_t id = 1, length = 0; id < profile->events.n; id++) {
		if (selector_passes_event(selector, profile, id))
			return 0;
		if (length < sizeof(names))
			length += snprintf(names + length, sizeof(names) - length, "%s%s",
					   length ? ", " : "",
					   profile_string(profile, profile->events.items[id].name));
	}
	return ERROR_USAGE(error, "%s has no event '%s'; give -e one of: %s", backend_name(backend),
			   selector->event ?: "", names);
}

/* If its samples have no times, a range takes all of them or none, and steps share them evenly. */
static int query_input(const struct backend *backend, struct selector selector,
		       struct profile **ret, struct error *error)
{
	const struct profile *profile = backend->input.profile;
	if (selector.event)
		selector.event = (char *)input_event_name(&backend->input, selector.event);
	int err = check_event(backend, &selector, error);
	if (err < 0)
		return err;
	struct merge_part part = { .range = { selector.since_ns, selector.until_ns } };
	if (!profile->spans.n && (selector.since_ns || selector.until_ns != INT64_MAX))
		return error_set(
			error, -ERANGE,
			"%s does not say what time it covers, so it has no ranges and no rates",
			backend_name(backend));
	const struct profile_span *span = profile->spans.items;
	bool is_window = !backend->input.has_times && profile->spans.n &&
			 span->start_ns < selector.until_ns && selector.since_ns < span->end_ns;
	if (is_window && (selector.since_ns > span->start_ns || selector.until_ns < span->end_ns))
		return error_set(
			error, -ERANGE,
			"the samples of %s have no times, so a range cannot take a part of them",
			backend_name(backend));

	struct time_range range = part.range;
	if (is_window) {
		part.range = (struct time_range){ span->start_ns, span->end_ns };
		part.is_window = selector.step_ns > STEP_EXACT;
	}
	CLEANUP(merger_free) struct merger *merger = merger_new(&selector);
	if (merger)
		merger_set_limit(merger, answer_size_limit(&selector));
	if (!merger || merger_add(merger, profile, &part) < 0)
		return error_answer_too_large(error);
	*ret = merger_finish(merger, range);
	return 0;
}

int backend_query(struct backend *backend, const struct selector *selector, struct profile **ret,
		  struct error *error)
{
	if (!backend->path) {
		struct rpc_error refusal;
		int err = rpc_query(backend->socket_path, selector, ret, &backend->own_only,
				    &refusal);
		return err < 0 ? fail_daemon_call(backend->socket_path, err, &refusal, error) : 0;
	}

	int err = backend_open(backend, error);
	if (err < 0)
		return err;
	if (backend->input.profile)
		return query_input(backend, *selector, ret, error);
	err = recording_query(backend->copy ? memory_file_path(backend->copy).text : backend->path,
			      selector, ret);
	return err < 0 ? fail_recording(backend, err, error) : 0;
}

static const char *fleet_remedy(int err, const struct error *error)
{
	if (err == -E2BIG)
		return "; ask about a shorter range or fewer hosts";
	if (error->http_status == 401 || error->http_status == 403)
		return "; --credentials FILE gives a user and a password";
	if (error->http_status == 404)
		return "; profd-push(8) says how to create the tables";
	return "";
}

int backend_query_fleet(struct backend *backend, const struct fleet_question *question,
			struct fleet_answer *ret, struct error *error)
{
	backend->fleet.timeout_ns = FLEET_TIMEOUT_NS;
	int err = backend->http ? 0 : http_new(&backend->fleet, &backend->http, error);
	err = err ?: fleet_query(backend->http, question, ret, error);
	if (err == 0 || error->is_usage)
		return err;
	return error_set(error, err, "cannot ask the fleet: %s%s", error->message,
			 fleet_remedy(err, error));
}
