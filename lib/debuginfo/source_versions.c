#include "debuginfo/source_versions.h"

#include <fcntl.h>

#include "base/file_view.h"
#include "debuginfo/dated_file.h"
#include "debuginfo/source_check.h"

enum {
	MAX_SIBLINGS = 16
};

/* Whose source is wanted. Native code is the same in every process, and has no labels here. */
struct reference {
	uint32_t file, source, labels;
};

/* What makes two versions one. */
struct version_key {
	uint64_t device, inode;
	uint32_t file, source;
	int32_t doubt, error;
};

struct source_versions {
	const struct profile *profile;
	const struct source_version_options *options;
	uint32_t host;
	struct debug_batch binaries; /* that have the function */
	INTERNED(struct reference) references;
	ARRAY(uint32_t) resolved; /* by reference: a version */
	INTERNED(struct version_key) keys;
	ARRAY(struct source_version) all; /* by key */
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

int open_root_of_scripts(const struct profile *profile, const struct profile_labels *labels)
{
	if (labels->host != host_id())
		return -1;
	int fd = open_root_with_id(0, labels->root);
	if (fd < 0)
		fd = open_root_with_id(labels->pid, labels->root);
	return fd < 0 ? open_root_of_sibling(profile, labels->root) : fd;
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
static struct candidate find_script(const struct source_versions *versions, const char *path,
				    const struct profile_labels *labels)
{
	if (labels->host != versions->host)
		return without_file(labels->host ? DOUBT_OTHER_HOST : DOUBT_UNKNOWN_PROCESS);
	CLEANUP(close) int root_fd = open_root_of_scripts(versions->profile, labels);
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

static void read_version(struct source_version *version, int fd, const char *path,
			 const struct debug_job *job)
{
	version->error = source_text_read(fd, &version->text);
	enum checksum_verdict verdict =
		job && !version->error ? check_source_checksum(&job->map, path, &version->text)
				       : CHECKSUM_ABSENT;
	if (version->error)
		version->doubt = DOUBT_UNREADABLE;
	else if (verdict != CHECKSUM_ABSENT)
		version->doubt = verdict == CHECKSUM_AGREES ? DOUBT_NONE : DOUBT_CHECKSUM;
	/* A binary that was copied after an edit is newer than its source all the same. */
	else if (job && source_version_has_text(version) &&
		 !source_fits_columns(&job->map, path, &version->text))
		version->doubt = DOUBT_MISFIT;
}

/* Node's first samples are taken before BPF knows that it runs scripts, so its later ones speak. */
static const struct profile_labels *find_dated(const struct profile *profile, uint32_t id)
{
	const struct profile_labels *own = &profile->labels.items[id], *found = own;
	ARRAY_FOR_EACH(other, &profile->labels) {
		if (own->executed_ns || !other->executed_ns || other->pid != own->pid ||
		    other->comm != own->comm || other->cgroup != own->cgroup)
			continue;
		if (found != own &&
		    (found->executed_ns != other->executed_ns || found->root != other->root))
			return own;
		found = other;
	}
	return found;
}

static int resolve(struct source_versions *versions, const struct profile_frame *frame,
		   uint32_t labels)
{
	const struct profile *profile = versions->profile;
	const char *path = profile_string(profile, frame->source);
	const struct debug_job *job = debug_batch_find(&versions->binaries, frame->file);
	struct candidate candidate = find_vouched(versions->options->source_directory, path, job);
	if (candidate.fd < 0)
		candidate = frame->kind == FRAME_INTERPRETED
				    ? find_script(versions, path, find_dated(profile, labels))
				    : find_compiled(job, path);
	CLEANUP(close) int fd = candidate.fd;

	struct source_version version = {
		frame->file, frame->source, candidate.doubt, MIN(fd, 0), { 0 }
	};
	struct version_key key = { candidate.date.device, candidate.date.inode, version.file,
				   version.source,	  version.doubt,	version.error };
	int id = INTERN(&versions->keys, &key);
	if (id != (int)versions->all.n)
		return id;
	if (ARRAY_PUSH(&versions->all, version) < 0)
		return -ENOMEM;
	if (fd >= 0)
		read_version(&versions->all.items[id], fd, path, job);
	return id;
}

/*
 * A script defines a function above its lines, but for a decorator's. <lambda>, {closure:9} and
 * __ANON__ have no name, and javac makes up those with a dollar.
 */
static bool defines(const struct source_text *text, const char *qualified_name, size_t line)
{
	const char *name = qualified_name + strlen(qualified_name);
	while (name > qualified_name && !strchr(".:#\\ ", name[-1]))
		name--;
	const char *own = text->lines.items[line - 1];
	if (strpbrk(name, "<>}$") || strstr(name, "__ANON__") || own[strspn(own, " \t")] == '@')
		return true;
	while (line && !strstr(text->lines.items[line - 1], name))
		line--;
	return line;
}

static void check_line(const struct source_versions *versions, struct source_version *version,
		       const struct profile_frame *frame)
{
	if (!source_version_has_text(version))
		return;
	if (frame->line > version->text.lines.n)
		version->doubt = DOUBT_TOO_SHORT;
	else if (frame->kind == FRAME_INTERPRETED &&
		 !defines(&version->text, profile_string(versions->profile, frame->name),
			  frame->line))
		version->doubt = DOUBT_MISFIT;
}

int source_versions_find(struct source_versions *versions, const struct profile_frame *frame,
			 uint32_t labels)
{
	struct reference reference = { frame->file, frame->source,
				       frame->kind == FRAME_INTERPRETED ? labels : 0 };
	int index = INTERN(&versions->references, &reference);
	if (index == (int)versions->resolved.n) {
		int id = resolve(versions, frame, labels);
		if (id < 0 || ARRAY_PUSH(&versions->resolved, id) < 0)
			return -ENOMEM;
	}
	if (index < 0)
		return index;
	uint32_t id = versions->resolved.items[index];
	check_line(versions, &versions->all.items[id], frame);
	return (int)id;
}

const struct source_version *source_versions_get(const struct source_versions *versions,
						 uint32_t id)
{
	return &versions->all.items[id];
}

char *source_version_note(const struct source_version *version, const struct profile *profile)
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
	const char *reason = reasons[version->doubt];
	if (source_version_has_text(version))
		return reason ? strdup(reason) : NULL;
	if (version->doubt == DOUBT_UNREADABLE)
		reason = version->error == -EFBIG ? "it is larger than 64 MiB"
						  : strerror(-version->error);
	char *note;
	return asprintf(
		       &note,
		       "Cannot show %s: %s. If you have the source that ran, try annotate --source-dir.",
		       profile_string(profile, version->source), reason) < 0
		       ? NULL
		       : note;
}

static int list_lookups(struct source_versions *versions, const uint32_t *functions,
			uint32_t function)
{
	const struct profile *profile = versions->profile;
	CLEANUP(free) bool *is_listed = calloc(profile->frames.n, sizeof(*is_listed));
	if (!is_listed)
		return -ENOMEM;
	/* The latest process is the likeliest to be alive. */
	for (size_t i = profile->samples.n; i-- > 0;) {
		const struct profile_sample *sample = &profile->samples.items[i];
		for (uint32_t node = sample->stack; node;
		     node = profile->nodes.items[node].parent) {
			uint32_t id = profile->nodes.items[node].frame;
			const struct profile_frame *frame = &profile->frames.items[id];
			if (is_listed[id] || functions[id] != function || !frame->line ||
			    !frame->address || !profile->files.items[frame->file].build_id)
				continue;
			is_listed[id] = true;
			uint32_t pid = profile->labels.items[sample->labels].pid;
			struct debug_lookup lookup = { frame->address, .file = frame->file,
						       .pid = pid };
			if (ARRAY_PUSH(&versions->binaries.lookups, lookup) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

struct source_versions *source_versions_new(const struct profile *profile,
					    const uint32_t *functions, uint32_t function,
					    const struct source_version_options *options,
					    struct notes *notes)
{
	struct source_versions *versions = malloc(sizeof(*versions));
	if (!versions)
		return NULL;
	*versions = (struct source_versions){ .profile = profile,
					      .options = options,
					      .host = host_id() };
	if (list_lookups(versions, functions, function) < 0 ||
	    debug_batch_run(&versions->binaries, profile, &options->debug, notes) < 0)
		source_versions_free(TAKE(versions));
	return versions;
}

void source_versions_free(struct source_versions *versions)
{
	if (!versions)
		return;
	ARRAY_FOR_EACH(version, &versions->all)
		source_text_release_cleanup(&version->text);
	debug_batch_release(&versions->binaries);
	INTERNED_RELEASE(&versions->references);
	ARRAY_RELEASE(&versions->resolved);
	INTERNED_RELEASE(&versions->keys);
	ARRAY_RELEASE(&versions->all);
	free(versions);
}
