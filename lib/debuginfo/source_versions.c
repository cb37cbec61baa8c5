#include "debuginfo/source_versions.h"

#include <fcntl.h>

#include "base/file_view.h"
#include "debuginfo/build_info.h"
#include "debuginfo/dated_file.h"

enum {
	MAX_SIBLINGS = 16
};

/* Whose source is wanted. Native code is the same in every process, and has no labels here. */
struct wish {
	uint32_t file, source, labels;
};

/* What makes two editions one. */
struct edition_key {
	uint64_t device, inode;
	uint32_t file, source;
	int32_t doubt, error;
};

struct editions {
	const struct profile *profile;
	const struct edition_options *options;
	uint32_t host;
	struct builds builds;
	INTERNED(struct wish) wishes;
	ARRAY(uint32_t) granted; /* by wish: an edition */
	INTERNED(struct edition_key) keys;
	ARRAY(struct edition) all; /* by key */
};

/* A file that may be the source, or why there is none. */
struct candidate {
	int fd;
	struct file_date date;
	enum doubt doubt;
};

static struct candidate without_file(enum doubt doubt)
{
	return (struct candidate){ .fd = -ENOENT, .doubt = doubt };
}

/* Process 0 is this one. */
static int open_root(uint32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return open(pid ? path : "/", O_PATH | O_CLOEXEC);
}

/* The same, if the process sees the files that @id stands for. Otherwise -1. */
static int open_root_with_id(uint32_t pid, uint32_t id)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%u/ns/mnt", pid);
	CLEANUP(close) int fd = open_root(pid);
	struct stat namespace;
	struct statx root;
	if (fd < 0 || stat(pid ? path : "/proc/self/ns/mnt", &namespace) < 0 ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &root) < 0)
		return -1;
	return root_id(namespace.st_ino, root.stx_mnt_id, root.stx_ino) == id ? TAKE_FD(fd) : -1;
}

/* A process may be outlived by others of its container. The latest are the likeliest. */
static int open_root_of_sibling(const struct profile *profile, uint32_t id)
{
	int fd = -1;
	for (size_t i = profile->labels.n, n_tried = 0;
	     fd < 0 && n_tried < MAX_SIBLINGS && i-- > 0;) {
		if (profile->labels.items[i].root != id)
			continue;
		fd = open_root_with_id(profile->labels.items[i].pid, id);
		n_tried++;
	}
	return fd;
}

static struct candidate open_unchanged(int root_fd, const char *path, int64_t since_ns,
				       enum doubt if_changed)
{
	struct candidate candidate = { 0 };
	if (*path != '/')
		return without_file(DOUBT_RELATIVE_PATH);
	candidate.fd = dated_file_open(root_fd, path, &candidate.date);
	if (candidate.fd < 0)
		candidate.doubt = DOUBT_UNREADABLE;
	else if (candidate.date.changed_ns > since_ns)
		candidate.doubt = if_changed;
	return candidate;
}

/* A process may read a script at any time from its start, and run it for months. */
static struct candidate find_script(const struct editions *editions, const char *path,
				    const struct profile_labels *labels)
{
	if (labels->host != editions->host)
		return without_file(labels->host ? DOUBT_OTHER_HOST : DOUBT_UNKNOWN_PROCESS);
	CLEANUP(close) int root_fd = open_root_with_id(0, labels->root);
	if (root_fd < 0)
		root_fd = open_root_with_id(labels->pid, labels->root);
	if (root_fd < 0)
		root_fd = open_root_of_sibling(editions->profile, labels->root);
	if (root_fd < 0)
		return without_file(DOUBT_OTHER_MOUNTS);
	return open_unchanged(root_fd, path, labels->executed_ns, DOUBT_CHANGED_SINCE_START);
}

