#include "profctl/print/output.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/host_name.h"
#include "format/folded/repeated_comm.h"
#include "profctl/cli/message.h"
#include "profctl/cli/progress.h"
#include "profctl/print/graph_heading.h"
#include "query/memory_file.h"
#include "store/recording.h"

bool output_is_stdout(const struct output *output)
{
	return !output->path || strcmp(output->path, "-") == 0;
}

int output_check(const struct output *output, const char *input_path)
{
	if (output_is_stdout(output) && output->format->flags & (FORMAT_BINARY | FORMAT_GRAPH) &&
	    isatty(STDOUT_FILENO))
		return FAIL_USAGE("this is not for a terminal; name a file, as in -o out%s",
				  output->format->extensions[0]);

	struct stat in, out;
	if (!output_is_stdout(output) && input_path && stat(input_path, &in) == 0 &&
	    stat(output->path, &out) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
		return FAIL_USAGE("%s is the recording that is being read; write to another file",
				  output->path);
	return 0;
}

int output_choose_graph(struct output *output)
{
	if (output_is_stdout(output) || !strchr(basename(output->path), '.'))
		output->format = format_by_name("svg");
	else
		output->format = format_by_extension(output->path);
	if (!output->format || !(output->format->flags & FORMAT_GRAPH))
		return FAIL_USAGE("%s: a flame graph's name ends in .html or .svg", output->path);
	return 0;
}

int output_open_input(const struct output *output, struct selection *selection)
{
	struct error error;
	return output_check(output, selection->backend.path)
		       ?: write_failure(stderr, backend_open(&selection->backend, &error), &error);
}

int output_ask(const struct output *output, struct selection *selection,
	       const struct key_list *keys, struct answer *ret)
{
	static const struct key_list threads = { .items = { "thread" }, .n = 1 };
	struct backend *backend = &selection->backend;
	int status = output_open_input(output, selection);
	if (status)
		return status;

	uint32_t flags = output->format->flags;
	struct question question = selection->question;
	question.lossless = flags & (FORMAT_LOSSLESS | FORMAT_TIMES | FORMAT_ONE_FILE);
	question.stacks =
		flags & (FORMAT_LOSSLESS | FORMAT_ONE_FILE) ? STACKS_AS_TAKEN : STACKS_INLINED;
	question.keys = flags & FORMAT_THREADS ? &threads : keys;
	if (!(flags & FORMAT_LOSSLESS) && !question.filter.event)
		question.filter.event = (char *)backend_default_event(backend);
	status = read_range(selection, &question) ?: ask_or_fail(stderr, &question, ret);
	if (status == 0)
		write_heading(stderr, ret, "");
	return status;
}

static int write_recording(const struct profile *profile, FILE *out)
{
	CLEANUP(fclose) FILE *file = memory_file_new();
	if (!file)
		return -errno;
	return recording_write(profile, memory_file_path(file).text)
		       ?: copy_stream(file, out, SIZE_MAX);
}

struct job {
	const struct format *format;
	output_writer *write;
	const void *context;
};

static int write_stream(const struct job *job, FILE *out)
{
	int err = job->write(job->context, out);
	if (err >= 0 && (fflush(out) != 0 || ferror(out)))
		return errno ? -errno : -EIO;
	return err;
}

/* A recording holds all that its maker may see, so it is private, as those of record are. */
static mode_t new_file_mode(const struct format *format)
{
	mode_t mask = umask(0);
	umask(mask);
	return (format->flags & FORMAT_LOSSLESS ? S_IRUSR | S_IWUSR : DEFFILEMODE) & ~mask;
}

static int replace_file(const struct job *job, const char *path, mode_t mode)
{
	CLEANUP(free) char *draft = NULL;
	if (asprintf(&draft, "%s.XXXXXX", path) < 0)
		return -ENOMEM;
	int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return -errno;

	CLEANUP(fclose) FILE *out = fdopen(fd, "w");
	int err = out ? write_stream(job, out) : -ENOMEM;
	if (!out)
		close(fd);
	if (err >= 0 && (fchmod(fd, mode) < 0 || rename(draft, path) < 0))
		err = -errno;
	if (err < 0)
		unlink(draft);
	return err;
}

static int write_file(const struct job *job, const char *path)
{
	struct stat info;
	if (lstat(path, &info) < 0)
		return replace_file(job, path, new_file_mode(job->format));
	if (S_ISREG(info.st_mode))
		return replace_file(job, path, info.st_mode & ACCESSPERMS);

	/* A device, a pipe or a link is to be written through, not replaced. */
	CLEANUP(fclose) FILE *out = fopen(path, "we");
	return out ? write_stream(job, out) : -errno;
}

int output_write_with(const struct output *output, output_writer *write, const void *context)
{
	const struct job job = { output->format, write, context };
	/* Its line would land amid the text. */
	if (!output_is_stdout(output) || !isatty(STDOUT_FILENO))
		progress_show("Writing");
	int err = output_is_stdout(output) ? write_stream(&job, stdout)
					   : write_file(&job, output->path);
	progress_end();
	if (err < 0)
		return FAIL("cannot write %s: %s",
			    output_is_stdout(output) ? "to standard output" : output->path,
			    strerror(-err));
	if (!output_is_stdout(output))
		print_note("wrote %s%s", output->path,
			   output->format->flags & FORMAT_GRAPH ? "; open it in a browser" : "");
	return 0;
}

struct contents {
	const struct format *format;
	const struct profile *profile;
	struct format_options options;
};

static int write_profile(const void *context, FILE *out)
{
	const struct contents *contents = context;
	return contents->format->write
		       ? contents->format->write(contents->profile, &contents->options, out)
		       : write_recording(contents->profile, out);
}

int check_drawable(const struct answer *answer, const struct answer *base)
{
	return answer->summary.count || (base && base->summary.count)
		       ? 0
		       : FAIL("there is nothing to draw, so no flame graph was written");
}

int drop_repeated_comms(const struct answer *answer, const struct answer *base,
			const struct key_list *keys)
{
	if (lists_key(keys, "comm") && (drop_repeated_first_names(answer->profile) < 0 ||
					(base && drop_repeated_first_names(base->profile) < 0)))
		return FAIL_NO_MEMORY();
	return 0;
}

int output_write(const struct output *output, const struct answer *answer,
		 const struct answer *base, const struct key_list *keys)
{
	bool is_graph = output->format->flags & FORMAT_GRAPH;
	CLEANUP(free) char *selection = NULL;
	int status = !is_graph ? 0
			       : check_drawable(answer, base) ?: graph_selection(answer, base, &selection);
	if (!status && output->format->flags & FORMAT_COMM_ROOT)
		status = drop_repeated_comms(answer, base, keys ?: &BY_COMM);
	if (status)
		return status;

	struct graph_title title = graph_title(answer, base, is_graph ? "Flame graph" : "Profile");
	CLEANUP(free) char *totals = graph_caption(answer, base);
	CLEANUP(free) char *caption = NULL;
	if (!totals || asprintf(&caption, "%s%s", selection ?: "", totals) < 0)
		return FAIL_NO_MEMORY();

	char host[HOST_NAME_MAX + 1] = "";
	host_name(host, sizeof(host));
	const struct contents contents = {
		.format = output->format,
		.profile = answer->profile,
		.options = {
			.title = title.text,
			.host = answer->backend->path || backend_is_fleet(answer->backend) ? NULL : host,
			.caption = caption,
			.keys = keys ?: &BY_COMM,
			.base = base ? base->profile : NULL,
			.executable = output->executable,
			.executable_is_32_bit = output->executable_is_32_bit,
		},
	};
	return output_write_with(output, write_profile, &contents);
}
