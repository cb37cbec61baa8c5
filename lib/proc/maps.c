#include "proc/maps.h"

#include <fnmatch.h>
#include <limits.h>
#include <sys/sysmacros.h>

#include "proc/mapping_tree.h"

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

size_t length_undeleted(const char *path)
{
	static const char suffix[] = " (deleted)";
	size_t length = strlen(path), suffix_length = strlen(suffix);
	return length > suffix_length && strcmp(path + length - suffix_length, suffix) == 0
		       ? length - suffix_length
		       : length;
}

bool path_is_jit_dump(const char *path)
{
	return fnmatch("jit-*.dump", basename(path), 0) == 0 ||
	       fnmatch("jit-*.dump (deleted)", basename(path), 0) == 0;
}

bool path_is_anonymous(const char *path)
{
	if (path[0] != '/')
		return strcmp(path, "[vdso]") != 0;
	return starts_with(path, "//") || starts_with(path, "/anon_hugepage") ||
	       starts_with(path, "/dev/zero") || starts_with(path, "/SYSV");
}

/* The path is borrowed from @line. */
static bool parse_line(char *line, struct reported_mapping *ret, bool *ret_is_executable)
{
	char *next = line;
	*ret = (struct reported_mapping){ .start = strtoull(next, &next, 16) };
	if (*next != '-')
		return false;
	ret->end = strtoull(next + 1, &next, 16);
	if (strnlen(next, 6) < 6)
		return false;
	*ret_is_executable = next[3] == 'x';
	ret->file_offset = strtoull(next + 5, &next, 16);
	unsigned major_number = strtoul(next, &next, 16);
	if (*next != ':')
		return false;
	ret->identity.device = makedev(major_number, strtoul(next + 1, &next, 16));
	ret->identity.inode = strtoull(next, &next, 10);
	ret->path = next + strspn(next, " ");
	ret->path[strcspn(ret->path, "\n")] = '\0';
	return ret->start < ret->end;
}

struct maps_line {
	char text[PATH_MAX + 128];
	struct reported_mapping mapping;
	bool is_executable;
};

static bool next_line(FILE *text, struct maps_line *line)
{
	while (fgets(line->text, sizeof(line->text), text)) {
		/* The rest of a longer line is a part of a path, and could pose as a mapping. */
		for (int next = strchr(line->text, '\n') ? '\n' : 0; next != '\n' && next != EOF;)
			next = getc(text);
		if (parse_line(line->text, &line->mapping, &line->is_executable))
			return true;
	}
	return false;
}

uint64_t maps_next_library(FILE *text)
{
	struct reported_mapping head = { 0 };
	for (struct maps_line line; next_line(text, &line);) {
		const struct file_identity *identity = &line.mapping.identity;
		if (!identity->inode)
			continue;
		if (!line.mapping.file_offset)
			head = line.mapping;
		if (line.is_executable && identity->inode == head.identity.inode &&
		    identity->device == head.identity.device)
			return head.start;
	}
	return 0;
}

/* Which it is hangs on whether the publisher could make a memfd, and name a mapping. */
static bool path_is_otel_context(const char *path)
{
	return starts_with(path, "/memfd:OTEL_CTX") || starts_with(path, "[anon:OTEL_CTX]") ||
	       starts_with(path, "[anon_shmem:OTEL_CTX]");
}

uint64_t maps_next_otel_context(FILE *text, size_t *n_lines)
{
	for (struct maps_line line; next_line(text, &line); ++*n_lines)
		if (path_is_otel_context(line.mapping.path))
			return line.mapping.start;
	return 0;
}

static int append(reported_mappings *mappings, struct reported_mapping mapping)
{
	enum {
		MALLOC_BYTES = 24
	};
	char *last_path = mappings->n ? mappings->items[mappings->n - 1].path : NULL;
	bool shares_path = last_path && strcmp(last_path, mapping.path) == 0;
	size_t bytes = sizeof(mapping) + sizeof(struct mapping) +
		       (shares_path ? 0 : strlen(mapping.path) + MALLOC_BYTES);
	size_t limit = mappings->max_bytes ?: SIZE_MAX;
	if (mappings->bytes + bytes > limit - (path_is_anonymous(mapping.path) ? limit / 8 : 0)) {
		mappings->n_left_out++;
		return 0;
	}
	if (ARRAY_RESERVE(mappings, 1) < 0)
		return -ENOMEM;
	mapping.path = shares_path ? last_path : strdup(mapping.path);
	if (!mapping.path)
		return -ENOMEM;
	mappings->items[mappings->n++] = mapping;
	mappings->bytes += bytes;
	return 0;
}