/* Times compare only a source and a binary that lie together. A checksum is good anywhere. */
static struct candidate find_compiled(const struct debug_job *job, const char *path)
{
	if (!job)
		return without_file(DOUBT_UNKNOWN_BUILD);
	const struct source_build *build = &job->map.build;
	CLEANUP(close) int root_fd = open_root(build->is_in_own_root ? job->request.pid : 0);
	struct candidate candidate =
		open_unchanged(root_fd, path, build->time_ns,
			       build->time_ns ? DOUBT_CHANGED_SINCE_BUILD : DOUBT_UNKNOWN_BUILD);
	int fd = candidate.fd < 0 ? open_regular("", path) : -1;
	if (fd >= 0)
		candidate = (struct candidate){ .fd = fd,
						.doubt = *path == '/' ? DOUBT_OTHER_MOUNTS
								      : DOUBT_RELATIVE_PATH };
	return candidate;
}

/* Each ending of @path is tried below @directory, the longest first. */
static struct candidate find_vouched(const char *directory, const char *path,
				     const struct debug_job *job)
{
	char root[PATH_MAX];
	snprintf(root, sizeof(root), "%s/", directory ?: "");
	for (const char *ending = path; directory && ending;
	     ending = strchr(ending + !!*ending, '/')) {
		struct stat status;
		CLEANUP(close) int fd = open_regular(root, ending);
		if (fd < 0 || fstat(fd, &status) < 0)
			continue;
		bool is_newer = job && job->map.build.time_ns &&
				timespec_ns(status.st_mtim) > job->map.build.time_ns;
		return (struct candidate){ .fd = TAKE_FD(fd),
					   .doubt =
						   is_newer ? DOUBT_VOUCHED_NEWER : DOUBT_VOUCHED };
	}
	return without_file(DOUBT_UNREADABLE);
}

static void read_edition(struct edition *edition, int fd, const char *path,
			 const struct debug_job *job)
{
	edition->error = source_text_read(fd, &edition->text);
	enum checksum_verdict verdict =
		job && !edition->error ? build_check_checksum(&job->map, path, &edition->text)
				       : CHECKSUM_ABSENT;
	if (edition->error)
		edition->doubt = DOUBT_UNREADABLE;
	else if (verdict != CHECKSUM_ABSENT)
		edition->doubt = verdict == CHECKSUM_AGREES ? DOUBT_NONE : DOUBT_CHECKSUM;
	/* A binary that was copied after an edit is newer than its source all the same. */
	else if (job && edition_has_text(edition) &&
		 !build_fits_columns(&job->map, path, &edition->text))
		edition->doubt = DOUBT_MISFIT;
}

static int grant(struct editions *editions, const struct profile_frame *frame, uint32_t labels)
{
	const struct profile *profile = editions->profile;
	const char *path = profile_string(profile, frame->source);
	const struct debug_job *job = builds_find(&editions->builds, frame->file);
	struct candidate candidate = find_vouched(editions->options->source_directory, path, job);
	if (candidate.fd < 0)
		candidate = frame->kind == FRAME_INTERPRETED
				    ? find_script(editions, path, &profile->labels.items[labels])
				    : find_compiled(job, path);
	CLEANUP(close) int fd = candidate.fd;

	struct edition edition = { frame->file, frame->source, candidate.doubt, MIN(fd, 0), { 0 } };
	struct edition_key key = { candidate.date.device, candidate.date.inode, edition.file,
				   edition.source,	  edition.doubt,	edition.error };
	int id = INTERN(&editions->keys, &key);
	if (id != (int)editions->all.n)
		return id;
	if (ARRAY_PUSH(&editions->all, edition) < 0)
		return -ENOMEM;
	if (fd >= 0)
		read_edition(&editions->all.items[id], fd, path, job);
	return id;
}

/* A script defines a function above its lines, but for a decorator's. <lambda> has no name. */
static bool defines(const struct source_text *text, const char *qualified_name, size_t line)
{
	const char *dot = strrchr(qualified_name, '.'), *name = dot ? dot + 1 : qualified_name;
	const char *own = text->lines.items[line - 1];
	if (*name == '<' || own[strspn(own, " \t")] == '@')
		return true;
	while (line && !strstr(text->lines.items[line - 1], name))
		line--;
	return line;
}

