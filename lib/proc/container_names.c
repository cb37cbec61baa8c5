#include "proc/container_names.h"

#include <jansson.h>
#include <string.h>

#define FIRST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define SANDBOX_NAME "POD" /* as CRI-O and cri-dockerd call a pod's pause container */

/* Borrowed from the text, and not yet checked. */
struct found {
	const char *name, *pod, *namespace;
};

static bool is_name(const char *text)
{
	size_t length = strnlen(text, CONTAINER_NAME_SIZE);
	return length < CONTAINER_NAME_SIZE && strspn(text, FIRST_LETTERS) &&
	       strspn(text, FIRST_LETTERS "_.-") == length;
}

static bool is_valid(struct found found)
{
	return is_name(found.name) && ((!*found.pod && !*found.namespace) ||
				       (is_name(found.pod) && is_name(found.namespace)));
}

bool container_names_are_valid(const struct container_names *names)
{
	return is_valid((struct found){ names->name, names->pod, names->namespace });
}

static bool keep(struct found found, struct container_names *ret)
{
	if (!is_valid(found))
		return false;
	*ret = (struct container_names){ 0 };
	snprintf(ret->name, sizeof(ret->name), "%s", found.name);
	snprintf(ret->pod, sizeof(ret->pod), "%s", found.pod);
	snprintf(ret->namespace, sizeof(ret->namespace), "%s", found.namespace);
	return true;
}

/* A string with a NUL in it would pass for its start. */
static const char *text_of(const json_t *value)
{
	const char *text = json_string_value(value);
	return text && strlen(text) == json_string_length(value) ? text : "";
}

static const char *text_at(const json_t *object, const char *key)
{
	return text_of(json_object_get(object, key));
}

static struct found outside_pods(const char *name)
{
	return (struct found){ name, "", "" };
}

static struct found from_kubelet_labels(const json_t *labels)
{
	return (struct found){ text_at(labels, "io.kubernetes.container.name"),
			       text_at(labels, "io.kubernetes.pod.name"),
			       text_at(labels, "io.kubernetes.pod.namespace") };
}

/* A pod may set any annotation but its engine's own, so no engine's keys count for another. */
static struct found from_containerd(const json_t *annotations)
{
	const char *pod = text_at(annotations, "io.kubernetes.cri.sandbox-name");
	if (!*pod)
		return outside_pods(text_at(annotations, "nerdctl/name"));
	const char *type = text_at(annotations, "io.kubernetes.cri.container-type");
	return (struct found){ strcmp(type, "sandbox") == 0
				       ? SANDBOX_NAME
				       : text_at(annotations, "io.kubernetes.cri.container-name"),
			       pod, text_at(annotations, "io.kubernetes.cri.sandbox-namespace") };
}

/* podman shares its storage, and takes over the annotations of an image. */
static struct found from_cri_o(const json_t *annotations)
{
	bool is_podman = strcmp(text_at(annotations, "io.container.manager"), "libpod") == 0;
	return from_kubelet_labels(is_podman ? NULL : annotations);
}

static struct found from_podman(const json_t *list, const char *id)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		if (strcmp(text_at(entry, "id"), id) == 0)
			return outside_pods(
				text_of(json_array_get(json_object_get(entry, "names"), 0)));
	}
	return outside_pods("");
}

/* An image can bring any label, but not the name that cri-dockerd makes of them. */
static struct found from_docker(const json_t *config, const char *id, bool may_be_in_pod)
{
	const char *name = strcmp(text_at(config, "ID"), id) == 0 ? text_at(config, "Name") : "";
	name += *name == '/';
	struct found labelled =
		from_kubelet_labels(json_object_get(json_object_get(config, "Config"), "Labels"));
	if (!may_be_in_pod || !is_valid(labelled))
		return outside_pods(name);
	char start[sizeof("k8s____") + sizeof(struct container_names)];
	int length = snprintf(start, sizeof(start), "k8s_%s_%s_%s_", labelled.name, labelled.pod,
			      labelled.namespace);
	return strncmp(name, start, length) == 0 ? labelled : outside_pods(name);
}

/* POD_NAMESPACE_NAME-ID.log, where no name may hold a '_'. */
static bool parse_log_name(const char *id, const char *text, size_t size,
			   struct container_names *ret)
{
	char copy[NAME_MAX + 1], end[NAME_MAX + 1], *rest = copy;
	size_t end_length = snprintf(end, sizeof(end), "-%s.log", id);
	if (size > NAME_MAX || size < end_length || memchr(text, '\0', size) ||
	    memcmp(text + size - end_length, end, end_length) != 0)
		return false;
	snprintf(copy, sizeof(copy), "%.*s", (int)(size - end_length), text);
	const char *pod = strsep(&rest, "_"), *namespace = strsep(&rest, "_");
	return rest && *pod && !strchr(rest, '_') &&
	       keep((struct found){ rest, pod, namespace }, ret);
}

bool container_names_parse(enum engine_format format, const char *id, const char *text, size_t size,
			   struct container_names *ret)
{
	if (format == ENGINE_KUBELET)
		return parse_log_name(id, text, size, ret);
	/* A limit of "unlimited" is beyond jansson's integers. */
	json_auto_t *root = json_loadb(text, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
	switch (format) {
	case ENGINE_CONTAINERD:
		return keep(from_containerd(json_object_get(root, "annotations")), ret);
	case ENGINE_CRI_O:
		return keep(from_cri_o(json_object_get(root, "annotations")), ret);
	case ENGINE_PODMAN:
		return keep(from_podman(root, id), ret);
	default:
		return keep(from_docker(root, id, format == ENGINE_DOCKER), ret);
	}
}
