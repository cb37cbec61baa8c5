#include "proc/cgroup_path.h"

#include "base/reader.h"

#define ID_DIGITS "0123456789abcdef"

enum {
	CONTAINER_ID_LENGTH = 64
};

char *cgroup_path_from_names(const char *names, size_t size)
{
	char *path = calloc(1, size + 2);
	if (!path)
		return NULL;
	char *start = path + size;
	struct reader reader = reader_over(names, size);
	for (const char *name; (name = reader_string(&reader)) && name[0];) {
		size_t length = strlen(name);
		start -= length + 1;
		start[0] = '/';
		// NOLINTNEXTLINE(bugprone-not-null-terminated-result): the next name follows
		memcpy(start + 1, name, length);
	}
	if (!start[0])
		start[0] = '/';
	return memmove(path, start, strlen(start) + 1);
}

/* Returns the part of @name that is the label, or NULL. It may shorten @name. */
typedef const char *label_finder(char *name);

static void find_innermost(const char *path, label_finder *finder, char label[CGROUP_LABEL_SIZE])
{
	label[0] = '\0';
	while (*path) {
		char name[CGROUP_LABEL_SIZE];
		size_t length = strcspn(path, "/");
		snprintf(name, sizeof(name), "%.*s", (int)length, path);
		const char *found = finder(name);
		if (found)
			snprintf(label, CGROUP_LABEL_SIZE, "%s", found);
		path += length + (path[length] == '/');
	}
}

static const char *find_unit(char *name)
{
	static const char *const types[] = { ".service", ".scope", ".socket", ".mount", ".swap" };
	const char *type = strrchr(name, '.');
	for (size_t i = 0; type && type != name && i < ARRAY_SIZE(types); i++)
		if (strcmp(type, types[i]) == 0)
			return name + (name[0] == '_'); /* systemd's escape for reserved names */
	return NULL;
}

static const char *find_container(char *name)
{
	static const char lxc_prefix[] = "lxc.payload.";
	if (strncmp(name, lxc_prefix, strlen(lxc_prefix)) == 0)
		return name + strlen(lxc_prefix);
	/* conmon watches a container from outside it. */
	if (strstr(name, "conmon-"))
		return NULL;
	for (char *start = name; *start;) {
		size_t length = strspn(start, ID_DIGITS);
		if (length == CONTAINER_ID_LENGTH) {
			start[length] = '\0';
			return start;
		}
		start += length ?: 1;
	}
	return NULL;
}

void cgroup_path_unit(const char *path, char unit[CGROUP_LABEL_SIZE])
{
	find_innermost(path, find_unit, unit);
}

void cgroup_path_container(const char *path, char container[CGROUP_LABEL_SIZE])
{
	find_innermost(path, find_container, container);
}

/* podman gives the cgroup of a pod an id too. */
static bool is_pod(const char *name, const char *parent)
{
	return strstr(name, "libpod_pod_") ||
	       (strcmp(parent, "libpod_parent") == 0 && strlen(name) == CONTAINER_ID_LENGTH);
}

size_t cgroup_path_container_top(const char *path)
{
	char name[CGROUP_LABEL_SIZE], parent[CGROUP_LABEL_SIZE] = "", innermost[CGROUP_LABEL_SIZE];
	for (const char *start = path, *end; *start; start = end + !!*end) {
		end = strchrnul(start, '/');
		snprintf(name, sizeof(name), "%.*s", (int)(end - start), start);
		bool is_skipped = is_pod(name, parent);
		snprintf(parent, sizeof(parent), "%s", name);
		const char *id = is_skipped ? NULL : find_container(name);
		if (!id)
			continue;
		cgroup_path_container(path, innermost);
		bool is_engines =
			strspn(id, ID_DIGITS) == CONTAINER_ID_LENGTH && !id[CONTAINER_ID_LENGTH];
		return is_engines && strcmp(id, innermost) == 0 ? end - path : 0;
	}
	return 0;
}