static void check_line(const struct editions *editions, struct edition *edition,
		       const struct profile_frame *frame)
{
	if (!edition_has_text(edition))
		return;
	if (frame->line > edition->text.lines.n)
		edition->doubt = DOUBT_TOO_SHORT;
	else if (frame->kind == FRAME_INTERPRETED &&
		 !defines(&edition->text, profile_string(editions->profile, frame->name),
			  frame->line))
		edition->doubt = DOUBT_MISFIT;
}

int editions_find(struct editions *editions, const struct profile_frame *frame, uint32_t labels)
{
	struct wish wish = { frame->file, frame->source,
			     frame->kind == FRAME_INTERPRETED ? labels : 0 };
	int index = INTERN(&editions->wishes, &wish);
	if (index == (int)editions->granted.n) {
		int id = grant(editions, frame, labels);
		if (id < 0 || ARRAY_PUSH(&editions->granted, id) < 0)
			return -ENOMEM;
	}
	if (index < 0)
		return index;
	uint32_t id = editions->granted.items[index];
	check_line(editions, &editions->all.items[id], frame);
	return (int)id;
}

const struct edition *editions_get(const struct editions *editions, uint32_t id)
{
	return &editions->all.items[id];
}

char *edition_note(const struct edition *edition, const struct profile *profile)
{
	static const char *const reasons[] = {
		[DOUBT_VOUCHED] =
			"This file is from --source-dir, and nothing proves that it is the one that ran.",
		[DOUBT_VOUCHED_NEWER] =
			"This file is newer than the binary, so its lines may have moved.",
		[DOUBT_RELATIVE_PATH] = "nothing says where that is",
		[DOUBT_UNKNOWN_PROCESS] =
			"the samples do not say where and when their process started",
		[DOUBT_OTHER_HOST] = "it ran on another host",
		[DOUBT_OTHER_MOUNTS] =
			"its process saw other files than ours, as in a container, and they are out of reach",
		[DOUBT_CHANGED_SINCE_START] = "it has changed since the process started",
		[DOUBT_UNKNOWN_BUILD] = "no checksum and no binary here can vouch for it",
		[DOUBT_CHANGED_SINCE_BUILD] = "it has changed since the binary was built",
		[DOUBT_CHECKSUM] = "its checksum is not that of the file that was compiled",
		[DOUBT_TOO_SHORT] = "it is shorter than the file that was compiled",
		[DOUBT_MISFIT] = "its lines do not fit the code that ran",
	};
	const char *reason = reasons[edition->doubt];
	if (edition_has_text(edition))
		return reason ? strdup(reason) : NULL;
	if (edition->doubt == DOUBT_UNREADABLE)
		reason = edition->error == -EFBIG ? "it is larger than 64 MiB"
						  : strerror(-edition->error);
	char *note;
	return asprintf(
		       &note,
		       "Cannot show %s: %s. If you have the source that ran, try annotate --source-dir.",
		       profile_string(profile, edition->source), reason) < 0
		       ? NULL
		       : note;
}

struct editions *editions_new(const struct profile *profile, const uint32_t *functions,
			      uint32_t function, const struct edition_options *options)
{
	struct editions *editions = malloc(sizeof(*editions));
	if (!editions)
		return NULL;
	*editions = (struct editions){ .profile = profile, .options = options, .host = host_id() };
	if (builds_read(profile, functions, function, &options->debug, &editions->builds) < 0)
		editions_free(TAKE(editions));
	return editions;
}

void editions_free(struct editions *editions)
{
	if (!editions)
		return;
	ARRAY_FOR_EACH(edition, &editions->all)
		source_text_release_cleanup(&edition->text);
	builds_release(&editions->builds);
	INTERNED_RELEASE(&editions->wishes);
	ARRAY_RELEASE(&editions->granted);
	INTERNED_RELEASE(&editions->keys);
	ARRAY_RELEASE(&editions->all);
	free(editions);
}
