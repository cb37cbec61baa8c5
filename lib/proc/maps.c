#include "proc/maps.h"

#include <sys/sysmacros.h>

#include "proc/address_space.h"

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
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

/* Follows the unbroken run of mappings that starts with a file's first byte. */
static int follow_image(struct reported_mapping *image, const struct reported_mapping *next,
			bool is_executable)
{
	bool is_anonymous = path_is_anonymous(next->path);
	bool continues = image->path && next->start == image->end &&
			 (is_anonymous ? is_executable : strcmp(next->path, image->path) == 0);
	if (continues) {
		image->end = next->end;
		return 0;
	}
	free(TAKE(image->path));
	if (is_anonymous || next->file_offset || next->path[0] != '/')
		return 0;
	*image = *next;
	image->path = strdup(next->path);
	return image->path ? 0 : -ENOMEM;
}

int maps_parse(FILE *text, reported_mappings *mappings)
{
	CLEANUP(free) char *line = NULL;
	struct reported_mapping image = { 0 };
	int err = 0;
	for (size_t size = 0;
	     !err && mappings->n < MAX_MAPPINGS && getline(&line, &size, text) > 0;) {
		struct reported_mapping mapping;
		bool is_executable;
		if (!parse_line(line, &mapping, &is_executable))
			continue;
		err = follow_image(&image, &mapping, is_executable);
		if (err < 0 || !is_executable)
			continue;
		if (image.path && path_is_anonymous(mapping.path)) {
			mapping.file_offset = mapping.start - image.start;
			mapping.identity = image.identity;
			mapping.path = image.path;
			mapping.is_copy = true;
		}
		mapping.path = strdup(mapping.path);
		if (!mapping.path || ARRAY_PUSH(mappings, mapping) < 0) {
			free(mapping.path);
			err = -ENOMEM;
		}
	}
	free(image.path);
	return err;
}

void reported_mappings_release(reported_mappings *mappings)
{
	ARRAY_FOR_EACH(mapping, mappings)
		free(mapping->path);
	ARRAY_RELEASE(mappings);
}
