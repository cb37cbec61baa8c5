#include "pressure/mounts.h"

#include <string.h>

bool lists_controller(const char *list, enum hierarchy hierarchy)
{
	const char *name = hierarchy == HIERARCHY_CPU_V1 ? "cpu" : "memory";
	for (size_t length; *list; list += length + !!list[length]) {
		length = strcspn(list, ", \n");
		if (length == strlen(name) && memcmp(list, name, length) == 0)
			return true;
	}
	return false;
}

const char *path_below(const char *path, const char *directory)
{
	size_t length = strlen(directory);
	return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/')
		       ? path + length
		       : NULL;
}

/* The kernel writes white space and backslashes in octal. */
static char *unescape(char *path)
{
	char *out = path;
	for (const char *in = path; *in; out++) {
		bool is_escape = *in == '\\' && strspn(in + 1, "01234567") >= 3;
		*out = is_escape ? (char)((in[1] & 7) << 6 | (in[2] & 7) << 3 | (in[3] & 7)) : *in;
		in += is_escape ? 4 : 1;
	}
	*out = '\0';
	return path;
}

/*
 * In a cgroup namespace a mount's root is given from the namespace's own: "/" for that, and
 * "/../.." for one above. Only the top of the whole hierarchy has no type.
 */
static void place_v2_mount(struct cgroup_mount *mount)
{
	if (*mount->root && !path_below(mount->root, "/.."))
		return;
	char path[sizeof(mount->directory) + sizeof("/cgroup.type")];
	snprintf(path, sizeof(path), "%s/cgroup.type", mount->directory);
	mount->hides_top = access(path, F_OK) == 0;
	*mount->root = '\0';
}

/* ID PARENT DEVICE ROOT DIRECTORY OPTIONS... - TYPE SOURCE OPTIONS */
static void take_mount(char *line, const char *scope, struct cgroup_mounts *mounts)
{
	char *tail = strstr(line, " - "), *fields[5];
	if (!tail)
		return;
	*tail = '\0';
	tail += strlen(" - ");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!(fields[i] = strsep(&line, " ")))
			return;
	const char *root = unescape(fields[3]), *directory = unescape(fields[4]);
	const char *type = strsep(&tail, " ");
	strsep(&tail, " ");
	for (enum hierarchy i = 0; tail && i < N_HIERARCHIES; i++) {
		struct cgroup_mount *mount = &mounts->of[i];
		bool fits = i == HIERARCHY_V2
				    ? strcmp(type, "cgroup2") == 0 &&
					      (!*scope || path_below(scope, directory))
				    : strcmp(type, "cgroup") == 0 && lists_controller(tail, i);
		if (!fits || cgroup_mount_shows_top(mount))
			continue;
		struct cgroup_mount found = { 0 };
		snprintf(found.directory, sizeof(found.directory), "%s", directory);
		snprintf(found.root, sizeof(found.root), "%s", strcmp(root, "/") ? root : "");
		if (i == HIERARCHY_V2)
			place_v2_mount(&found);
		if (!*mount->directory || (i == HIERARCHY_V2 && cgroup_mount_shows_top(&found)))
			*mount = found;
	}
}

void cgroup_mounts_find(const char *proc, const char *scope, struct cgroup_mounts *ret)
{
	memset(ret, 0, sizeof(*ret));
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/self/mountinfo", proc);
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	CLEANUP(free) char *line = NULL;
	for (size_t size = 0; file && getline(&line, &size, file) > 0;)
		take_mount(line, scope, ret);
}