/*
 * A file's mappings, from the one of its first byte on. Anonymous code that touches one of them, or
 * lies between two, may be a copy of its text. Its program headers will tell.
 */
struct image {
	struct reported_mapping head; /* with no path if there is no image */
	uint64_t end;		      /* of the last piece */
	bool has_code;
	size_t n_settled; /* the mappings after these are anonymous, and not in it yet */
};

/* Takes in the anonymous code since the last piece. */
static int extend_image(struct image *image, reported_mappings *mappings, uint64_t end)
{
	image->end = end;
	if (image->n_settled == mappings->n)
		return 0;
	char *path = strdup(image->head.path);
	if (!path)
		return -ENOMEM;
	mappings->bytes += strlen(path);
	char *kept = image->n_settled ? mappings->items[image->n_settled - 1].path : NULL;
	for (size_t i = image->n_settled; i < mappings->n; i++) {
		struct reported_mapping *copy = &mappings->items[i];
		if (copy->path != kept && (i + 1 == mappings->n || copy->path != copy[1].path))
			free(copy->path);
		copy->path = path;
		copy->file_offset = copy->start - image->head.start;
		copy->identity = image->head.identity;
		copy->is_copy = true;
	}
	image->n_settled = mappings->n;
	return 0;
}

/* The mapping of the first byte may itself have given way to a copy. */
static int begin_image(struct image *image, const reported_mappings *mappings,
		       const struct reported_mapping *first)
{
	const struct reported_mapping *last =
		mappings->n > image->n_settled ? &mappings->items[mappings->n - 1] : NULL;
	bool follows_copy =
		last && last->end == first->start && last->end - last->start == first->file_offset;
	free(image->head.path);
	*image = (struct image){ .head = *first,
				 .has_code = follows_copy,
				 .n_settled = mappings->n - follows_copy };
	image->head.start -= first->file_offset;
	bool is_image = first->path[0] == '/' && (follows_copy || !first->file_offset);
	image->head.path = is_image ? strdup(first->path) : NULL;
	return is_image && !image->head.path ? -ENOMEM : 0;
}

static int add_line(struct image *image, reported_mappings *mappings,
		    const struct reported_mapping *next, bool is_executable)
{
	if (strcmp(next->path, "[stack]") == 0) {
		mappings->stack_start = next->start;
		mappings->stack_end = next->end;
	}
	mappings->has_otel_context |= path_is_otel_context(next->path);
	if (path_is_anonymous(next->path)) {
		int err = is_executable ? append(mappings, *next) : 0;
		bool touches = is_executable && image->head.path && next->start == image->end;
		return err ?: touches ? extend_image(image, mappings, next->end) : 0;
	}

	int err = 0;
	if (!image->head.path || !next->file_offset || strcmp(next->path, image->head.path) != 0)
		err = begin_image(image, mappings, next);
	image->has_code |= is_executable;
	if (!err && image->head.path && image->has_code)
		err = extend_image(image, mappings, next->end);
	image->end = next->end;
	err = err ?: is_executable ? append(mappings, *next) : 0;
	image->n_settled = mappings->n;
	return err;
}

int maps_parse(FILE *text, reported_mappings *mappings)
{
	CLEANUP(free) char *line = NULL;
	struct image image = { 0 };
	int err = 0;
	for (size_t size = 0; !err && !(mappings->gives_up && mappings->n_left_out) &&
			      getline(&line, &size, text) > 0;) {
		struct reported_mapping mapping;
		bool is_executable;
		if (parse_line(line, &mapping, &is_executable))
			err = add_line(&image, mappings, &mapping, is_executable);
	}
	free(image.head.path);
	return err;
}

void reported_mappings_release(reported_mappings *mappings)
{
	for (size_t i = 0; i < mappings->n; i++)
		if (i + 1 == mappings->n || mappings->items[i].path != mappings->items[i + 1].path)
			free(mappings->items[i].path);
	ARRAY_RELEASE(mappings);
}
